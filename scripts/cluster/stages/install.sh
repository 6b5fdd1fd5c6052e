# shellcheck shell=bash
# Downloads and images, which outlast the cluster.

install_packages() {
  [ -d /sys/fs/cgroup/memory ] ||
    die "this machine has only cgroup v2, which is not handled: use kind (docs/development.md)"
  apt_install etcd-server containerd runc containernetworking-plugins iptables iproute2 \
    busybox-static tini procps socat jq curl openssl python3 python3-pip python3-setuptools tzdata \
    openjdk-17-jre-headless
  conda_install kubernetes --no-deps kubernetes-{server,node,client}="$KUBERNETES_VERSION"
  conda_install "spark-$SPARK_VERSION" --no-deps "pyspark=$SPARK_VERSION"
  local program
  for program in kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl; do
    launcher "$program" "$TOOLS/kubernetes/bin/$program"
  done
}

spark_home() {
  dirname "$(find "$TOOLS/spark-$SPARK_VERSION" -type d -path '*/pyspark/jars' -print -quit)"
}

# Images are kept under a digest of their recipes, so that a changed recipe is built again.
IMAGES=$TOOLS/images/$SPARK_VERSION-$(cat "$HERE"/images/* | sha256sum | cut -c1-12)

build_images() {
  [ ! -e "$IMAGES/spark.tar" ] || return 0
  rm -rf "$TOOLS/images/$SPARK_VERSION"-*
  mkdir -p "$IMAGES"
  "$HERE/images/pause.sh" throwaway.invalid/pause:1 "$IMAGES/pause.tar"
  "$HERE/images/spark.sh" "$SPARK_IMAGE" "$IMAGES/spark.tar" "$(spark_home)"
}
