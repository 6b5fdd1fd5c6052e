-- For DuckDB: the rows that the job "revenue" must give, computed from the files of sample.sql.
SELECT country, status, count(*) AS orders, sum(amount) AS amount
FROM (
  SELECT DISTINCT ON (id) *
  FROM read_parquet(['snapshot.parquet', 'changes/*/*.parquet'], hive_partitioning = false)
  ORDER BY id, version DESC
)
GROUP BY country, status
ORDER BY country, status;
