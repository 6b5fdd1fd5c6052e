# shellcheck shell=bash
# Wraps spark-submit in the pod of a Job. Bash reads this file, as BASH_ENV, before every script of
# the image. Kubernetes counts exit code 0 as a success even in an evicted pod, so a driver that was
# told to stop must not exit with 0.
case $0 in spark-submit | */spark-submit)
  BASH_ENV=${SPARK_NEXT_BASH_ENV:-}
  due=$(date +%s)
  # A CronJob names each Job by its scheduled time, in minutes since 1970.
  if [[ $SPARK_RUN_ID =~ -([1-9][0-9]{7})$ ]]; then due=$((BASH_REMATCH[1] * 60)); fi
  export SPARK_SCHEDULED_TIME=${SPARK_SCHEDULED_TIME:-$(date -u -d "@$due" +%Y-%m-%dT%H:%M:%SZ)}
  stopped=0
  "$BASH" "$0" "$@" &
  driver=$!
  trap 'stopped=143; kill -TERM $driver' TERM
  while
    wait $driver
    code=$?
    kill -0 $driver 2>/dev/null
  do :; done
  # Exit code 213 tells the Job that the pod was deleted, which uses up no retry. A kill and
  # max_runtime also send SIGTERM, so only the API can tell. Without an answer, the attempt counts.
  if [[ -n ${SPARK_OWN_POD_PATH:-} ]]; then
    account=/var/run/secrets/kubernetes.io/serviceaccount host=$KUBERNETES_SERVICE_HOST
    if [[ $host == *:* ]]; then host=[$host]; fi
    ((stopped)) && echo "Authorization: Bearer $(<$account/token)" |
      curl -gsSf -m 5 --noproxy '*' --cacert $account/ca.crt -H @- \
        "https://$host:$KUBERNETES_SERVICE_PORT$SPARK_OWN_POD_PATH" |
      grep -q '"deletionTimestamp":' && exit 213
    if ((code == 213)); then code=1; fi
  fi
  exit $((code ? code : stopped))
  ;;
esac
