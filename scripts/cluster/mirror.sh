#!/bin/bash
# mirror.sh GROUP:ARTIFACT:VERSION...: prints the URL, for pods, of a Maven repository with these
# packages and all that they need. mirror.sh REQUIREMENT... does the same for a Python index.
# With /private before its path, each asks for the login builder:mirror-password.
# The server ends with the cluster, and the downloads stay.
source "$(dirname "$0")/common.sh"

MIRROR=$TOOLS/mirror
URL=http://$NODE_IP:8088

start_mirror() {
  render mirror.py
  start_daemon mirror-server python3 "$STATE/etc/mirror.py" "$NODE_IP" "${URL##*:}" "$MIRROR"
  wait_for 30 mirror-server inside curl -sSf "$URL"
}

# Maven's local repository has the layout of a remote one.
fetch_maven() {
  command -v mvn >/dev/null || apt_install maven
  echo "Fetching $1 into $MIRROR/maven" >&2
  (cd "$MIRROR" && mvn --batch-mode --quiet -Dmaven.repo.local="$MIRROR/maven" -Dartifact="$1" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:get) >&2
}

# A folder for each project is an index. The image has this machine's Python, so these wheels fit.
fetch_pypi() {
  local file name alone=()
  # What is made for Spark needs PySpark, whose 400 MB no pod may ask for.
  [[ $1 != *spark* ]] || alone=(--no-deps)
  echo "Fetching $1 into $MIRROR/pypi" >&2
  /usr/bin/python3 -m pip download --quiet "${alone[@]}" --dest "$MIRROR/downloads" "$1" >&2
  for file in "$MIRROR"/downloads/*; do
    name=$(sed -E 's/-[0-9].*//; s/[_.]/-/g; s/.*/\L&/' <<<"${file##*/}")
    mkdir -p "$MIRROR/pypi/$name"
    mv "$file" "$MIRROR/pypi/$name/"
  done
}

mkdir -p "$MIRROR"
start_once mirror-server start_mirror
exec {lock}>"$TOOLS/mirror.lock"
flock "$lock"
kind=maven
for package; do
  if [[ $package == *:* ]]; then kind=maven; else kind=pypi; fi
  ! grep -qsxF "$package" "$MIRROR/$kind.fetched" || continue
  "fetch_$kind" "$package"
  echo "$package" >>"$MIRROR/$kind.fetched"
done
echo "$URL/$kind"
