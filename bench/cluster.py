"""The trips on one Spark cluster, with Parka and with Java Hudi; and what a driver holds."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench.engines import PARKA, Parka, hudi_options, run_peer
from tools.java_hudi import start_spark, write_hudi

sys.path.append(str(PARKA.parent.parent / "python"))

import parka
from parka._driver import Step

CHECK_QUERY = "SELECT count(*), sum(ts % 1000003) FROM trips"
Writer = Callable[[Any, Path, dict[str, str]], object]


def with_parka(frame: Any, table: Path, options: dict[str, str]) -> object:
    return parka.spark.write(frame, table, options=options)


def load_and_upsert(
    spark: Any, write: Writer, table: Path, base: Path, changes: Path
) -> list[float]:
    seconds = []
    for source, operation in ((base, "bulk_insert"), (changes, "upsert")):
        start = time.perf_counter()
        write(spark.read.parquet(str(source)), table, hudi_options("mor", operation))
        seconds.append(time.perf_counter() - start)
    return seconds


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
        with_parka(rows, table, hudi_options("mor", "upsert"))
    parka.spark.compact(spark, table)
    commit = max(table.glob(".hoodie/*.deltacommit"))
    print(f"A commit's file has {commit.stat().st_size // 200} bytes for each file")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.cluster", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory(prefix="parka-bench-") as folder:
        data = Path(folder)
        run_peer("model.generate", data, str(rows))
        base, changes = data / "base.parquet", data / "upsert_spread.parquet"
        expected = run_peer("model.query", base, changes, CHECK_QUERY).row
        spark = start_spark(data / "spark", "2g", 2, 200, executor_mebibytes=6144)
        results = {}
        writers: dict[str, Writer] = {"Parka": with_parka, "Java Hudi": write_hudi}
        for number, (name, write) in enumerate(writers.items()):
            run = partial(load_and_upsert, spark, write)
            run(data / f"warm{number}", changes, changes)
            results[name] = run(data / f"trips{number}", base, changes)
            if (found := Parka().query(data / f"trips{number}", CHECK_QUERY).row) != expected:
                sys.exit(f"{name} has the wrong rows: {found}, not {expected}")
        print(f"| {rows:,} rows | Parka | Java Hudi |\n|---|---|---|")
        for step, ours, theirs in zip(
            ("Load", "Upsert, 1% spread"), *results.values(), strict=True
        ):
            print(f"| {step} | {ours:.1f} s | {theirs:.1f} s ({theirs / ours:.1f}×) |")
        measure_messages(spark, data / "many")
        spark.stop()


if __name__ == "__main__":
    main()
