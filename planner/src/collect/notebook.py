"""Collects table statistics for lakeplan. It changes no table.

It reads the listed columns of each table twice, for each file's bounds and for a random sample,
and saves lakeplan-statistics.csv. That file holds values from your tables.
"""

from __future__ import annotations

import csv
import json
import os
import time
from collections.abc import Iterator
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType, TimestampType

TABLES: list[dict[str, Any]] = []  # Filled in by lakeplan.
LISTED_FILES, MAX_COLUMNS, MAX_COMMITS, VALUES_PER_ROW = 1, 1, 1, 1

spark = SparkSession.builder.getOrCreate()


def quoted(parts: list[str]) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def leaves(schema: StructType, parent: list[str]) -> Iterator[tuple[list[str], Any]]:
    for field in schema.fields:
        if isinstance(field.dataType, StructType):
            yield from leaves(field.dataType, [*parent, field.name])
        else:
            yield [*parent, field.name], field


def as_text(value: Column, field: Any) -> Column:
    if isinstance(field.dataType, TimestampType):
        return F.date_format(value, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX")
    return F.substring(value.cast("string"), 1, 64)


def chunks(rows: list[Any]) -> Iterator[list[Any]]:
    step = max(1, VALUES_PER_ROW // len(rows[0])) if rows else 1
    return (rows[start : start + step] for start in range(0, len(rows), step))


def column_bytes(path: str) -> dict[str, int]:
    """Each column's bytes in one file, from its footer, where the JVM can be reached."""
    try:
        session: Any = spark
        org = session._jvm.org.apache
        reader = org.parquet.hadoop.ParquetFileReader
        footer = reader.readFooter(session._jsc.hadoopConfiguration(), org.hadoop.fs.Path(path))
        sizes: dict[str, int] = {}
        for chunk in footer.getBlocks()[0].getColumns():
            sizes[chunk.getPath().toDotString()] = chunk.getTotalSize()
        return sizes
    except Exception:  # noqa: BLE001 (each platform refuses in its own way)
        return {}


def delta_facts(name: str) -> Iterator[tuple[str, Any, Any]]:
    yield "detail", "", json.loads(as_json(spark.sql(f"DESCRIBE DETAIL {name}"))[0])
    history = spark.sql(f"DESCRIBE HISTORY {name} LIMIT {MAX_COMMITS}").selectExpr(
        "version",
        "unix_millis(timestamp) AS timestamp",
        "operation",
        "transform_values(operationParameters, (k, v) -> left(v, 200)) AS operationParameters",
        "engineInfo",
        "left(userMetadata, 8) AS userMetadata",
        "clusterId",
        "coalesce(operationMetrics.numOutputBytes, operationMetrics.numTargetBytesAdded,"
        " operationMetrics.numAddedBytes) AS addedBytes",
    )
    for commit in as_json(history):
        yield "commit", int(time.time() * 1000), json.loads(commit)


def iceberg_facts(name: str) -> Iterator[tuple[str, Any, Any]]:
    yield "create", "", spark.sql(f"SHOW CREATE TABLE {name}").collect()[0][0]
    latest = spark.table(f"{name}.snapshots").orderBy(F.desc("committed_at")).limit(MAX_COMMITS)
    snapshots = latest.selectExpr(
        "CAST(snapshot_id AS string) AS id",
        "CAST(parent_id AS string) AS parent",
        "unix_millis(committed_at) AS timestamp",
        "operation",
        "map_filter(summary, (k, v) -> k RLIKE '^(added-|total-|replace-|lakeplan)') AS summary",
    )
    for snapshot in as_json(snapshots):
        yield "snapshot", int(time.time() * 1000), json.loads(snapshot)


def as_json(frame: DataFrame) -> list[str]:
    return [row[0] for row in frame.select(F.to_json(F.struct("*"))).collect()]


def file_bounds(name: str, is_iceberg: bool, kept: list[tuple[list[str], Any]]) -> DataFrame:
    bounds = []
    for index, (path, field) in enumerate(kept):
        value = F.col(quoted(path))
        nulls = (F.count("*") - F.count(value)).cast("string")
        cells = [as_text(F.min(value), field), as_text(F.max(value), field), nulls]
        bounds += [cell.alias(f"bound_{index}_{n}") for n, cell in enumerate(cells)]
    frame, rows = spark.table(name), F.count("*").alias("rows")
    if is_iceberg:
        files = frame.groupBy(F.col("_file").alias("path")).agg(rows, *bounds)
        sizes = spark.table(f"{name}.files").selectExpr("file_path path", "file_size_in_bytes size")
        files = files.join(sizes, "path")
    else:
        keys = [
            F.col("_metadata.file_path").alias("path"),
            F.col("_metadata.file_size").alias("size"),
        ]
        written = F.expr("unix_millis(max(_metadata.file_modification_time))").alias("bound_time")
        files = frame.groupBy(*keys).agg(rows, *bounds, written)
    return files.select(
        "path", "size", "rows", *[c for c in files.columns if c.startswith("bound_")]
    )


def collect(table: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    name = quoted(table["parts"])
    frame = spark.table(name)
    columns = list(leaves(frame.schema, []))
    for position, (path, field) in enumerate(columns):
        yield "leaf", position, [path, field.dataType.simpleString(), field.nullable]
    described = [(row[0], row[1]) for row in spark.sql(f"DESCRIBE EXTENDED {name}").collect()]
    is_iceberg = ("Provider", "iceberg") in described
    partitions = []
    if is_iceberg:
        yield from iceberg_facts(name)
    else:
        facts = list(delta_facts(name))
        partitions = [[column] for column in facts[0][2].get("partitionColumns", [])]
        yield from facts

    nested = ("array", "map", "binary", "variant", "void")
    ordered = {quoted(p).lower(): (p, f) for p, f in columns if f.dataType.typeName() not in nested}
    asked = dict.fromkeys(quoted(path).lower() for path in partitions + table["columns"])
    kept = [ordered[key] for key in asked if key in ordered][:MAX_COLUMNS]
    yield "kept", "", [path for path, _ in kept]

    files = file_bounds(name, is_iceberg, kept).collect()
    rows, size = (sum(file[key] for file in files) for key in ("rows", "size"))
    files.sort(key=lambda file: file["path"])
    listed = files[:: len(files) // LISTED_FILES + 1]
    for chunk in chunks([[None if c is None else str(c) for c in file[1:]] for file in listed]):
        yield "files", f"{rows},{size},{len(files)},", chunk
    for file in listed[:: len(listed) // 4 + 1]:
        yield "sizes", "", column_bytes(file["path"])
    if kept and rows:
        wanted = min(max(table["sample_rows"], 32 * len(files)), 262144)
        cells = [as_text(F.col(quoted(path)), field) for path, field in kept]
        sample = frame.where(F.rand(1) < wanted / rows).select(*cells).collect()
        for chunk in chunks([list(row) for row in sample]):
            yield "sample", "", chunk


def main() -> None:
    result = []
    for table in TABLES:
        try:
            parts = list(collect(table))
        except Exception as error:  # noqa: BLE001 (one table must not stop the rest)
            parts = [("error", "", str(error)[:300])]
            print(f"{table['name']} is left out: {parts[0][2]}")
        result += [[table["name"], part, about, json.dumps(data)] for part, about, data in parts]
    # A Fabric notebook's own files are under `builtin`.
    folder = "builtin" if os.path.isdir("builtin") else "."
    path = os.path.abspath(os.path.join(folder, "lakeplan-statistics.csv"))
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["lakeplan_table", "part", "about", "data", "total_rows"])
        writer.writerows([*row, len(result)] for row in result)
    print(f"Saved {path}")


main()
