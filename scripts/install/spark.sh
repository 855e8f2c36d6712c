#!/usr/bin/env bash
# Installs Spark, and the Delta and Iceberg jars in $LAKEPLAN_CACHE/spark-jars.
set -euo pipefail

cache=${LAKEPLAN_CACHE:-$HOME/.cache/lakeplan}
jars=$cache/spark-jars
artifacts=(
  io.delta:delta-spark_4.1_2.13:4.4.1
  io.delta:delta-storage:4.4.1
  org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0
)

"$(dirname "$0")/python.sh"

# The test harness uses this Java if it is there.
java_env=$cache/java
if [ -d "$java_env/bin" ]; then
  export PATH=$java_env/bin:$PATH JAVA_HOME=$java_env/lib/jvm
elif ! command -v java >/dev/null || ! command -v mvn >/dev/null; then
  if ! command -v micromamba >/dev/null; then
    echo "The tests need Java 17 or 21, and Maven (on Debian: apt install default-jdk maven)." >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$java_env" -c conda-forge openjdk=17 maven
  export PATH=$java_env/bin:$PATH JAVA_HOME=$java_env/lib/jvm
fi

[ "$(cat "$jars/installed.txt" 2>/dev/null)" = "${artifacts[*]}" ] && exit 0
rm -rf "$jars"
for artifact in "${artifacts[@]}"; do
  mvn --batch-mode --quiet dependency:copy -Dartifact="$artifact" -DoutputDirectory="$jars"
done
echo "${artifacts[*]}" >"$jars/installed.txt"
