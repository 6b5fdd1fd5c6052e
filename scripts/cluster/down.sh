#!/bin/bash
# Stops the cluster and deletes its state. Its logs, and the downloads, stay.
source "$(dirname "$0")/common.sh"

# "init" is PID 1 of the cluster: the kernel ends every daemon and container with it, and the mounts
# and network devices go with their namespaces.
for name in port init; do
  if is_alive "$name"; then kill -KILL "$(pid_of "$name")"; fi
  wait_for 60 "$name" is_dead "$name"
done

remove_cgroup() { [ ! -d "$1" ] || find "$1" -depth -type d -delete; }
if [ -e "$STATE/cgroups" ]; then
  while read -r group; do wait_for 30 init remove_cgroup "$group"; done <"$STATE/cgroups"
fi

rm -rf --one-file-system "${STATE:?}"/{pki,run,etc,private,kubeconfig,cgroups,init.pid,port.pid}
