# shellcheck shell=bash
# The namespaces that hold the cluster.

# Prints "FOLDER CONTROLLERS PATH" for each cgroup hierarchy of this process.
hierarchies() {
  local controllers path
  while IFS=: read -r _ controllers path; do
    controllers=${controllers:-unified}
    [ ! -d "/sys/fs/cgroup/${controllers#name=}" ] || echo "${controllers#name=} $controllers $path"
  done </proc/self/cgroup
}

# Children of our own cgroups, so that pods stay under whatever limits we have.
create_cgroups() {
  local folder path group file
  while read -r folder _ path; do
    group=/sys/fs/cgroup/$folder${path%/}/spark-on-k8s-$PORT-$$
    echo "$group" >>"$STATE/cgroups"
    mkdir "$group"
    [ "$folder" = cpuset ] || continue
    for file in cpuset.cpus cpuset.mems; do cat "$group/../$file" >"$group/$file"; done
  done < <(hierarchies)
}

create_sandbox() {
  [ -z "$(ss -Hltn "sport = :$PORT")" ] || die "port $PORT is taken: set SPARK_ON_K8S_CLUSTER_PORT"
  create_cgroups
  (
    join_cgroups
    exec setsid unshare --net --mount --pid --uts --ipc --cgroup --fork --mount-proc \
      --propagation private tini -- sleep infinity
  ) </dev/null >"$STATE/log/init.log" 2>&1 &
  local outer=$!
  wait_for 10 init pgrep -x -P "$outer" tini
  remember init "$(pgrep -x -P "$outer" tini)"

  hierarchies >"$STATE/etc/hierarchies"
  inside STATE="$STATE" API_IP="$API_IP" NODE_IP="$NODE_IP" NODE="$NODE" ARCH="$ARCH" \
    bash <"$HERE/config/furnish-sandbox.sh"
}
