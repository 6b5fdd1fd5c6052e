# Spark's own Pi example, small enough for a cluster with two CPUs.
apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata:
  name: pi
spec:
  image: apache/spark:4.1.2
  app_path: local:///opt/spark/examples/src/main/python/pi.py
  app_arguments: [10]
  namespace: spark
  service_account: spark
  app_waiter: log
  driver_pod_template: driver-template.yaml
  executor_resources:
    memory: 512
  executor_instances:
    initial: 2
  spark_conf:
    spark.kubernetes.driver.request.cores: 200m
    spark.kubernetes.executor.request.cores: 200m
    # Start only once both executors are there.
    spark.scheduler.minRegisteredResourcesRatio: 1.0
profiles:
  large:
    spec:
      app_arguments: [10000]
      executor_resources:
        cpu: 2
        memory: 4096
      executor_instances:
        min: 2
        max: 10
      spark_conf:
        spark.kubernetes.executor.request.cores: null
