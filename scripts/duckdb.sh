#!/bin/bash
# duckdb.sh ARG...: installs DuckDB if need be, and runs it. Tests hold Spark's results against it.
set -euo pipefail
source "$(dirname "$0")/packages.sh"

mkdir -p "$TOOLS"
{
  flock 9
  conda_install duckdb duckdb-cli=1.5
  launcher duckdb "$TOOLS/duckdb/bin/duckdb"
} 9>"$TOOLS/duckdb.lock"
exec "$TOOLS/bin/duckdb" "$@"
