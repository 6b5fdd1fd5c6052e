#!/bin/bash
# Prints the reference of the Spark image in a registry that this machine and the node both reach
# at that address. Anyone may push to any repository there. The registry ends with the cluster.
source "$(dirname "$0")/common.sh"

REGISTRY_PORT=$((PORT + 1000))
IMAGE=localhost:$REGISTRY_PORT/spark:$SPARK_VERSION

start_registry() {
  local socket=$STATE/run/registry.sock
  apt_install docker-registry skopeo
  cat >"$STATE/etc/registry.yaml" <<YAML
version: 0.1
log: { level: warn }
storage: { filesystem: { rootdirectory: $STATE/run/registry }, delete: { enabled: true } }
http: { addr: "127.0.0.1:$REGISTRY_PORT" }
YAML
  start_daemon registry docker-registry serve "$STATE/etc/registry.yaml"
  start_daemon registry-forward socat -b 131072 "UNIX-LISTEN:$socket,fork,backlog=128" \
    "TCP:127.0.0.1:$REGISTRY_PORT,nodelay"
  # On this machine's network, but among the cluster's processes, so that it ends with them.
  nsenter -t "$(pid_of init)" -p setsid -f socat -b 131072 \
    "TCP-LISTEN:$REGISTRY_PORT,bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=128" "UNIX:$socket" \
    </dev/null >>"$STATE/log/registry.log" 2>&1
  wait_for 60 registry curl -sSf --noproxy '*' "http://127.0.0.1:$REGISTRY_PORT/v2/"
}

start_once registry start_registry
exec {lock}>"$STATE/run/registry-push.lock"
flock "$lock"
# Only what the registry lacks is sent.
inside ctr -n k8s.io images push --plain-http "$IMAGE" "$SPARK_IMAGE" >>"$STATE/log/registry.log"
echo "$IMAGE"
