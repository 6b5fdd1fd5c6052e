apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata:
  name: revenue
extends: defaults.yaml
spec:
  # One pod is enough for so small a table.
  local_mode: true
  sql: |
    SELECT country, status, count(*) AS orders, sum(amount) AS amount
    FROM lake.shop.orders
    GROUP BY country, status
    ORDER BY country, status
