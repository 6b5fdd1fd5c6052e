-- Stands for a table, so that the job runs on any cluster.
CREATE TEMPORARY VIEW orders (day, cents) AS VALUES
  (DATE '2026-01-05', 800),
  (DATE '2026-01-05', 450),
  (DATE '2026-01-06', 3000);

SELECT :date AS day, coalesce(sum(cents), 0) AS cents FROM orders WHERE day = :date;
