# shellcheck shell=bash
# etcd, the API server, the controllers and the scheduler.
# shellcheck source=credentials.sh
source "$HERE/stages/credentials.sh"

PKI=$STATE/pki

start_etcd() {
  local clients=http://127.0.0.1:2379 peers=http://127.0.0.1:2380
  start_daemon etcd env ETCD_UNSUPPORTED_ARCH="$ARCH" etcd --data-dir /run/etcd --logger zap \
    --listen-client-urls $clients --advertise-client-urls $clients \
    --listen-peer-urls $peers --initial-advertise-peer-urls $peers --initial-cluster default=$peers
}

start_api_server() {
  # On Debian's etcd 3.4, a watch with no resourceVersion fails unless WatchList is off.
  start_daemon apiserver "$TOOLS/bin/kube-apiserver" --feature-gates WatchList=false \
    --etcd-servers http://127.0.0.1:2379 --profiling=false \
    --bind-address "$API_IP" --advertise-address "$API_IP" --secure-port 443 \
    --service-cluster-ip-range 10.96.0.0/24 \
    --tls-cert-file "$PKI/server.crt" --tls-private-key-file "$PKI/server.key" \
    --client-ca-file "$PKI/ca.crt" --token-auth-file "$PKI/tokens.csv" \
    --authorization-mode Node,RBAC --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$PKI/accounts.key" \
    --service-account-signing-key-file "$PKI/accounts.key" \
    --kubelet-preferred-address-types InternalIP --kubelet-certificate-authority "$PKI/ca.crt" \
    --kubelet-client-certificate "$PKI/to-kubelet.crt" --kubelet-client-key "$PKI/to-kubelet.key"
  wait_for 240 apiserver api /readyz
}

# The host's loopback reaches the API through a Unix socket, so the host gets no route or rule.
forward_port() {
  local socket=$STATE/run/api.sock
  start_daemon forward socat "UNIX-LISTEN:$socket,fork,backlog=128" "TCP:$API_IP:443,nodelay"
  setsid socat "TCP-LISTEN:$PORT,bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=128" "UNIX:$socket" \
    </dev/null >"$STATE/log/port.log" 2>&1 &
  remember port $!
}

start_controllers() {
  local alone=(--leader-elect=false --secure-port 0)
  local controllers=garbagecollector,serviceaccount,serviceaccount-token,root-ca-cert-publisher
  controllers+=,endpoint,endpointslice,resourcequota,namespace,clusterrole-aggregation
  controllers+=,nodelifecycle,podgc,job,cronjob,ttl-after-finished
  controllers+=,statefulset,persistentvolume-binder,pvc-protection,pv-protection
  start_daemon controller "$TOOLS/bin/kube-controller-manager" "${alone[@]}" \
    --kubeconfig "$PKI/controller.conf" --controllers "$controllers" \
    --root-ca-file "$PKI/ca.crt" --service-account-private-key-file "$PKI/accounts.key" \
    --flex-volume-plugin-dir /run/flex --feature-gates WatchListClient=false
  start_daemon scheduler "$TOOLS/bin/kube-scheduler" "${alone[@]}" \
    --kubeconfig "$PKI/scheduler.conf"
  wait_for 120 controller api /api/v1/namespaces/default/serviceaccounts/default
  wait_for 120 controller api /api/v1/namespaces/default/configmaps/kube-root-ca.crt
}

start_control_plane() {
  create_credentials
  start_etcd
  forward_port
  start_api_server
  start_controllers
}
