apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata: { name: nightly }
params:
  db_password: {}
spec:
  image: example/spark:1
  namespace: backfills
  app_path: local:///opt/app/nightly.py
  app_arguments: ["${params.db_password}"]
  schedule: { cron: "0 12 1 6 *" }
  spark_conf:
    spark.app.db: ${params.db_password}
