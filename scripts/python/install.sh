# shellcheck shell=bash
# Installs real Airflow 3 and 2 and the Python tools from PyPI, each in an environment of its own
# under $VENVS, and puts the tools on PATH. Sourced.
source "$(dirname "${BASH_SOURCE[0]}")/../packages.sh"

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
  [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ] || return 0
  echo "Installing ${prefix##*/} from PyPI in $prefix" >&2
  rm -rf "$prefix"
  uv venv --python /usr/bin/python3 "$prefix"
  uv pip install --python "$prefix" "$@"
  echo "$*" >"$prefix/.installed"
}

install_uv
pypi_install tools 'ruff==0.16.*' 'mypy==1.20.*' 'hatchling==1.*'
# Newer dependencies break an older Airflow, so each gets those of the weeks of its release.
pypi_install airflow3 --exclude-newer 2026-03-25 apache-airflow==3.1.8 pytest
pypi_install airflow2 --exclude-newer 2024-08-20 apache-airflow==2.10.0 pytest \
  --exclude-newer-package pytest=2026-03-25
PATH=$VENVS/tools/bin:$PATH
# Airflow's imports take three times as long without bytecode.
unset PYTHONDONTWRITEBYTECODE
