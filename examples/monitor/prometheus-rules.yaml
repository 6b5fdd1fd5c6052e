# Alerting rules for Prometheus. Put your own namespace and jobs in place of spark and nightly.
groups:
  - name: spark-on-k8s
    rules:
      # This holds whether the scrape fails or the target has gone.
      - alert: SparkMonitorDown
        expr: absent(spark_on_k8s_monitor_history_writable{spark_namespace="spark"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The monitor of {{ $labels.spark_namespace }} is down, so no failure is told
      - alert: SparkMonitorCannotRead
        expr: spark_on_k8s_monitor_cluster_readable == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The monitor of {{ $labels.spark_namespace }} cannot read its runs
      - alert: SparkMonitorCannotWrite
        expr: spark_on_k8s_monitor_history_writable == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The monitor of {{ $labels.spark_namespace }} cannot store runs
      - alert: SparkMonitorCannotSend
        expr: |
          increase(spark_on_k8s_monitor_send_failures_total[10m]) > 0
          unless increase(spark_on_k8s_monitor_messages_sent_total[10m]) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The destination {{ $labels.destination }} takes no alerts
      # Times, unlike increase() of a counter, also show a job's very first failure.
      - alert: SparkJobFailing
        expr: |
          spark_on_k8s_last_failure_timestamp_seconds > time() - 86400
          unless spark_on_k8s_last_success_timestamp_seconds
            > spark_on_k8s_last_failure_timestamp_seconds
        labels:
          severity: warning
        annotations:
          summary: The latest run of {{ $labels.spark_job }} has failed
      - alert: SparkJobStale
        expr: time() - spark_on_k8s_last_success_timestamp_seconds{spark_job="nightly"} > 26 * 3600
        labels:
          severity: warning
        annotations:
          summary: The job {{ $labels.spark_job }} has not succeeded for 26 hours
