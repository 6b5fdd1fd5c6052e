-- For DuckDB: writes sample orders, as snapshot.parquet and a day in the folder "changes".
CREATE MACRO orders(n, low, high, step) AS TABLE
SELECT
  id,
  n AS version,
  ['BR', 'DE', 'IN', 'JP', 'US'][1 + id % 5] AS country,
  ['placed', 'shipped', 'returned'][n] AS status,
  ((id * 7919 + n * 31) % 50000 / 100)::DECIMAL(10, 2) AS amount
FROM range(low, high, step) AS ids (id);

COPY (
  FROM orders(1, 0, 200000, 1) WHERE id % 4 > 0
  UNION ALL FROM orders(2, 0, 200000, 4)
) TO 'snapshot.parquet';

COPY (
  SELECT DATE '2027-01-02' AS day, * FROM (
    -- Old versions that arrive late, and new orders.
    FROM orders(1, 190000, 300000, 1)
    -- Orders that change once, or twice in the day.
    UNION ALL FROM orders(2, 0, 300000, 3)
    UNION ALL FROM orders(3, 0, 300000, 21)
  )
) TO 'changes' (FORMAT parquet, PARTITION_BY day);
