"""The PySpark part of the training run, which loads the classes between Python and the JVM."""

from pyspark.sql import SparkSession, functions

spark = SparkSession.builder.getOrCreate()
rows = spark.createDataFrame([(1, "a"), (2, "b")], ["id", "name"])
shout = functions.udf(str.upper)
totals = rows.withColumn("name", shout("name")).groupBy("name").agg(functions.sum("id"))
totals.orderBy("name").collect()
rows.cache().show()
spark.stop()
