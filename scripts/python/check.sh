#!/bin/bash
# Checks the format of all Python and lints it, and type-checks the source.
set -euo pipefail
source "$(dirname "$0")/install.sh"
cd "$(dirname "$0")/../../python"

ruff format --config pyproject.toml --check . ../scripts ../examples
ruff check --config pyproject.toml . ../scripts ../examples
mypy --python-executable "$VENVS/airflow3/bin/python" --cache-dir "$TOOLS/mypy" \
  spark_on_k8s ../scripts/cluster/config/*.py
