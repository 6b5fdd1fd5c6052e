apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata: { name: daily }
params:
  date: { type: date }
  region: { default: eu }
  db_password: {}
  login: {}
spec:
  image: example/spark:1
  namespace: backfills
  files: [day.py]
  app_path: day.py
  app_arguments: ["${params.date}", "${params.region}", "${params.db_password}"]
  spark_conf:
    spark.app.mail.password: ${params.login}
