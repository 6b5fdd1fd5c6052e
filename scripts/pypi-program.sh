#!/bin/bash
# pypi-program.sh NAME==VERSION [CONSTRAINT...]: installs a package from PyPI, in an environment of
# its own, and prints the path of its program of that name.
set -euo pipefail
source "$(dirname "$0")/packages.sh"

name=${1%%==*}
# pip writes bytecode as it installs, so a program that is timed must have it too.
pypi_install "$name" --compile-bytecode "$@"
echo "$VENVS/$name/bin/$name"
