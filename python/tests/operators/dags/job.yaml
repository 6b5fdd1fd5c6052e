apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata:
  name: from-file
spec:
  image: example/spark:1
  app_path: local:///opt/spark/job-files/app.py
  files: [../app.py]
  app_arguments: [print, "deferred on {{ ds }}"]
  driver_pod_template: pod.yaml
