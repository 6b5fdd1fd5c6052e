"""Merges a day's changes to orders into an Iceberg table, which starts from a snapshot."""

import sys

from pyspark.sql import SparkSession

TABLE = "lake.shop.orders"

# The highest version of an order wins, so days can be merged again, and in any order.
MERGE = f"""
MERGE INTO {TABLE} AS known
USING (
  SELECT * FROM (
    SELECT *, row_number() OVER (PARTITION BY id ORDER BY version DESC) AS newest FROM changes
  ) WHERE newest = 1
) AS changed
ON known.id = changed.id
WHEN MATCHED AND changed.version > known.version THEN UPDATE SET *
WHEN NOT MATCHED THEN INSERT *
"""


def main(bucket: str, day: str) -> None:
    with SparkSession.builder.getOrCreate() as spark:
        if not spark.catalog.tableExists(TABLE):
            spark.read.parquet(f"{bucket}/snapshot.parquet").writeTo(TABLE).create()
        spark.read.parquet(f"{bucket}/changes/day={day}").createOrReplaceTempView("changes")
        spark.sql(MERGE)
        print(f"The table has {spark.table(TABLE).count()} orders")


if __name__ == "__main__":
    main(*sys.argv[1:])
