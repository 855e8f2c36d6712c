"""Runs queries on a folder of Delta tables, and takes each engine's own metrics."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
from deltalake import DeltaTable
from pyspark.sql import SparkSession

CACHE = Path(os.environ.get("LAKEPLAN_CACHE", Path.home() / ".cache/lakeplan"))
SPARK_SETTINGS = {
    "spark.driver.extraClassPath": f"{CACHE}/spark-jars/*",
    "spark.driver.memory": "8g",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "2",
}

# A query's seconds, and what its scans counted.
Run = tuple[float, Counter[str]]


def live_files(lake: Path) -> dict[str, list[str]]:
    return {table.name: DeltaTable(table).file_uris() for table in sorted(lake.iterdir())}


class Spark:
    def __init__(self) -> None:
        # With adaptive execution, a join that turns out empty loses its scans' metrics.
        settings = {"spark.sql.adaptive.enabled": "false", "spark.sql.shuffle.partitions": "4"}
        builder = SparkSession.builder.master("local[*]")
        self.session = builder.config(map={**SPARK_SETTINGS, **settings}).getOrCreate()
        self.session.sparkContext.setLogLevel("ERROR")
        self.files: dict[str, list[str]] = {}

    def open(self, lake: Path, tables: list[str]) -> None:
        self.files = live_files(lake)
        for name in tables:
            table = self.session.read.format("delta").load(str(lake / name))
            table.createOrReplaceTempView(name)

    def run(self, sql: str) -> Run:
        start = time.perf_counter()
        query = self.session.sql(sql)._jdf
        query.collect()
        seconds, counts = time.perf_counter() - start, Counter[str]()
        for scan in scans(query.queryExecution().executedPlan()):
            for name in ("filesSize", "numFiles", "numOutputRows"):
                counts[name] += scan.metrics().apply(name).value()
            table = scan.relation().location().rootPaths().head().getName()
            counts["allFiles"] += len(self.files[table])
        return seconds, counts


def scans(plan: Any) -> Iterator[Any]:
    if plan.getClass().getSimpleName() == "FileSourceScanExec":
        yield plan
    for parts in (plan.children(), plan.subqueries()):
        for index in range(parts.size()):
            yield from scans(parts.apply(index))


class DuckDB:
    """It is given each table's live files, and skips by their footers."""

    def __init__(self) -> None:
        self.connection = duckdb.connect()
        self.connection.sql("PRAGMA enable_profiling = 'no_output'")

    def open(self, lake: Path, tables: list[str]) -> None:
        files = live_files(lake)
        for name in tables:
            self.connection.read_parquet(files[name]).create_view(name)

    def run(self, sql: str) -> Run:
        start = time.perf_counter()
        self.connection.sql(sql).to_arrow_table()
        seconds = time.perf_counter() - start
        totals = json.loads(self.connection.get_profiling_information())["query"]
        names = ("total_rows_scanned", "total_row_groups_scanned")
        return seconds, Counter({name: totals[name] for name in names})
