apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata: { name: copy }
params:
  source: {}
spec:
  image: example/spark:1
  namespace: backfills
  files: [day.py]
  app_path: day.py
  app_arguments: ["${params.source}"]
