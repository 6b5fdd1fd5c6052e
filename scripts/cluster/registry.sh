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

# On Arm the emulated kubelet labels its node amd64, and the pods of a built image ask for a node of
# the image's architecture. So the image must claim the node's, which containerd does not check.
claim_architecture() {
  local url=http://127.0.0.1:$REGISTRY_PORT/v2/spark manifest config digest upload
  local type=application/vnd.docker.distribution.manifest.v2+json
  call() { curl -sSf --noproxy '*' "$@"; }
  manifest=$(call -H "Accept: $type" "$url/manifests/native")
  config=$(call "$url/blobs/$(jq -r .config.digest <<<"$manifest")" | jq -ac ".architecture = \"$1\"")
  digest=sha256:$(printf %s "$config" | sha256sum | cut -c1-64)
  upload=$(call -X POST -w '%header{location}' "$url/blobs/uploads/")
  call -X PUT -H 'Content-Type: application/octet-stream' -d "$config" "$upload&digest=$digest"
  jq -c ".config += {digest: \"$digest\", size: ${#config}}" <<<"$manifest" |
    call -X PUT -H "Content-Type: $type" -d @- "$url/manifests/$SPARK_VERSION"
}

# Only what the registry lacks is sent.
push() { inside ctr -n k8s.io images push --plain-http "$1" "$SPARK_IMAGE" >>"$STATE/log/registry.log"; }

start_once registry start_registry
exec {lock}>"$STATE/run/registry-push.lock"
flock "$lock"
if [ "$ARCH" = amd64 ]; then
  push "$IMAGE"
else
  push "${IMAGE%:*}:native"
  claim_architecture amd64
fi
echo "$IMAGE"
