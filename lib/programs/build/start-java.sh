#!/usr/bin/env bash
# Stands in for java in a built image, and adds the class-data archive where Spark is started. The
# JVM uses an archive only if the class path begins with the jars that it was made from, in order.
here=/opt/spark/fast-start
read -r home <"$here/java-home"
java=$home/bin/java
jars=${SPARK_HOME:-/opt/spark}/jars

# Sets `reason` if the folder's files would lose to those in Spark's jars by moving behind them.
check_movable() {
  local names file folder=${1:-.}
  if [[ $1 == *'*' || -f $1 ]]; then reason="$1 comes before Spark's jars on the class path"; fi
  read -r names <"$here/top-names"
  for file in "${folder%/}"/*; do
    if [[ $names == */"${file##*/}"/* ]]; then reason="$file overrides a part of Spark's jars"; fi
  done
}

# Sets `sorted`, which stays empty if the class path lacks Spark's jars.
sort_class_path() {
  local LC_ALL=C IFS=: entries entry rest=() own=()
  read -ra entries <<<"$1:"
  for entry in "${entries[@]}"; do
    if [[ ${entry//\/\//\/} == "$jars/*" ]]; then
      # Spark's launcher puts this jar first.
      own=("$jars"/slf4j-api-*.jar "$jars"/*.jar)
    elif [[ $entry != "$jars"/slf4j-api-* ]]; then
      if ((${#own[@]} == 0)); then check_movable "$entry"; fi
      rest+=("$entry")
    fi
  done
  if ((${#own[@]} > 0)); then sorted="${own[*]}${rest[*]:+:${rest[*]}}"; fi
}

# The optimizing compiler would spend a third of a short run on code that only starts Spark. A
# method that does a job's real work passes these counts within moments.
quick_start=(
  -XX:Tier4InvocationThreshold=100000 -XX:Tier4MinInvocationThreshold=12000
  -XX:Tier4CompileThreshold=300000 -XX:Tier4BackEdgeThreshold=200000 -XX:MetaspaceSize=128m
)

args=("$@") sorted='' reason='' main='' layout=()
for ((at = 0; at < $#; at++)); do
  case ${args[at]} in
    -cp | -classpath) class_path=$((++at)) ;;
    -Xshare:off | -XX:SharedArchiveFile=*) exec "$java" "$@" ;;
    -Xmx* | -XX:[+-]Use* | -XX:ObjectAlignment* | -XX:+Unlock* | -Xbootclasspath*)
      layout+=("${args[at]}")
      ;;
    org.apache.spark.*)
      main=${args[at]}
      break
      ;;
  esac
done
if [[ -z $main || -z ${class_path:-} ]]; then exec "$java" "$@"; fi

if [[ -f $here/failure ]]; then
  read -r reason <"$here/failure"
else
  sort_class_path "${args[class_path]}"
  if [[ -z $sorted ]]; then reason="the class path does not name $jars/*"; fi
fi
# At a random address, each JVM would write to every page of the archive, and so need its own copy.
archive=(
  -XX:SharedArchiveFile="$here/classes.jsa"
  -XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:ArchiveRelocationMode=0
)
if [[ $main == *.launcher.Main ]]; then
  # This short-lived JVM only works out the driver's command line.
  if [[ -n $reason ]]; then exec "$java" "$@"; fi
  archive+=(-XX:TieredStopAtLevel=1 -Xlog:disable)
elif [[ -z $reason ]]; then
  # The JVM ignores an archive that does not fit, and says why only when it must use one.
  if ! trial=$("$java" "${layout[@]}" -Xshare:on "${archive[@]}" -cp "$sorted" -version 2>&1); then
    reason=$(grep -vE '^(Picked up|An error has|Error occurred|Unable to use)' <<<"$trial" | tail -n 1)
    reason=${reason:-the JVM refused it}
  fi
fi
if [[ -n $reason ]]; then
  echo "spark-on-k8s: starting more slowly, without the class-data archive: $reason" >&2
  exec "$java" "${quick_start[@]}" "$@"
fi
args[class_path]=$sorted
exec "$java" "${quick_start[@]}" "${archive[@]}" "${args[@]}"
