"""The trips on one Spark cluster, with Parka's jar and with Hudi's; and what a driver holds."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.engines import PARKA, hudi_options, run_peer
from tools.java_hudi import parka_jar, start_spark

sys.path.append(str(PARKA.parent.parent / "python"))

import parka
from parka._driver import Step

MEASURES = ("count(*)", "sum(ts % 1000003)")
QUERY_RUNS = 9
FORMATS = {"Parka": "parka", "Java Hudi": "hudi"}


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Trips:
    def __init__(self, spark: Any, data: Path) -> None:
        self.spark = spark
        self.data = data
        self.base, self.changes = data / "base.parquet", data / "upsert_spread.parquet"
        query = f"SELECT {', '.join(MEASURES)} FROM trips"
        self.expected = tuple(run_peer("model.query", self.base, self.changes, query).row)

    def write(self, source: str, rows: Path, table: str, table_type: str, operation: str) -> float:
        options = hudi_options(table_type, operation) | {"hoodie.table.name": "trips"}
        options["hoodie.embed.timeline.server"] = "false"  # It would listen on every interface.

        def work() -> None:
            writer = self.spark.read.parquet(str(rows)).write.format(source).options(**options)
            writer.mode("append").save(str(self.data / table))

        return seconds_of(work)

    def query(self, source: str, table: str) -> tuple[int, ...]:
        rows = self.spark.read.format(source).load(str(self.data / table))
        return tuple(rows.selectExpr(*MEASURES).first())

    def query_seconds(self, *tables: tuple[str, str]) -> list[float]:
        """The tables take turns, so that each meets the same warmth and noise."""
        runs = [
            [seconds_of(lambda table=table: self.query(*table)) for table in tables]  # type: ignore[misc]
            for _ in range(QUERY_RUNS)
        ]
        return [statistics.median(times) for times in zip(*runs, strict=True)]

    def load_and_upsert(self, source: str) -> list[float]:
        for operation in ("bulk_insert", "upsert"):
            self.write(source, self.changes, f"warm-{source}", "mor", operation)
        load = self.write(source, self.base, source, "mor", "bulk_insert")
        upsert = self.write(source, self.changes, source, "mor", "upsert")
        if (found := self.query("hudi", source)) != self.expected:
            sys.exit(f"{source} has written the wrong rows: {found}, not {self.expected}")
        return [load, upsert]

    def against_plain_parquet(self) -> list[float]:
        self.write("parka", self.base, "cow", "cow", "bulk_insert")
        plain = self.spark.read.parquet(str(self.base)).write.partitionBy("city")
        plain.parquet(str(self.data / "plain"))
        if self.query("parka", "cow") != self.query("parquet", "plain"):
            sys.exit("the copy-on-write table has the wrong rows")
        return self.query_seconds(("parka", "cow"), ("parquet", "plain"))


def measure_messages(spark: Any, table: Path) -> None:
    """The bytes of JSON that pass through the driver, for each file."""
    rows = spark.range(200).selectExpr(
        "md5(string(id)) AS uuid", "id AS ts", "concat('city_', id) AS city"
    )
    run_step = parka.spark._Steps.__call__

    def counted(steps: Any, step: Step) -> list[str]:
        lines = run_step(steps, step)
        sent, returned = (sum(map(len, texts)) // 200 for texts in (step.tasks, lines))
        print(f"| {step.kind.name.lower()} | {len(step.plan)} | {sent} | {returned} |")
        return lines

    print(
        "| Step | Plan, bytes | Sent, for each file | Returned, for each file |\n|---|---|---|---|"
    )
    parka.spark._Steps.__call__ = counted  # type: ignore[method-assign, assignment]
    for _ in range(2):
        parka.spark.write(rows, table, options=hudi_options("mor", "upsert"))
    parka.spark.compact(spark, table)
    commit = max(table.glob(".hoodie/*.deltacommit"))
    print(f"A commit's file has {commit.stat().st_size // 200} bytes for each file")


def print_row(step: str, ours: float, theirs: float) -> None:
    print(f"| {step} | {ours:.2f} s | {theirs:.2f} s ({theirs / ours:.2f}×) |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.cluster", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory(prefix="parka-bench-") as folder:
        data = Path(folder)
        run_peer("model.generate", data, str(rows))
        both_jars = {"spark.jars": str(parka_jar())}
        spark = start_spark(
            data / "spark", "2g", 2, 200, executor_mebibytes=6144, more_settings=both_jars
        )
        trips = Trips(spark, data)
        writes = [trips.load_and_upsert(source) for source in FORMATS.values()]
        print(f"| {rows:,} rows | Parka | Java Hudi |\n|---|---|---|")
        for step, ours, theirs in zip(("Load", "Upsert, 1% spread"), *writes, strict=True):
            print_row(step, ours, theirs)
        if trips.query("parka", "parka") != trips.expected:
            sys.exit("Parka reads the wrong rows")
        print_row(
            "The query, with those logs",
            *trips.query_seconds(*((name, name) for name in FORMATS.values())),
        )
        print_row("The query, copy-on-write, beside plain Parquet", *trips.against_plain_parquet())
        measure_messages(spark, data / "many")
        spark.stop()


if __name__ == "__main__":
    main()
