# shellcheck shell=bash
# Builds images from this machine's own files, with no container engine. Sourced by a recipe whose
# first two arguments are the image's tag and the archive to write; it fills $ROOT and calls pack.
set -euo pipefail

TAG=$1 ARCHIVE=$2
WORK=$(mktemp -d "$ARCHIVE.XXXXXX")
trap 'rm -rf "$WORK"' EXIT
ROOT=$WORK/root
umask 022
mkdir -p "$ROOT"/{usr/{bin,lib,lib64,sbin},etc,opt}
for folder in bin lib lib64 sbin; do ln -s "usr/$folder" "$ROOT/$folder"; done

add_busybox() {
  local applet
  mkdir -m 1777 "$ROOT/tmp"
  cp /bin/busybox "$ROOT/usr/bin/"
  cp /usr/bin/tini-static "$ROOT/usr/bin/tini"
  for applet in $(/bin/busybox --list); do
    [ -e "$ROOT/usr/bin/$applet" ] || ln -s busybox "$ROOT/usr/bin/$applet"
  done
}

# Copies the system libraries that these programs link, and the loader.
add_libraries_of() {
  local library
  ldd "$@" | grep -oP '\s\K/\S+(?= \()' | grep -v /jvm/ | sort -u |
    while read -r library; do install -D "$library" "$ROOT$library"; done
}

# pack CONFIG_JSON: writes one uncompressed layer in the format of `docker save`.
pack() {
  tar -C "$ROOT" --numeric-owner --hard-dereference -cf "$WORK/layer.tar" .
  jq -n --arg arch "$(dpkg --print-architecture)" --argjson config "$1" \
    --arg id "sha256:$(openssl sha256 -r "$WORK/layer.tar" | cut -c1-64)" \
    '{architecture: $arch, os: "linux", config: $config, rootfs: {type: "layers", diff_ids: [$id]}}' \
    >"$WORK/config.json"
  jq -n --arg tag "$TAG" '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' \
    >"$WORK/manifest.json"
  tar -C "$WORK" -cf "$WORK/image.tar" manifest.json config.json layer.tar
  mv "$WORK/image.tar" "$ARCHIVE"
}
