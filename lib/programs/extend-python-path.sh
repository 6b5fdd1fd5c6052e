# shellcheck shell=bash
# Lets Python import the shipped folders. Bash reads this file, as BASH_ENV, before spark-submit.
export PYTHONPATH=/opt/spark/job-files${PYTHONPATH:+:$PYTHONPATH}
unset BASH_ENV
