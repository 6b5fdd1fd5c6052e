#!/bin/bash
# test.sh PYTEST_ARG...: builds the wheel, installs it outside the checkout, and tests it there under
# Airflow 3 and 2, with the executable installed beside it. AIRFLOW_MAJORS=3 picks one.
set -euo pipefail
source "$(dirname "$0")/install.sh"
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
DENO_INSTALL_ROOT=$work deno task --quiet install --quiet
(cd python && hatchling build -t wheel -d "$work")
uv pip install --python "$VENVS/tools" --no-index --no-cache --target "$work/site" "$work"/*.whl
cp -r --parents python/tests python/pyproject.toml docs examples "$work"

cd "$work"
export PATH=$work/bin:$PATH PYTHONPATH=$work/site TMPDIR=$work

# Side by side, as each keeps only one core busy.
declare -A pids
for major in ${AIRFLOW_MAJORS:-3 2}; do
  "$VENVS/airflow$major/bin/python" -m pytest python/tests "$@" >"output-$major" 2>&1 &
  pids[$major]=$!
done
status=0
for major in "${!pids[@]}"; do
  wait "${pids[$major]}" || status=1
  echo "Under Airflow $major:"
  cat "output-$major"
done
exit $status
