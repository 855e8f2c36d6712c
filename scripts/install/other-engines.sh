#!/usr/bin/env bash
# With LAKEPLAN_ALL_ENGINES=1, installs Spark 3.5, Trino and dbt (1.5 GB) for the DDL tests.
set -euo pipefail

[ "${LAKEPLAN_ALL_ENGINES:-}" = 1 ] || exit 0

engines=${LAKEPLAN_CACHE:-$HOME/.cache/lakeplan}/engines
packages=(pyspark==3.5.7 trino dbt-core==1.9.10 dbt-spark==1.9.3 dbt-trino==1.9.3)
artifacts=(
  io.delta:delta-spark_2.12:3.2.1
  io.delta:delta-storage:3.2.1
  org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.9.2
)
wanted="${packages[*]} ${artifacts[*]}"
[ "$(cat "$engines/installed.txt" 2>/dev/null)" = "$wanted" ] && exit 0

for tool in micromamba mvn; do
  if ! command -v "$tool" >/dev/null; then
    echo "LAKEPLAN_ALL_ENGINES=1 needs $tool on PATH." >&2
    exit 1
  fi
done

rm -rf "$engines"
python3 -m venv "$engines/venv"
"$engines/venv/bin/python" -m pip install --quiet --disable-pip-version-check "${packages[@]}"
for artifact in "${artifacts[@]}"; do
  mvn --batch-mode --quiet dependency:copy -Dartifact="$artifact" -DoutputDirectory="$engines/jars"
done
micromamba create --quiet --yes --prefix "$engines/trino" -c conda-forge trino-server=434
echo "$wanted" >"$engines/installed.txt"
