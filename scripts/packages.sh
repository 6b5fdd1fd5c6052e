# shellcheck shell=bash
# Installs what the throwaway cluster, the tests and the benchmarks need, on Debian 12. Sourced.

TOOLS=${SPARK_ON_K8S_TOOLS_DIR:-/var/cache/spark-on-k8s}
ARCH=$(dpkg --print-architecture)

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

apt_install() {
  local package missing=()
  for package; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing Debian packages: ${missing[*]}" >&2
  apt-get update -qq -o Acquire::Retries=5
  # --no-remove: Debian's containerd must never displace Docker's.
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends --no-remove \
    -o Acquire::Retries=5 -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
}

# conda COMMAND ARG...: micromamba on conda-forge, with all its files in $TOOLS. It takes x86-64
# builds unless CONDA_PLATFORM names others.
conda() {
  command -v micromamba >/dev/null || die "micromamba is needed, to install from conda-forge"
  mkdir -p "$TOOLS/mamba"
  # It would write to the real home directory, whose settings still apply.
  ln -sf ~/.condarc ~/.mambarc "$TOOLS/mamba/"
  HOME=$TOOLS/mamba MAMBA_ROOT_PREFIX=$TOOLS/mamba CONDA_OVERRIDE_GLIBC=2.36 \
    micromamba "$1" --platform "${CONDA_PLATFORM:-linux-64}" -c conda-forge "${@:2}"
}

# conda_install NAME ARG...: an environment in $TOOLS/NAME, made again if ARG changes.
conda_install() {
  local prefix=$TOOLS/$1
  shift
  [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ] || return 0
  echo "Installing ${prefix##*/} from conda-forge in $prefix" >&2
  rm -rf "$prefix"
  conda create -y -q --no-pyc -p "$prefix" "$@" >/dev/null
  echo "$*" >"$prefix/.installed"
}

# launcher NAME PROGRAM: $TOOLS/bin/NAME runs an x86-64 program, under emulation on Arm.
launcher() {
  local emulator='' file=$TOOLS/bin/$1 libs=/usr/x86_64-linux-gnu
  if [ "$ARCH" != amd64 ]; then
    apt_install qemu-user-static libc6-amd64-cross libgcc-s1-amd64-cross
    # GLib's own allocator can deadlock the emulator when a program with threads forks.
    emulator="env G_SLICE=always-malloc qemu-x86_64-static -L $libs"
  fi
  mkdir -p "$TOOLS/bin"
  printf '#!/bin/sh\nexec %s "%s" "$@"\n' "$emulator" "$2" >"$file.$$"
  chmod +x "$file.$$"
  mv "$file.$$" "$file"
}

VENVS=$TOOLS/venvs
UV_VERSION=0.14.0

uv() {
  UV_CACHE_DIR=$VENVS/cache "$VENVS/uv-$UV_VERSION/bin/uv" --quiet "$@"
}

install_uv() {
  local prefix=$VENVS/uv-$UV_VERSION
  [ ! -x "$prefix/bin/uv" ] || return 0
  apt_install python3-venv
  /usr/bin/python3 -m venv "$prefix"
  "$prefix/bin/pip" install --quiet --disable-pip-version-check "uv==$UV_VERSION"
}

# pypi_install NAME ARG...: an environment in $VENVS/NAME, made again if ARG changes.
pypi_install() {
  local prefix=$VENVS/$1
  shift
  install_uv
  [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ] || return 0
  echo "Installing ${prefix##*/} from PyPI in $prefix" >&2
  rm -rf "$prefix"
  uv venv --python /usr/bin/python3 "$prefix"
  uv pip install --python "$prefix" "$@"
  echo "$*" >"$prefix/.installed"
}
