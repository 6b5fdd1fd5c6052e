# What both jobs need to reach the table. Change the params' defaults to your own storage.
apiVersion: spark-on-k8s/v1
kind: SparkDefaults
params:
  bucket: { default: lakehouse }
  endpoint: { default: "http://s3.storage.svc:8333" }
  region: { default: us-east-1 }
spec:
  image: apache/spark:4.1.2
  namespace: spark
  max_runtime: 1h
  packages:
    # The version of the image's hadoop-client-api jar.
    - org.apache.hadoop:hadoop-aws:3.4.2
    # 4.1 is the image's Spark, and 2.13 its Scala.
    - org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.11.0
  spark_conf_from_secrets:
    spark.hadoop.fs.s3a.access.key: { name: storage, key: access-key }
    spark.hadoop.fs.s3a.secret.key: { name: storage, key: secret-key }
  spark_conf:
    spark.hadoop.fs.s3a.aws.credentials.provider: org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider
    spark.hadoop.fs.s3a.endpoint: ${params.endpoint}
    spark.hadoop.fs.s3a.endpoint.region: ${params.region}
    spark.hadoop.fs.s3a.path.style.access: true
    spark.sql.extensions: org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions
    spark.sql.catalog.lake: org.apache.iceberg.spark.SparkCatalog
    # This catalog needs no server, and is safe for only one writer at a time.
    spark.sql.catalog.lake.type: hadoop
    spark.sql.catalog.lake.warehouse: s3a://${params.bucket}/warehouse
