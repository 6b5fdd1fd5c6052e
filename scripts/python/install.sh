# shellcheck shell=bash
# Installs real Airflow 3 and 2 and the Python tools from conda-forge, and puts airflow3-python,
# airflow2-python and ruff on PATH. Sourced.
source "$(dirname "${BASH_SOURCE[0]}")/../packages.sh"

# conda-forge's Airflow 2.10.0 no longer solves. It is pure Python, so the files of its one build
# are put beside those of its dependencies that a task needs.
install_airflow2() {
  local packages=$TOOLS/airflow2/lib/python3.12/site-packages build dependencies
  [ ! -e "$packages/apache_airflow-2.10.0.dist-info" ] || return 0
  apt_install jq
  build=$(conda search --json airflow=2.10.0 | jq '.result.pkgs[0]')
  mapfile -t dependencies < <(jq -r '.depends[]' <<<"$build" | grep -Ev \
    '^(apache-airflow|python |python_abi|connexion|flask-session|opentelemetry-exp|python-nvd3)')
  conda_install airflow2 python=3.12 pyyaml babel pytest=9 "${dependencies[@]}"
  conda_install airflow2-files "$(jq -r .url <<<"$build")"
  cp -r "$TOOLS"/airflow2-files/lib/python3.8/site-packages/* "$packages/"
}

# The solver's own choice, SQLAlchemy 2.1, breaks Airflow's imports.
conda_install airflow3 python=3.12 apache-airflow-core=3.1.8 sqlalchemy=2.0 \
  pytest=9 ruff=0.16 mypy=1.20 hatchling pip
install_airflow2
launcher airflow3-python "$TOOLS/airflow3/bin/python"
launcher airflow2-python "$TOOLS/airflow2/bin/python"
launcher ruff "$TOOLS/airflow3/bin/ruff"
PATH=$TOOLS/bin:$PATH
# Airflow's imports take three times as long without bytecode.
unset PYTHONDONTWRITEBYTECODE
