# Runs every night, and again up to twice if it fails. Install it with `job deploy`.
apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata:
  name: nightly
spec:
  image: apache/spark:4.1.2
  namespace: spark
  app_path: local:///opt/spark/examples/src/main/python/pi.py
  schedule:
    cron: 30 3 * * *
    time_zone: Europe/Paris
  retries: 2
  max_runtime: 1h
profiles:
  production:
    spec:
      executor_instances: { initial: 8 }
