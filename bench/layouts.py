"""Layouts side by side, really rewritten, on queries that the planner has not seen.

Each log is planned on its first half and measured on its second. A folder of `.sql` files, such as
the 22 TPC-H queries, is planned and measured whole. Bytes are `verify`'s over every measured query;
Spark and DuckDB run a random sample of them.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
from collections import Counter
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from random import Random

from engines import DuckDB, Spark, live_files
from lakes import log_of, skewed
from tool import Lakeplan, linked_copy

MB = 1 << 20
WARM_UP = 60
LAYOUTS = ["loaded", "dates", "paper", "planned", "best-keys", "fitted"]
DATE_KEYS = ["lineitem=liquid(l_shipdate)", "orders=liquid(o_orderdate)"]
HEADINGS = [
    *["Log", "Layout", "Files", "MB a query", "Prediction", "Spark: bytes", "Files skipped"],
    *["Rows", "Latency", "DuckDB: row groups", "Rows matched", "Latency"],
]


@dataclass
class Case:
    name: str
    lake: Path
    file_bytes: int
    seen: list[str]
    unseen: list[str]
    layouts: list[str]


def halves(log: Path, scale: int) -> tuple[list[str], list[str]]:
    """Lines of JSON. The logs are for scale 1, so the keys in them grow with the scale."""
    if log.is_dir():
        lines = [json.dumps({"sql": file.read_text()}) for file in sorted(log.glob("*.sql"))]
        return lines, lines
    keys = re.compile(r"(?<=key) (= \d+|BETWEEN \d+ AND \d+)")
    text = keys.sub(
        lambda test: re.sub(r"\d+", lambda key: str(int(key[0]) * scale), test[0]), log.read_text()
    )
    lines = text.splitlines()
    return lines[: len(lines) // 2], lines[len(lines) // 2 :]


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.lakeplan, self.scratch = Lakeplan(args.lakeplan), args.scratch.resolve()
        self.best_keys, self.sampled = args.lakeplan.parent / "examples/best_keys", args.queries
        self.stats = self.scratch / "stats.json"
        self.engines = (Spark(), DuckDB()) if self.sampled else None
        self.is_warm = False

    def log(self, name: str, lines: list[str]) -> Path:
        path: Path = self.scratch / f"{name}.jsonl"
        path.write_text("\n".join(lines))
        return path

    def flags(self, case: Case, layout: str) -> list[str]:
        """What makes `plan` choose this layout."""
        pins = []
        if layout == "dates":
            pins = DATE_KEYS
        elif layout == "best-keys":
            logs = [self.log("seen", case.seen), self.log("unseen", case.unseen)]
            command = [self.best_keys, case.lake, self.stats, str(case.file_bytes), *logs]
            found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            pins = [f"{table['name']}={table['best']}" for table in found]
        elif layout != "loaded":
            return {"paper": ["--method=paper-greedy"], "fitted": ["--fitted"]}.get(layout, [])
        return [f"--pin={pin}" for pin in [*live_files(case.lake), *pins]]

    def scanned(self, lake: Path, lines: list[str], *flags: object) -> list[dict[str, int]]:
        log = self.log("measured", lines)
        verified = self.lakeplan("verify", "--log", log, "--lake", lake, "--metric=files", *flags)
        return list(verified["tables"])

    def compare(self, case: Case) -> None:
        self.lakeplan("stats", case.lake, "--log", self.log("seen", case.seen), "-o", self.stats)
        known: dict[str, list[str]] = {}
        for layout in case.layouts:
            plan = self.scratch / "plan.json"
            inputs = ["--log", self.log("seen", case.seen), "--stats", self.stats, "-o", plan]
            options = ["--metric=files", f"--file-size={case.file_bytes}"]
            tables = self.lakeplan("plan", *inputs, *options, *self.flags(case, layout))["tables"]
            # The same layouts need not be written twice.
            layouts = json.dumps([table["layout"] for table in tables])
            if layouts not in known:
                known[layouts] = self.measure(case, plan, layout)
            print(f"| {' | '.join([case.name, layout, *known[layouts]])} |", flush=True)

    def measure(self, case: Case, plan: Path, layout: str) -> list[str]:
        lake = linked_copy(case.lake, self.scratch / f"{case.name}-{layout}")
        self.lakeplan("apply", plan, "--lake", lake, "--yes")
        tables = self.scanned(lake, case.seen, "--plan", plan)
        errors = [t["predicted_bytes"] / t["scan_bytes"] - 1 for t in tables if t["scan_bytes"]]
        unseen = sum(table["scan_bytes"] for table in self.scanned(lake, case.unseen))
        cells = [
            str(sum(map(len, live_files(lake).values()))),
            f"{unseen / len(case.unseen) / MB:.1f}",
            f"{max(errors, key=abs):+.1%}",
            *self.on_engines(lake, case.unseen),
        ]
        shutil.rmtree(lake)
        return cells

    def on_engines(self, lake: Path, lines: list[str]) -> list[str]:
        if not self.engines:
            return []
        lines = Random(1).sample(lines, min(self.sampled, len(lines)))
        queries = [json.loads(line)["sql"] for line in lines]
        words = set(re.findall(r"\w+", " ".join(queries).lower()))
        tables = [table.name for table in lake.iterdir() if table.name in words]
        totals, medians = Counter[str](), []
        for engine in self.engines:
            engine.open(lake, tables)
            # The first queries also pay for reading the tables' logs, and for compiling the JVM's code.
            for table in tables:
                engine.run(f"SELECT * FROM {table} LIMIT 1")
            for _, query in zip(
                range(0 if self.is_warm else WARM_UP), cycle(queries), strict=False
            ):
                engine.run(query)
            seconds, counts = zip(*map(engine.run, queries), strict=True)
            totals += sum(counts, Counter())
            medians.append(f"{1000 * statistics.median(seconds):.0f} ms")
        self.is_warm = True
        replayed = sum(table["scan_bytes"] for table in self.scanned(lake, lines))
        return [
            f"{totals['filesSize'] / replayed - 1:+.1%}",
            f"{1 - totals['numFiles'] / totals['allFiles']:.0%}",
            f"{totals['numOutputRows'] // len(lines):,}",
            medians[0],
            f"{totals['total_row_groups_scanned'] / len(lines):.1f}",
            f"{totals['total_rows_scanned'] // len(lines):,}",
            medians[1],
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lakeplan", type=Path, help="the binary, with its examples built")
    parser.add_argument("scratch", type=Path)
    parser.add_argument("logs", type=Path, nargs="*", help="on TPC-H")
    parser.add_argument("--scale", type=int, default=1, help="files are 2 MB times this")
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--queries", type=int, default=22, help="for each engine to run")
    parser.add_argument("--skewed", action="store_true", help="add a skewed, correlated table")
    args = parser.parse_args()
    bench, file_bytes = Bench(args), 2 * MB * args.scale
    tpch = bench.scratch / f"tpch-{args.scale}"
    if not tpch.exists():
        bench.lakeplan("demo", tpch, f"--scale={args.scale}", f"--file-size={file_bytes}")
    print(f"| {' | '.join(HEADINGS)} |")
    for log in args.logs:
        # Only a log has two halves for the exhaustive search and the fit to be judged on.
        layouts = [name for name in args.layouts if log.is_file() or name in LAYOUTS[:4]]
        bench.compare(Case(log.stem, tpch / "lake", file_bytes, *halves(log, args.scale), layouts))
    if args.skewed:
        folder = bench.scratch / "skewed"
        seen, unseen = halves(log_of(skewed, folder), 1)
        layouts = [name for name in args.layouts if name not in ("dates", "paper")]
        bench.compare(Case("skewed", folder / "lake", MB // 2, seen, unseen, layouts))


if __name__ == "__main__":
    main()
