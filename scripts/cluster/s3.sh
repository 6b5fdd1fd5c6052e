#!/bin/bash
# Adds SeaweedFS, an S3 server that checks keys, to the running cluster. It ends with the cluster,
# and its buckets go too.
#   s3.sh          prints, as JSON, the server's address for pods and the keys for jobs
#   s3.sh ARG...   runs rclone, where s3:BUCKET/PATH is on that server. Local paths must be absolute
source "$(dirname "$0")/common.sh"

S3_PORT=8333
ENDPOINT=http://$NODE_IP:$S3_PORT
CONFIG=$STATE/etc/s3.json

# identity_for NAME ACTION...
identity_for() {
  jq -n '{$name, credentials: [{$accessKey, $secretKey}], actions: $ARGS.positional}' \
    --arg name "$1" --arg accessKey "$(openssl rand -hex 10)" \
    --arg secretKey "$(openssl rand -hex 20)" --args "${@:2}"
}

key() { jq -r ".identities[] | select(.name == \"$1\").credentials[0].$2" "$CONFIG"; }

rclone() { inside "$TOOLS/bin/rclone" --config "$STATE/etc/rclone.conf" "$@"; }

start_s3() {
  conda_install s3 seaweedfs=4.18 rclone=1.73
  launcher weed "$TOOLS/s3/bin/weed"
  launcher rclone "$TOOLS/s3/bin/rclone"
  # Jobs get no administrator's keys, with which a write to a missing bucket would create it.
  { identity_for admin Admin Read Write List && identity_for jobs Read Write List; } |
    jq -s '{identities: .}' >"$CONFIG"
  printf '%s\n' '[s3]' 'type = s3' 'provider = SeaweedFS' "endpoint = $ENDPOINT" \
    "access_key_id = $(key admin accessKey)" "secret_access_key = $(key admin secretKey)" \
    >"$STATE/etc/rclone.conf"
  mkdir -p "$STATE/private/s3"
  # It puts sockets in /tmp, where another cluster's server would replace them.
  local own_tmp=(unshare --mount sh -c 'mount -t tmpfs tmpfs /tmp && exec "$@"' sh)
  # Only the S3 port checks keys, so the other parts listen where no pod reaches them.
  start_daemon s3 "${own_tmp[@]}" "$TOOLS/bin/weed" -logtostderr server -dir "$STATE/private/s3" \
    -ip 127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB 1024 -volume.max 1000 \
    -volume.port 8334 -s3 -s3.config "$CONFIG" -s3.ip.bind "$NODE_IP" -s3.port "$S3_PORT" \
    -s3.port.iceberg 0
  wait_for 120 s3 rclone lsd s3: --retries 1 --low-level-retries 1
}

start_once s3 start_s3
if (($#)); then
  rclone "$@"
else
  jq -n --arg endpoint "$ENDPOINT" --arg accessKey "$(key jobs accessKey)" \
    --arg secretKey "$(key jobs secretKey)" '$ARGS.named'
fi
