#!/bin/bash
# mirror.sh GROUP:ARTIFACT:VERSION...: prints the URL, for pods, of a Maven repository with these
# packages and all that they need. Its server ends with the cluster, and the downloads stay.
source "$(dirname "$0")/common.sh"

MIRROR=$TOOLS/mirror
URL=http://$NODE_IP:8080

start_mirror() {
  start_daemon mirror python3 -m http.server --bind "$NODE_IP" --directory "$MIRROR" "${URL##*:}"
  wait_for 30 mirror inside curl -sSf "$URL"
}

# Maven's local repository has the layout of a remote one.
fetch() {
  ! grep -qsxF "$1" "$MIRROR/maven.fetched" || return 0
  command -v mvn >/dev/null || apt_install maven
  echo "Fetching $1 into $MIRROR/maven" >&2
  (cd "$MIRROR" && mvn --batch-mode --quiet -Dmaven.repo.local="$MIRROR/maven" -Dartifact="$1" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:get) >&2
  echo "$1" >>"$MIRROR/maven.fetched"
}

mkdir -p "$MIRROR"
start_once mirror start_mirror
exec {lock}>"$TOOLS/mirror.lock"
flock "$lock"
for package; do fetch "$package"; done
echo "$URL/maven"
