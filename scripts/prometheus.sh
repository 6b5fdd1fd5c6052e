#!/bin/bash
# Installs Prometheus, promtool and Alertmanager if need be, and prints the folder that has them.
set -euo pipefail
source "$(dirname "$0")/packages.sh"

prefix=$TOOLS/prometheus
mkdir -p "$prefix"
{
  flock 9
  # Debian's packages are only unpacked, since an installation would start their services.
  if [ ! -e "$prefix/.installed" ]; then
    cd "$prefix"
    apt-get update -qq -o Acquire::Retries=5
    apt-get download -qq -o Acquire::Retries=5 -o APT::Sandbox::User=root \
      prometheus prometheus-alertmanager
    for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done
    touch .installed
  fi >&2
  # Debian's Alertmanager looks for its default templates only there.
  templates=/usr/share/prometheus/alertmanager
  [ -e $templates/default.tmpl ] || install -D -m 644 -t $templates "$prefix"$templates/*.tmpl
} 9>"$TOOLS/prometheus.lock"
echo "$prefix/usr/bin"
