# shellcheck shell=sh disable=SC2016,SC2164
# Compiles Recorder.java with Spark's own Janino, in an init container. This script never fails: if
# the compiler does, Spark finds no hook, and the run goes on without a recording.
cd /opt/spark/recording
jars=${SPARK_HOME:-/opt/spark}/jars
mkdir -p classes/META-INF/services
"${JAVA_HOME:+$JAVA_HOME/bin/}java" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$jars/*" \
  org.codehaus.commons.compiler.samples.CompilerDemo -d classes \
  -classpath "$(printf %s: "$jars"/*.jar)" \
  /opt/spark/recorder/Recorder.java &&
  echo 'sparkonk8s.Recorder$Hook' >classes/META-INF/services/org.apache.spark.scheduler.ExternalClusterManager
exit 0
