#!/bin/bash
# Starts a real one-node Kubernetes with a real Spark image, in Linux namespaces of its own with no
# route out. Only 127.0.0.1:PORT is seen from outside. Prints the variables that point tests at it.
source "$(dirname "$0")/common.sh"
for stage in install sandbox control-plane node; do
  # shellcheck source=/dev/null
  source "$HERE/stages/$stage.sh"
done

refuse_if_running
# Clears whatever a cluster whose processes were killed has left.
"$HERE/down.sh"
rm -rf "$STATE/log"
mkdir -p "$STATE"/{log,run,etc}
trap '"$HERE/down.sh"; echo "The cluster did not start; its logs are in $STATE/log." >&2' EXIT

for step in install_packages build_images create_sandbox start_control_plane start_node; do
  SECONDS=0
  "$step" >&2
  echo "cluster: ${step//_/ } ($SECONDS s)" >&2
done
trap - EXIT

printf 'export SPARK_ON_K8S_TEST_%s=%q\n' \
  KUBECONFIG "$STATE/kubeconfig" \
  IMAGE "$SPARK_IMAGE" \
  SPARK_HOME "$(spark_home)" \
  KUBECTL "$TOOLS/bin/kubectl" \
  RESTART_API "$HERE/restart-api.sh" \
  LOAD_IMAGE "$HERE/load-image.sh" \
  S3 "$HERE/s3.sh" \
  MIRROR "$HERE/mirror.sh" \
  REGISTRY "$HERE/registry.sh"
