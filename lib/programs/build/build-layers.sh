# shellcheck shell=bash
# The build pod: build-layers.sh SIZE SHA256 KIND... receives its inputs, and then makes and offers
# each layer. Only the lines that `say` writes reach the log, because a tool may print a credential.
set -euo pipefail
shopt -s nullglob
umask 022
cd /opt/spark/build
export SPARK_HOME=${SPARK_HOME:-/opt/spark} HOME=$PWD/home SPARK_USER=spark
mkdir -p home classes
java=${JAVA_HOME:+$JAVA_HOME/bin/}java
python=${BUILD_PYTHON:-${PYSPARK_PYTHON:-python3}}
quick_java=("$java" -XX:TieredStopAtLevel=1 -Duser.home="$HOME" -cp "classes:$SPARK_HOME/jars/*")

say() { echo "spark-on-k8s: $*"; }

# fail WHAT LINES
fail() {
  say "failed $1"
  local lines=${2//"${MAVEN_URL:-MAVEN_URL}"/MAVEN_URL}
  grep -v -e '^Picked up' -e '^\s*at ' -e '^\s*$' <<<"$lines" | tail -n 20 |
    sed -E 's#://[^/ ]*@#://<redacted>@#g'
  exit 1
}

# run WHAT COMMAND...: the output stays in memory, since the disk may be what is full.
run() { output=$("${@:2}" 2>&1) || fail "$1" "$output"; }

# compile SOURCE [FOLDER]
compile() {
  local jars=("$SPARK_HOME"/jars/*.jar) IFS=:
  ((${#jars[@]} > 0)) || fail "use the base image" "It has no Spark in $SPARK_HOME/jars"
  run "use the base image" "${quick_java[@]}" org.codehaus.commons.compiler.samples.CompilerDemo \
    -d "${2:-classes}" -classpath "${jars[*]}" "$1"
}

# compile_jar SOURCE JAR
compile_jar() {
  mkdir "$1.classes"
  compile "$1" "$1.classes"
  run "pack $2" "${quick_java[@]}" Jar "$2" "$1.classes"
}

transfer() { { output=$("${quick_java[@]}" Transfer "${@:2}" 2>&1 >&3); } 3>&1 || fail "$1" "$output"; }

build_python() {
  say "step Installing the requirements"
  command -v "$python" >/dev/null || fail "install the requirements" "The base image has no $python"
  run "install the requirements" "$python" install_requirements.py "$PWD/requirements" "$PWD/python"
  sed 's/^/spark-on-k8s: version /' python/versions
}

build_packages() {
  say "step Resolving the packages"
  local options settings=/opt/spark/build-secret/ivysettings.xml site name
  mapfile -t options <package-options
  if [[ -f $settings ]]; then options+=(--conf "spark.jars.ivySettings=$settings"); fi
  # A Secret that was made from a file or with echo ends in a line break.
  for name in ${!MAVEN_@}; do export "$name=${!name%$'\n'}"; done
  if [[ -n ${MAVEN_URL:-} ]]; then
    export DEFAULT_ARTIFACT_REPOSITORY=$MAVEN_URL MAVEN_LOGIN_URLS=$MAVEN_URL
  fi
  compile Packages.java
  if ! output=$("${quick_java[@]}" Packages "${options[@]}" 2>&1); then
    fail "resolve the packages" "$(grep -iE 'exception|error|status' <<<"$output" || echo "$output")"
  fi
  sed -nE 's/^\s*(\S+)#(\S+);(\S+) from .* in \[.*/spark-on-k8s: version \1:\2:\3/p' <<<"$output"
  # spark-submit lets Python import from a package's jar, as from Delta Lake's.
  if [[ -s packages/python-jars ]] && command -v "$python" >/dev/null; then
    site=$("$python" -c 'import os, site; print(os.path.realpath(site.getsitepackages()[0]))')
    mkdir -p "packages/root$site"
    cp packages/python-jars "packages/root$site/spark-on-k8s-packages.pth"
  fi
}

# make_archive FOLDER
make_archive() {
  local LC_ALL=C IFS=: script=''
  # The order of start-java.sh.
  local jars=("$SPARK_HOME"/jars/slf4j-api-*.jar "$SPARK_HOME"/jars/*.jar)
  if command -v "$python" >/dev/null; then
    "$python" precompile_pyspark.py java/root || return
    script=$PWD/training.py
  fi
  # An empty properties file keeps out the image's own defaults, such as a metastore.
  : >none.conf
  PYSPARK_PYTHON=$python PYSPARK_DRIVER_PYTHON=$python SPARK_LOCAL_IP=127.0.0.1 \
    "$SPARK_HOME/bin/spark-submit" --master 'local[2]' --properties-file none.conf \
    --driver-java-options "-XX:TieredStopAtLevel=1 -XX:DumpLoadedClassList=loaded.classes" \
    --driver-memory 512m --conf spark.authenticate=true --conf spark.sql.shuffle.partitions=2 \
    --conf spark.sql.warehouse.dir="$PWD/warehouse" --class Training training.jar "$script" || return
  mv top-names "$1/"
  # The training jar's own classes are not worth archiving, and the numbers only refer to them.
  sed -e '/ source: /d' -e 's/ id: [0-9]*$//' loaded.classes >archived.classes
  "$java" -Xshare:dump -XX:SharedClassListFile=archived.classes \
    -XX:SharedArchiveFile="$1/classes.jsa" -cp "${jars[*]}"
}

build_java() {
  say "step Making the class-data archive"
  local folder=java/root/opt/spark/fast-start home file code=0 reason
  home=$("$java" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java.home = //p')
  # The folder becomes JAVA_HOME, so it must have all else that a program looks for there.
  mkdir -p "$folder/bin"
  for file in "$home"/* "$home"/bin/*; do
    if [[ $file != "$home/bin" && $file != */bin/java ]]; then ln -s "$file" "$folder${file#"$home"}"; fi
  done
  echo "$home" >"$folder/java-home"
  cp start-java.sh "$folder/bin/java"
  chmod +x "$folder/bin/java"
  compile Jar.java
  # Its name sorts after all of Spark's jars, so the archive still fits the class path.
  compile_jar JobFiles.java "java/root$(realpath "$SPARK_HOME/jars")/zz-spark-on-k8s.jar"
  compile_jar Training.java training.jar
  output=$(make_archive "$folder" 2>&1) || code=$?
  if ((code == 0)); then return; fi
  # A layer is kept for good, so it goes without the archive only if trying again would not help.
  if ((code > 128)) || [[ $output == *'No space left'* ]]; then
    fail "make the class-data archive" "$output"
  fi
  reason=$(grep -v '^Picked up' <<<"$output" | grep -E 'Exception|Error|rror:' | tail -n 1 || true)
  rm -f "$folder/classes.jsa"
  echo "the base image could not make one: ${reason:-exit code $code}" >"$folder/failure"
  say "warning Runs will start without a class-data archive, since $(<"$folder/failure")"
}

echo "$TRANSFER_JAVA" >Transfer.java
compile Transfer.java
transfer "receive the inputs" receive "$1" "$2"
for kind in "${@:3}"; do
  mkdir -p "$kind/root"
  "build_$kind"
  in_place=''
  if [[ $kind == python ]]; then in_place=/opt/spark/job-python; fi
  transfer "pack the $kind layer" offer "$kind" "$in_place"
done
