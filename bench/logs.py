"""Times `lakeplan analyze` beside sqlglot (parse and scope) on generated query logs.

Usage: python bench/logs.py LAKEPLAN [FOLDER]     in the tests' venv
"""

import itertools
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import sqlglot
import sqlglot.parser
from sqlglot.optimizer.scope import traverse_scope

TABLES, COLUMNS = 40, 30
# sqlglot's time for a query does not depend on the queries before it.
SQLGLOT_QUERIES = 5_000


def template(rng: random.Random) -> str:
    """A dashboard query over one to four tables, with `{}` for each literal."""
    tables = [f"t{n}" for n in rng.sample(range(TABLES), rng.randint(1, 4))]

    def column() -> str:
        return f"{rng.choice(tables)}.c{rng.randrange(COLUMNS)}"

    tests = [
        "{} = {{}}",
        "{} BETWEEN {{}} AND {{}}",
        "{} IN ({{}}, {{}}, {{}})",
        "{} > {{}}",
    ]
    filters = [rng.choice(tests).format(column()) for _ in range(rng.randint(1, 4))]
    joins = "".join(
        f" JOIN {b} ON {a}.c0 = {b}.c{rng.randrange(3)}" for a, b in itertools.pairwise(tables)
    )
    query = (
        f"SELECT {column()} AS k, sum({column()} * (1 - {column()})) AS total, count(*) AS n"
        f" FROM {tables[0]}{joins} WHERE {tables[0]}.day >= DATE '2026-01-01'"
        f" AND {' AND '.join(filters)} GROUP BY 1"
    )
    wrapped = f"WITH w AS ({query}) SELECT k, total FROM w WHERE n > {{}} ORDER BY 2 DESC LIMIT 10"
    return rng.choice([query, wrapped])


def records(queries: int, templates: int) -> Iterator[str]:
    rng = random.Random(1)
    shapes = [template(rng) for _ in range(templates)]
    for index in range(queries):
        shape = shapes[index % templates]
        sql = shape.format(*(rng.getrandbits(20) for _ in range(shape.count("{}"))))
        day = 1 + 28 * index // queries
        yield json.dumps({"time": f"2026-02-{day:02}T12:00:00Z", "sql": sql}) + "\n"


def sqlglot_rate(log: Path) -> float:
    with log.open() as lines:
        queries = [json.loads(line)["sql"] for line in itertools.islice(lines, SQLGLOT_QUERIES)]
    start = time.perf_counter()
    for sql in queries:
        traverse_scope(sqlglot.parse_one(sql, read="spark"))
    return len(queries) / (time.perf_counter() - start)


def compare(lakeplan: str, folder: Path, queries: int, templates: int) -> None:
    log, schema = folder / f"log-{templates}.jsonl", folder / "schema.sql"
    columns = ", ".join(f"c{n} bigint" for n in range(COLUMNS))
    schema.write_text("".join(f"CREATE TABLE t{n} (day date, {columns});\n" for n in range(TABLES)))
    if not log.exists():
        with log.open("w") as file:
            file.writelines(records(queries, templates))
    start = time.perf_counter()
    command = [lakeplan, "analyze", "--json", "--log", str(log), "--stats", str(schema)]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    seconds = time.perf_counter() - start
    analysis, theirs = json.loads(output), sqlglot_rate(log)
    assert analysis["queries"]["understood"] == queries and analysis["templates"] == templates
    print(
        f"{queries} queries, {templates} templates, {log.stat().st_size >> 20} MB:"
        f" {seconds:.2f} s, {queries / seconds:.0f} a second against sqlglot's {theirs:.0f},"
        f" {queries / seconds / theirs:.1f} times;"
        f" peak {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MB"
    )


def main() -> None:
    assert not str(sqlglot.parser.__file__).endswith(".py"), "install sqlglot[c]"
    print(f"sqlglot {version('sqlglot')}, compiled")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[2] if len(sys.argv) > 2 else scratch)
        compare(sys.argv[1], folder, 1_000_000, 300)
        compare(sys.argv[1], folder, 50_000, 50_000)


if __name__ == "__main__":
    main()
