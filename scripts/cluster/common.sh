# shellcheck shell=bash disable=SC2034
# The settings and helpers of the throwaway cluster. Sourced.
set -euo pipefail

HERE=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
if [ ! -e /etc/debian_version ] || ((EUID != 0)); then
  echo "The throwaway cluster needs root on Debian 12. To use kind or another cluster," \
    "see docs/development.md." >&2
  exit 1
fi
source "$HERE/../packages.sh"

PORT=${SPARK_ON_K8S_CLUSTER_PORT:-26443}
STATE=$TOOLS/cluster-$PORT
KUBERNETES_VERSION=1.34.3
SPARK_VERSION=${SPARK_ON_K8S_CLUSTER_SPARK:-4.1.2}
SPARK_IMAGE=throwaway.invalid/spark:$SPARK_VERSION

# Both addresses exist only in the cluster's network namespace.
API_IP=10.96.0.1
NODE_IP=10.244.0.1
NODE=throwaway

# wait_for SECONDS LOG COMMAND...: shows the end of LOG if the command has not passed in time.
wait_for() {
  local end=$((SECONDS + $1)) log=$STATE/log/$2.log
  shift 2
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS >= end)); then
      tail -n 15 "$log" >&2
      die "timed out: $*"
    fi
    sleep 0.25
  done
}

api() {
  curl -sSf --noproxy '*' -m 10 --cacert "$STATE/pki/ca.crt" \
    -H @"$STATE/pki/admin.header" "https://127.0.0.1:$PORT$1"
}

# A process is known by its ID, start time and boot, so that a reused ID is never taken for it.
identity() {
  echo "$1 $(awk '$3 != "Z" {print $22}' "/proc/$1/stat" 2>/dev/null) $(</proc/sys/kernel/random/boot_id)"
}
remember() { identity "$2" >"$STATE/$1.pid"; }
pid_of() { cut -d' ' -f1 "$STATE/$1.pid"; }
is_alive() { [ -e "$STATE/$1.pid" ] && [ "$(identity "$(pid_of "$1")")" = "$(<"$STATE/$1.pid")" ]; }
is_dead() { ! is_alive "$1"; }

refuse_if_running() {
  if is_alive init && is_alive port; then
    die "a cluster is running on port $PORT: stop it with down.sh, or set SPARK_ON_K8S_CLUSTER_PORT"
  fi
}

join_cgroups() {
  local group
  while read -r group; do echo "$BASHPID" >"$group/cgroup.procs"; done <"$STATE/cgroups"
}

# Runs a command in the cluster's namespaces, with a clean environment.
inside() (
  is_alive init || die "no cluster is running on port $PORT"
  join_cgroups
  exec nsenter -t "$(pid_of init)" -n -m -p -u -i -C \
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$STATE" "$@"
)

# start_daemon NAME COMMAND...: its ID in the cluster's PID namespace goes to run/NAME.pid.
start_daemon() {
  local name=$1
  shift
  # shellcheck disable=SC2016
  inside setsid -f sh -c 'echo $$ >"$0"; exec "$@"' "$STATE/run/$name.pid" "$@" \
    </dev/null >>"$STATE/log/$name.log" 2>&1
}

# start_once NAME FUNCTION: calls the function, unless the daemon NAME is running.
start_once() {
  is_alive init || die "no cluster is running on port $PORT"
  {
    flock 9
    # A daemon that inherited the lock would never let it go.
    inside pgrep -F "$STATE/run/$1.pid" >/dev/null 2>&1 || "$2" 9>&-
  } 9>"$STATE/run/$1.lock"
}

# Copies config/FILE to where the cluster reads it, with each @NAME@ filled in.
render() {
  local name text
  text=$(<"$HERE/config/$1")
  for name in STATE NODE_IP; do text=${text//"@$name@"/"${!name}"}; done
  echo "$text" >"$STATE/etc/$1"
}
