# Adds up yesterday's orders every morning.
apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata:
  name: orders
params:
  date: { type: date, from_schedule: -1d }
spec:
  image: apache/spark:4.1.2
  namespace: spark
  sql_file: orders.sql
  local_mode: true
  schedule: { cron: 30 4 * * *, time_zone: Europe/Paris }
  retries: 2
  max_runtime: 1h
profiles:
  production:
    spec:
      namespace: spark-production
