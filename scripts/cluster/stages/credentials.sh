# shellcheck shell=bash
# Certificates, tokens and kubeconfigs.

# certificate NAME SUBJECT OPENSSL_ARG...
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 \
    -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>>"$STATE/log/pki.log"
}

# account NAME USER GROUP SERVER: adds a token, and writes NAME.conf and NAME.header.
account() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,$2,$1,\"$3\"" >>tokens.csv
  echo "Authorization: Bearer $token" >"$1.header"
  cat >"$1.conf" <<YAML
apiVersion: v1
kind: Config
clusters:
  - name: throwaway
    cluster: {server: "$4", certificate-authority-data: $(base64 -w0 ca.crt)}
users: [{name: $1, user: {token: "$token"}}]
contexts: [{name: throwaway, context: {cluster: throwaway, user: $1}}]
current-context: throwaway
YAML
}

create_credentials() (
  umask 077
  mkdir "$STATE/pki"
  cd "$STATE/pki" || exit
  local leaf=(-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE) server=https://$API_IP:443
  local names=IP:127.0.0.1,IP:$API_IP,IP:$NODE_IP,DNS:localhost name
  for name in kubernetes{,.default{,.svc{,.cluster.local}}}; do names+=,DNS:$name; done

  certificate ca /CN=throwaway-ca -addext keyUsage=critical,keyCertSign,cRLSign
  certificate server /CN=server "${leaf[@]}" -addext extendedKeyUsage=serverAuth \
    -addext "subjectAltName=$names"
  certificate to-kubelet /O=system:masters/CN=apiserver "${leaf[@]}" \
    -addext extendedKeyUsage=clientAuth
  openssl ecparam -name prime256v1 -genkey -noout -out accounts.key

  account kubelet "system:node:$NODE" system:nodes "$server"
  account controller controller system:masters "$server"
  account scheduler system:kube-scheduler schedulers "$server"
  account admin admin system:masters "https://127.0.0.1:$PORT"
  cp admin.conf "$STATE/kubeconfig"
)
