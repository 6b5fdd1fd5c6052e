# Where a monitor sends alerts. Each URL is kept in a Secret of the monitor's namespace.
apiVersion: monitor.spark-on-k8s/v1
kind: SparkMonitor
default_destination: data-oncall
destinations:
  data-oncall:
    type: slack
    url_from_secret: { name: alert-urls, key: slack }
  pager:
    type: alertmanager
    url_from_secret: { name: alert-urls, key: alertmanager }
