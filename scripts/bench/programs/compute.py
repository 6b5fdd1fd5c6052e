"""A script whose tasks compute for about a minute on two cores, with a shuffle."""

from pyspark.sql import SparkSession, functions

ROWS = 24_000_000

spark = SparkSession.builder.getOrCreate()
rows = spark.range(ROWS, numPartitions=8).select(
    functions.sha2(functions.col("id").cast("string"), 256).alias("hash")
)
words = rows.select(functions.regexp_replace("hash", "[0-9]+", "-").substr(1, 9).alias("word"))
counts = words.groupBy("word").count()
assert counts.agg(functions.sum("count")).collect()[0][0] == ROWS
spark.stop()
