# shellcheck shell=bash
# The container runtime, DNS and the kubelet.

node_is_ready() {
  api "/api/v1/nodes/$NODE" | jq -e '(.spec.taints // []) == []
    and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}

start_node() {
  local file
  for file in containerd.toml pods.conflist dns.py kubelet.yaml; do render "$file"; done

  start_daemon containerd containerd --config "$STATE/etc/containerd.toml"
  start_daemon dns python3 "$STATE/etc/dns.py" "$NODE_IP" "https://$API_IP:443" "$STATE/pki"
  wait_for 60 containerd inside ctr version
  for file in "$IMAGES"/*.tar; do "$HERE/load-image.sh" "$file"; done

  start_daemon kubelet "$TOOLS/bin/kubelet" --config "$STATE/etc/kubelet.yaml" \
    --kubeconfig "$STATE/pki/kubelet.conf" --node-ip "$NODE_IP" --hostname-override "$NODE"
  wait_for 180 kubelet node_is_ready
}
