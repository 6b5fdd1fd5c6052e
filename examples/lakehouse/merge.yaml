apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata:
  name: merge-orders
extends: defaults.yaml
params:
  date: { type: date }
spec:
  files: [merge.py]
  app_path: merge.py
  app_arguments: ["s3a://${params.bucket}", "${params.date}"]
  executor_instances: { initial: 2 }
  spark_conf:
    spark.eventLog.enabled: true
    spark.eventLog.dir: s3a://${params.bucket}/spark-events
