#!/bin/bash
# Runs examples/pi.yaml on the cluster that scripts/cluster/with.sh provides, and streams its log.
set -euo pipefail

run() {
  echo "\$ spark-on-k8s $*" >&2
  deno task --quiet start "$@" --kubeconfig "$SPARK_ON_K8S_TEST_KUBECONFIG"
}

run namespace setup --namespace spark
run job submit examples/pi.yaml --image "$SPARK_ON_K8S_TEST_IMAGE" --logs
