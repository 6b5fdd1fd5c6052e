# For `promtool test rules`. Time starts at 0, and each series has a value a minute.
rule_files:
  - ../../examples/monitor/prometheus-rules.yaml
tests:
  - name: a monitor that stops
    interval: 1m
    input_series:
      - series: spark_on_k8s_monitor_history_writable{spark_namespace="spark"}
        values: 1x10 stale
    alert_rule_test:
      - { eval_time: 14m, alertname: SparkMonitorDown }
      - { eval_time: 10m, alertname: SparkMonitorCannotWrite }
      - eval_time: 17m
        alertname: SparkMonitorDown
        exp_alerts:
          - exp_labels: { spark_namespace: spark, severity: critical }
            exp_annotations: { summary: "The monitor of spark is down, so no failure is told" }
  - name: a monitor in trouble from the tenth minute on
    interval: 1m
    input_series:
      - series: spark_on_k8s_monitor_history_writable{spark_namespace="spark"}
        values: 1x10 0x30
      - series: spark_on_k8s_monitor_cluster_readable{spark_namespace="spark"}
        values: 1x10 0x30
      - series: spark_on_k8s_monitor_send_failures_total{destination="down"}
        values: 0x10 1+1x30
      - series: spark_on_k8s_monitor_messages_sent_total{destination="down"}
        values: 0x41
      - series: spark_on_k8s_monitor_send_failures_total{destination="flaky"}
        values: 0+1x41
      - series: spark_on_k8s_monitor_messages_sent_total{destination="flaky"}
        values: 0+1x41
    alert_rule_test:
      - { eval_time: 15m, alertname: SparkMonitorCannotRead }
      - { eval_time: 15m, alertname: SparkMonitorCannotSend }
      - eval_time: 30m
        alertname: SparkMonitorCannotRead
        exp_alerts:
          - exp_labels: { spark_namespace: spark, severity: critical }
            exp_annotations: { summary: The monitor of spark cannot read its runs }
      - eval_time: 30m
        alertname: SparkMonitorCannotWrite
        exp_alerts:
          - exp_labels: { spark_namespace: spark, severity: warning }
            exp_annotations: { summary: The monitor of spark cannot store runs }
      - eval_time: 30m
        alertname: SparkMonitorCannotSend
        exp_alerts:
          - exp_labels: { destination: down, severity: critical }
            exp_annotations: { summary: The destination down takes no alerts }
  - name: a job that has never succeeded, and one that has recovered
    interval: 1m
    input_series:
      - series: spark_on_k8s_last_failure_timestamp_seconds{spark_job="new"}
        values: 60x1700
      - series: spark_on_k8s_last_failure_timestamp_seconds{spark_job="nightly"}
        values: 60x1700
      - series: spark_on_k8s_last_success_timestamp_seconds{spark_job="nightly"}
        values: 120x1700
    alert_rule_test:
      - eval_time: 5m
        alertname: SparkJobFailing
        exp_alerts:
          - exp_labels: { spark_job: new, severity: warning }
            exp_annotations: { summary: The latest run of new has failed }
      - { eval_time: 25h, alertname: SparkJobFailing }
      - { eval_time: 25h, alertname: SparkJobStale }
      - eval_time: 27h
        alertname: SparkJobStale
        exp_alerts:
          - exp_labels: { spark_job: nightly, severity: warning }
            exp_annotations: { summary: The job nightly has not succeeded for 26 hours }
