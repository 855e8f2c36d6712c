"""Predicted bytes against those of the really rewritten table.

Usage: accuracy.py LAKEPLAN SCRATCH [LOG...]

Each LOG is planned on TPC-H SF1. Three made-up lakes follow: skewed and correlated columns with
Zipf literals, a growing table, and a star. Each is planned for about 100 files and for 5,000,
rewritten by `lakeplan apply`, and measured by `lakeplan verify` in both metrics.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from lakes import growing, log_of, skewed, star
from tool import Lakeplan, linked_copy

lakeplan = Lakeplan(Path(sys.argv[1]))


def compare(folder: Path, log: Path, engine: str) -> Iterator[str]:
    stats, plan, copy = folder / "stats.json", folder / "plan.json", folder / "copy"
    lakeplan("stats", folder / "lake", "--log", log, "-o", stats)
    largest = max(table["bytes"] for table in json.loads(stats.read_text())["tables"])
    for files in (100, 5000):
        flags = [
            "--log",
            log,
            "--stats",
            stats,
            "--engine",
            engine,
            "--file-size",
            largest // files,
        ]
        chosen = [
            t for t in lakeplan("plan", *flags, "-o", plan)["tables"] if t["action"] == "rewrite"
        ]
        linked_copy(folder / "lake", copy)
        lakeplan("apply", plan, "--lake", copy, "--yes")
        layouts = {
            t["name"]: "{}({})".format(t["layout"]["kind"], ", ".join(t["layout"]["columns"]))
            for t in chosen
        }
        pins = [f"--pin={name}={layout}" for name, layout in layouts.items()]
        ratios: dict[str, list[str]] = {name: [] for name in layouts}
        for metric in ("files", "columns"):
            lakeplan("plan", *flags, *pins, "--metric", metric, "-o", plan)
            for table in lakeplan("verify", "--log", log, "--lake", copy, "--plan", plan)["tables"]:
                if table["name"] in ratios:
                    ratios[table["name"]].append(
                        f"{table['predicted_bytes'] / table['scan_bytes'] - 1:+.1%}"
                    )
        shutil.rmtree(copy)
        yield from (
            f"{files} | {name} | {layouts[name]} | {' | '.join(ratios[name])}" for name in layouts
        )


def main() -> None:
    scratch, logs = Path(sys.argv[2]), [Path(log) for log in sys.argv[3:]]
    print("| Log | Files | Table | Layout | Error, files | Error, columns |")
    if logs and not (scratch / "tpch").exists():
        lakeplan("demo", scratch / "tpch")
    cases = [(log.stem, scratch / "tpch", log, "spark") for log in logs]
    for make, engine in ((skewed, "spark"), (growing, "spark"), (star, "duckdb")):
        folder = scratch / make.__name__
        cases.append((make.__name__, folder, log_of(make, folder), engine))
    for name, folder, log, engine in cases:
        for row in compare(folder, log, engine):
            print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
