"""Runs the trips workload on Parka and its peers, checks their rows, and prints the figures."""

import argparse
import math
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from bench.engines import Engine, JavaHudi, Measurement, Parka, PythonPeer, run_peer

TIMED_QUERY = "SELECT count(*) AS trips, sum(fare) AS fares FROM trips"
CHECK_QUERY = """SELECT count(*) AS a, sum(ts % 1000003) AS b, sum(passengers) AS c,
    sum(round(fare * 100)) AS d, sum(round((begin_lat + end_lon) * 1000000)) AS e,
    sum(ascii(uuid) * length(status) + length(rider) * length(driver)) AS f,
    sum(ascii(substring(city, 6, 1)) * passengers) AS g FROM trips"""


@dataclass(frozen=True)
class Step:
    title: str
    table_type: str
    changes: str = ""  # Upserted into a copy of the loaded table.
    query_title: str = ""  # If the timed query follows.


STEPS = (
    Step("Load", "cow", query_title="`count(*), sum(fare)`, copy-on-write"),
    Step("Copy-on-write upsert, 1% spread", "cow", "upsert_spread"),
    Step("The same, every column changed", "cow", "upsert_all_columns"),
    Step("Merge-on-read upsert, 1% spread", "mor", "upsert_spread", "The query, with those logs"),
    Step("Merge-on-read upsert, 1,000 rows", "mor", "upsert_small"),
)

Results = dict[str, dict[str, Measurement]]  # By step, then by engine.


@cache
def model_row(data: Path, changes: str, sql: str) -> Any:
    source = data / f"{changes}.parquet" if changes else ""
    return run_peer("model_query", data / "base.parquet", source, sql).row


def check(engine: Engine, step: Step, row: Any, expected: Any) -> None:
    if not all(math.isclose(a, b, rel_tol=1e-11) for a, b in zip(row, expected, strict=True)):
        sys.exit(f"{engine.name} has the wrong rows after '{step.title}': {row}, not {expected}")


def repeat(runs: int, run: Callable[[], Measurement]) -> Measurement:
    """The median time, and the highest peak."""
    taken = [run() for _ in range(runs)]
    seconds = statistics.median(one.seconds for one in taken)
    return Measurement(seconds, max(one.peak_bytes for one in taken), taken[-1].row)


def write_once(engine: Engine, step: Step, data: Path, loaded: Path, table: Path) -> Measurement:
    shutil.rmtree(table, ignore_errors=True)
    if step.changes:
        shutil.copytree(loaded, table)
    os.sync()  # So that no engine pays for the writes of the one before.
    if step.changes:
        return engine.upsert(table, step.table_type, data / f"{step.changes}.parquet")
    table.parent.mkdir(parents=True, exist_ok=True)
    return engine.load(table, step.table_type, data / "base.parquet")


def measure(engine: Engine, runs: int, data: Path, results: Results) -> None:
    tables = data / "tables"
    for number, step in enumerate(STEPS):
        if step.changes and not engine.can_upsert:
            continue
        print(f"{engine.name}: {step.title}", file=sys.stderr, flush=True)
        loaded = tables / (step.table_type if engine.has_table_types else "any") / "trips"
        if step.changes and not loaded.exists():
            write_once(engine, Step("", step.table_type), data, loaded, loaded)
        table = tables / str(number) / "trips" if step.changes else loaded
        timed = {step.title: repeat(runs, partial(write_once, engine, step, data, loaded, table))}
        expected = model_row(data, step.changes, CHECK_QUERY)
        check(engine, step, engine.query(table, CHECK_QUERY).row, expected)
        if step.query_title:
            answer = timed[step.query_title] = repeat(
                runs, partial(engine.query, table, TIMED_QUERY)
            )
            check(engine, step, answer.row, model_row(data, step.changes, TIMED_QUERY))
        for title, measurement in timed.items():
            results.setdefault(title, {})[engine.name] = measurement
        if step.changes:
            shutil.rmtree(table)
    shutil.rmtree(tables)


def report(results: Results) -> str:
    names = list(results["Load"])

    def table(heading: str, cell: Callable[[Measurement, Measurement], str]) -> str:
        lines = [f"| {heading} | {' | '.join(names)} |", "|---" * (len(names) + 1) + "|"]
        for title, row in results.items():
            cells = (cell(row[name], row["Parka"]) if name in row else "" for name in names)
            lines.append(f"| {title} | {' | '.join(cells)} |")
        return "\n".join(lines)

    def time_cell(one: Measurement, parka: Measurement) -> str:
        ratio = "" if one is parka else f" ({one.seconds / parka.seconds:.1f}×)"
        return f"{one.seconds:.2f} s{ratio}"

    times = table("Time, and times Parka's", time_cell)
    return f"{times}\n\n{table('Peak memory', lambda one, _: f'{one.peak_bytes >> 20} MiB')}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3, help="of each step; the median counts")
    parser.add_argument("--java-runs", type=int, default=1, help="0 leaves Java Hudi out")
    arguments = parser.parse_args()
    results: Results = {}
    with tempfile.TemporaryDirectory(prefix="parka-bench-") as folder:
        data = Path(folder)
        run_peer("generate", data, str(arguments.rows))
        engines: list[Engine] = [
            Parka(),
            PythonPeer("Plain Parquet", "parquet", can_upsert=False),
            PythonPeer("delta-rs", "delta", can_upsert=True),
        ]
        for engine in engines:
            measure(engine, arguments.runs, data, results)
        if arguments.java_runs > 0:
            java = JavaHudi(data / "spark", data / "upsert_spread.parquet")
            measure(java, arguments.java_runs, data, results)
            java.spark.stop()
    print(f"{arguments.rows:,} rows, {len(os.sched_getaffinity(0))} cores\n\n{report(results)}")


if __name__ == "__main__":
    main()
