"""Times `lakeplan apply` against delta-rs and Spark, on TPC-H lineitem with two keys.

Run it with the Python of scripts/install/spark.sh. The tools take turns, each on its own copy of
the table, and the median run of each is shown.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from engines import SPARK_SETTINGS
from tool import linked_copy

FILE_BYTES = 2 << 20
KEYS = ["l_orderkey", "l_shipdate"]
# Without a limit delta-rs takes more memory at scale 10 than the machine has.
DELTA_RS_MEMORY = 8 << 30

# Each rival prints the seconds of its work alone, without its start-up.
TIMED = "import time; start = time.time()\n{}\nprint(time.time() - start)"
COPY = """
import pathlib, pyarrow.parquet as pq
from concurrent.futures import ThreadPoolExecutor
def copy(file):
    pq.write_table(pq.read_table(file), f"{file}.copy", store_decimal_as_integer=True)
""" + TIMED.format(
    "list(ThreadPoolExecutor().map(copy, pathlib.Path('lineitem').glob('*.parquet')))"
)
DELTA_RS = "from deltalake import DeltaTable, WriterProperties\n" + TIMED.format(
    f"DeltaTable('lineitem').optimize.z_order({KEYS}, target_size={FILE_BYTES},"
    f" max_spill_size={DELTA_RS_MEMORY},"
    " writer_properties=WriterProperties(compression='SNAPPY'))"
)
SPARK = f"""
import os
from pyspark.sql import SparkSession
settings = {SPARK_SETTINGS | {"spark.databricks.delta.optimize.maxFileSize": FILE_BYTES}}
spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
table = f"delta.`{{os.path.abspath('lineitem')}}`"
spark.sql(f"ALTER TABLE {{table}} CLUSTER BY ({", ".join(KEYS)})")
""" + TIMED.format("spark.sql(f'OPTIMIZE {table} FULL').collect()")


def measure(command: list[str], table: Path, limit: int) -> tuple[float, str]:
    """Runs a command beside a copy of the table. Returns its seconds, and what it used."""
    with tempfile.TemporaryDirectory(dir=table.parent.parent) as folder:
        linked_copy(table, Path(folder) / table.name)
        start = time.time()
        process = subprocess.Popen(
            ["timeout", str(limit), *command],
            cwd=folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if command[0] != sys.executable else subprocess.DEVNULL,
            env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.time() - start
        printed, errors = process.communicate()
        if status != 0:
            return seconds, f"did not finish: status {status >> 8} {errors or ''}"
        if command[0] == sys.executable:
            seconds = float(printed.split()[-1])
        cpu = usage.ru_utime + usage.ru_stime
        return seconds, f"{cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"


def compare(commands: dict[str, list[str]], table: Path, args: argparse.Namespace) -> None:
    rounds = [
        [measure(command, table, args.limit) for command in commands.values()]
        for _ in range(args.runs)
    ]
    for name, runs in zip(commands, map(sorted, zip(*rounds, strict=True)), strict=True):
        seconds, used = runs[len(runs) // 2]
        print(
            f"{name}: {seconds:.2f} s ({runs[0][0]:.2f} to {runs[-1][0]:.2f}), {used}", flush=True
        )


def rewrites(lakeplan: str, demo: Path, args: argparse.Namespace) -> None:
    table, plan = demo / "lake/lineitem", demo / "bench-plan.json"
    if not plan.exists():
        pin = f"lineitem=liquid({','.join(KEYS)})"
        inputs = ["--log", str(demo / "log.jsonl"), "--stats", str(table)]
        options = ["--pin", pin, "--file-size", str(FILE_BYTES), "-o", str(plan)]
        subprocess.run([lakeplan, "plan", *inputs, *options], check=True, capture_output=True)
    commands = {
        "lakeplan": [lakeplan, "apply", str(plan), "--lake", "lineitem", "--yes"],
        "copy": [sys.executable, "-c", COPY],
        "delta-rs": [sys.executable, "-c", DELTA_RS],
        "spark": [sys.executable, "-c", SPARK],
    }
    compare({tool: commands[tool] for tool in args.only if tool in commands}, table, args)


def varied(add: dict[str, Any], number: int) -> dict[str, Any]:
    """No two files have the same statistics, which a checkpoint would store only once."""
    stats = json.loads(add["stats"])
    stats["numRecords"] += number % 1000
    for bounds in (stats["minValues"], stats["maxValues"]):
        bounds["l_orderkey"] += 6_000_000 * number
    text = json.dumps(stats, separators=(",", ":"))
    return {**add, "path": f"part-{uuid.uuid4()}.parquet", "stats": text}


def listing(lakeplan: str, demo: Path, args: argparse.Namespace) -> None:
    """A log of 300,000 files with lineitem's statistics, as commits and then as a checkpoint."""
    from deltalake import DeltaTable

    lines = (demo / "lake/lineitem/_delta_log" / f"{0:020}.json").read_text().splitlines()
    adds = [json.loads(line)["add"] for line in lines if line.startswith('{"add"')]
    with tempfile.TemporaryDirectory(dir=demo) as folder:
        table = Path(folder) / "lake/many"
        (table / "_delta_log").mkdir(parents=True)
        for version in range(30):
            files = range(version * 10_000, (version + 1) * 10_000)
            added = [json.dumps({"add": varied(adds[n % len(adds)], n)}) for n in files]
            head = lines[:3] if version == 0 else lines[:1]
            (table / "_delta_log" / f"{version:020}.json").write_text("\n".join(head + added))
        rival = "from deltalake import DeltaTable\n" + TIMED.format(
            "DeltaTable('many').file_uris()"
        )
        for form in ["commits", "checkpoint"]:
            if form == "checkpoint":
                DeltaTable(table).create_checkpoint()
            commands = {
                f"stats, {form}": [lakeplan, "stats", "many", "-o", "s.json"],
                f"delta-rs listing, {form}": [sys.executable, "-c", rival],
            }
            compare(commands, table, args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lakeplan", type=Path, help="the binary")
    parser.add_argument("demo", type=Path, help="a folder that `lakeplan demo` wrote")
    parser.add_argument(
        "--only",
        nargs="*",
        default=["lakeplan", "copy", "delta-rs", "spark", "listing"],
    )
    parser.add_argument("--limit", type=int, default=1800, help="seconds for each tool")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    lakeplan, demo = str(args.lakeplan.resolve()), args.demo.resolve()
    rewrites(lakeplan, demo, args)
    if "listing" in args.only:
        listing(lakeplan, demo, args)


if __name__ == "__main__":
    main()
