# shellcheck shell=bash
# Installs real Airflow 3 and 2 and the Python tools from PyPI, each in an environment of its own
# under $VENVS, and puts the tools on PATH. Sourced.
source "$(dirname "${BASH_SOURCE[0]}")/../packages.sh"

pypi_install tools 'ruff==0.16.*' 'mypy==1.20.*' 'hatchling==1.*'
# Newer dependencies break an older Airflow, so each gets those of the weeks of its release.
pypi_install airflow3 --exclude-newer 2026-03-25 apache-airflow==3.1.8 pytest
pypi_install airflow2 --exclude-newer 2024-08-20 apache-airflow==2.10.0 pytest \
  --exclude-newer-package pytest=2026-03-25
PATH=$VENVS/tools/bin:$PATH
# Airflow's imports take three times as long without bytecode.
unset PYTHONDONTWRITEBYTECODE
