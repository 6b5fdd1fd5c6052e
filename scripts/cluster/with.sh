#!/bin/bash
# with.sh COMMAND...: runs a command on the cluster that the variables name, or else on a throwaway
# one, which is stopped however the command ends.
[ -z "${SPARK_ON_K8S_TEST_KUBECONFIG:-}" ] || {
  : "${SPARK_ON_K8S_TEST_IMAGE:?must name a Spark image that this cluster can run}"
  exec "$@"
}
source "$(dirname "$0")/common.sh"

mkdir -p "$STATE"
exec 9>"$STATE/lock"
flock -n 9 || {
  echo "Waiting for another command to finish with the cluster on port $PORT" >&2
  flock 9
}
refuse_if_running
trap '"$HERE/down.sh"' EXIT
# A trapped signal waits for up.sh, which would otherwise go on after down.sh.
trap 'exit 143' TERM
variables=$("$HERE/up.sh" 9>&-)
trap - TERM
eval "$variables"
"$@" 9>&-
