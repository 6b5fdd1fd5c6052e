apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata:
  name: revenue
spec:
  image: apache/spark:4.1.2
  build: { repository: registry.example.com/data/spark }
  requirements: requirements.txt
  files: [main.py, src/shop, data/rates.csv]
  app_path: main.py
  namespace: tutorial
  executor_instances: { initial: 1 }
  spark_conf:
    spark.log.level: WARN
    spark.kubernetes.driver.request.cores: 200m
    spark.kubernetes.executor.request.cores: 200m
