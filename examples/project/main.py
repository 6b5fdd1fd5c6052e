from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf
from shop.money import in_euros

spark = SparkSession.builder.getOrCreate()
orders = spark.createDataFrame([(10, "EUR"), (20, "GBP"), (50, "USD")], ["amount", "currency"])
euros = orders.select(pandas_udf(in_euros, "double")("amount", "currency"))
print("Revenue in euros:", euros.groupBy().sum().collect()[0][0])
