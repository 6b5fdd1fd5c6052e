#!/bin/bash
# test.sh PYTEST_ARG...: builds the wheel, installs it outside the checkout, and tests it there under
# Airflow 3 and 2, with the executable installed beside it. AIRFLOW_MAJORS=3 picks one.
set -euo pipefail
source "$(dirname "$0")/install.sh"
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
DENO_INSTALL_ROOT=$work deno task --quiet install --quiet
(cd python && airflow3-python -m hatchling build -t wheel -d "$work")
airflow3-python -m pip install --quiet --root-user-action=ignore --disable-pip-version-check \
  --no-index --target "$work/site" "$work"/*.whl
cp -r --parents python/tests python/pyproject.toml docs examples "$work"

cd "$work"
export PATH=$work/bin:$PATH PYTHONPATH=$work/site TMPDIR=$work
status=0
for major in ${AIRFLOW_MAJORS:-3 2}; do
  export TEST_PYTHON=airflow$major-python
  "$TEST_PYTHON" -m pytest python/tests "$@" || status=1
done
exit $status
