#!/bin/bash
# Checks the format of the programs in lib that are not TypeScript or CSS, lints them, and
# type-checks or compiles them against a real Spark.
set -euo pipefail
source "$(dirname "$0")/python/install.sh"
source "$(dirname "$0")/cluster/common.sh"
source "$(dirname "$0")/cluster/stages/install.sh"
cd "$(dirname "$0")/../lib"

apt_install clang-format fish openjdk-17-jdk-headless python3-pip shellcheck shfmt zsh
conda_install "spark-$SPARK_VERSION" --no-deps "pyspark=$SPARK_VERSION"
spark=$(spark_home)
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT

shfmt --indent 2 --case-indent --diff programs/{,build/}*.sh cli/completions/script.bash
shellcheck programs/{,build/}*.sh cli/completions/script.bash
zsh --no-exec cli/completions/script.zsh
fish --no-execute cli/completions/script.fish
fish_indent --check cli/completions/script.fish

ruff format --no-cache --check programs
ruff check --no-cache programs
PYTHONPATH=$spark/.. mypy --strict --cache-dir "$TOOLS/mypy-programs" \
  --python-executable /usr/bin/python3 programs/{,build/}*.py

clang-format --dry-run --Werror programs/{,build/}*.java
# Janino needs raw types and casts. Spark's jars name class paths that do not exist.
javac -Werror -Xlint:all,-rawtypes,-unchecked,-cast,-deprecation,-path -proc:none \
  -cp "$spark/jars/*" -d "$classes/javac" programs/{,build/}*.java
# The pod's own script, with its folders moved. It always exits with 0, so its result is checked.
sed "s|/opt/spark/recording|$classes|; s|/opt/spark/recorder|$PWD/programs|" \
  programs/compile-recorder.sh | SPARK_HOME=$spark sh
[ -s "$classes/classes/META-INF/services/org.apache.spark.scheduler.ExternalClusterManager" ] ||
  die "Janino cannot compile Recorder.java"
