# shellcheck shell=bash
# Lets Python import the files of a built image, and links them into the working directory. Bash
# reads this file, as BASH_ENV, before it starts Spark.
unset BASH_ENV
if [ -n "${SPARK_ON_K8S_PYTHONPATH-}" ]; then
  export PYTHONPATH=$SPARK_ON_K8S_PYTHONPATH${PYTHONPATH:+:$PYTHONPATH}
fi
for name in ${SPARK_ON_K8S_LINKS-}; do
  [ -e "$name" ] || ln -s "/opt/spark/job-files/$name" .
done
