# shellcheck shell=bash
# Runs once inside the new namespaces: nothing here is seen by the host.
set -euo pipefail
private=$STATE/private

# Covers a file with a private one that holds standard input.
cover() {
  cat >"$private/${1##*/}"
  mount --bind "$private/${1##*/}" "$1"
}

hostname "$NODE"
mkdir -p "$private"/{lib,log}
mount -t tmpfs tmpfs /run
mount --bind "$private/lib" /var/lib
mount --bind "$private/log" /var/log

mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r folder controllers _; do
  mkdir "/sys/fs/cgroup/$folder"
  case $controllers in
    unified) mount -t cgroup2 cgroup2 "/sys/fs/cgroup/$folder" ;;
    name=*) mount -t cgroup -o "none,$controllers" cgroup "/sys/fs/cgroup/$folder" ;;
    *) mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$folder" ;;
  esac
done <"$STATE/etc/hierarchies"

# The kubelet would write these machine-wide settings.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  cover "/proc/sys/${setting%=*}" <<<"${setting#*=}"
done
cover /etc/resolv.conf </dev/null
printf '127.0.0.1 localhost\n%s %s\n' "$NODE_IP" "$NODE" | cover /etc/hosts
if [ "$ARCH" != amd64 ]; then
  # An x86-64 kubelet insists on the speed, and the native containerd on the architecture.
  for cpu in $(seq 0 $(($(nproc) - 1))); do
    printf 'processor\t: %d\ncpu MHz\t\t: 2000.000\nCPU architecture: 8\n\n' "$cpu"
  done | cover /proc/cpuinfo
fi
mount --make-rshared /

ip link set lo up
ip link add cni0 address 02:00:0a:f4:00:01 type bridge
ip addr add "$NODE_IP/24" dev cni0
ip link set cni0 up
# The API server binds the address of the "kubernetes" Service itself, so no kube-proxy is needed.
ip addr add "$API_IP/32" dev lo
