"""Made-up lakes, each with the templates of its log."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake

ROWS = 4_000_000
RUNS = 150
FIRST_DAY = np.datetime64("2024-01-01")
random = np.random.default_rng(1)

Lake = tuple[dict[str, Any], list[Callable[[], str]]]


def zipf(values: int, size: int | None = None) -> Any:
    """From 1 up to `values`, the nth being n times rarer than the first."""
    return np.int64(values ** random.random(size))


def days(column: str, first: int, length: int) -> str:
    return f"{column} BETWEEN DATE '{FIRST_DAY + first}' AND DATE '{FIRST_DAY + first + length}'"


def skewed() -> Lake:
    ordered = (900 * np.sqrt(random.random(ROWS))).astype(np.int64)
    customer = zipf(300_000, ROWS)
    columns = {
        "ordered": FIRST_DAY + ordered,
        "shipped": FIRST_DAY + ordered + random.exponential(4, ROWS).astype(np.int64),
        "customer": customer,
        "region": pa.array([f"region {n:02}" for n in range(40)]).take(customer % 40),
        "amount": random.lognormal(4, 1, ROWS).round(2),
        "token": random.integers(0, 2**40, ROWS),
    }
    return {"orders": columns}, [
        lambda: f"SELECT sum(amount) FROM orders WHERE {days('ordered', 880 - zipf(880), 20)}",
        lambda: f"SELECT customer, token FROM orders WHERE {days('shipped', 900 - zipf(900), 2)}",
        lambda: f"SELECT * FROM orders WHERE customer = {zipf(300_000)}",
        lambda: f"SELECT token FROM orders WHERE amount > {random.integers(500, 2000)}",
    ]


def growing() -> Lake:
    arrived = (730 * np.sqrt(np.arange(ROWS) / ROWS)).astype(np.int64)
    late = np.where(random.random(ROWS) < 0.005, random.integers(0, 30, ROWS), 0)
    columns = {
        "id": np.arange(ROWS),
        "happened": FIRST_DAY + arrived - late,
        "device": random.integers(0, 20_000, ROWS),
        "reading": random.normal(20, 5, ROWS).round(3),
    }

    def recent() -> str:
        return days("happened", int(random.integers(630, 700)), 30)

    return {"readings": columns}, [
        lambda: f"SELECT avg(reading) FROM readings WHERE device = {zipf(20_000)} AND {recent()}",
        lambda: f"SELECT * FROM readings WHERE device = {random.integers(20_000)}",
        lambda: f"SELECT * FROM readings WHERE id = {ROWS - zipf(ROWS)}",
    ]


def star() -> Lake:
    sales = {
        "day_key": random.integers(0, 1000, ROWS),
        "item_key": zipf(20_000, ROWS),
        "price": random.integers(100, 100_000, ROWS),
        "ticket": np.arange(ROWS),
    }
    dates = {"day_id": np.arange(1000), "month": np.arange(1000) // 30}
    items = {"item_id": np.arange(20_000), "brand": np.arange(20_000) // 100}
    total = "SELECT sum(price) FROM sales JOIN"
    return {"sales": sales, "dates": dates, "items": items}, [
        lambda: f"{total} dates ON day_key = day_id WHERE month = {random.integers(33)}",
        lambda: f"{total} items ON item_key = item_id WHERE brand = {random.integers(200)}",
    ]


def log_of(make: Callable[[], Lake], folder: Path) -> Path:
    """Writes `lake` and a log into the folder, unless they are there."""
    log = folder / "log.jsonl"
    if not log.exists():
        tables, templates = make()
        for name, columns in tables.items():
            write_deltalake(folder / "lake" / name, pa.table(columns), target_file_size=4 << 20)
        lines = [json.dumps({"sql": template()}) for _ in range(RUNS) for template in templates]
        log.write_text("\n".join(lines))
    return log
