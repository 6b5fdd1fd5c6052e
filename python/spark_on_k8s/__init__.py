"""A thin adapter over the `spark-on-k8s` executable, which holds all Spark and Kubernetes logic."""

from spark_on_k8s.errors import SparkOnK8SError

__all__ = ["SparkOnK8SError"]
