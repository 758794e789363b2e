"""Parka against itself: with one thread, little memory or ten times the rows; and its start-up."""

import argparse
import hashlib
import shutil
import sys
import tempfile
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.engines import PARKA, Measurement, Parka, run_peer, run_process
from bench.steps import LOAD, LOG, REWRITE, measure, on_fresh, repeat, report

INDEXES = {
    "record": ("-ohoodie.index.type=RECORD_LEVEL_INDEX",),
    "bucket": ("-ohoodie.index.type=BUCKET",),
}
ROWS_PER_BUCKET = 500_000
CITIES = 10


def measure_indexes(runs: int, data: Path, rows: int) -> dict[str, Measurement]:
    results = {}
    table = data / "indexed" / "trips"
    key = uuid.UUID(hashlib.md5(b"0").hexdigest())  # The first trip's, which the upsert changes.
    buckets = f"-ohoodie.bucket.index.num.buckets={rows // CITIES // ROWS_PER_BUCKET + 1}"
    for name, options in INDEXES.items():
        engine = Parka(flags=(*options, buckets, "-ohoodie.compact.inline=false"))
        load = partial(engine.load, table, "mor", data / "base.parquet")
        results[f"Load, {name} index"] = on_fresh(table, None, load)
        upsert = partial(engine.upsert, table, "mor", data / "upsert_small.parquet")
        results[f"1,000-row upsert, {name} index"] = repeat(runs, upsert)
        sql = f"SELECT count(*), max(ts) FROM trips WHERE uuid = '{key}'"
        found = results[f"Lookup by key, {name} index"] = repeat(
            runs, partial(engine.query, table, sql)
        )
        if (
            found.row
            != run_peer(
                "model.query", data / "base.parquet", data / "upsert_small.parquet", sql
            ).row
        ):
            sys.exit(f"the {name} index gives the wrong row: {found.row}")
    shutil.rmtree(table)
    return results


def measure_small_commands(folder: Path) -> dict[str, Measurement]:
    table, source = folder / "small", folder / "small.jsonl"
    source.write_text('{"id": 1, "n": 2}\n')
    run_process(PARKA, "write", table, source, "--key=id")
    commands = {
        "write": partial(run_process, PARKA, "write", table, source),
        "read": partial(run_process, PARKA, "read", table, "--format=json"),
        "sql": partial(Parka().query, table, "SELECT sum(n) FROM trips"),
    }
    return {name: repeat(9, command) for name, command in commands.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.scaling", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3, help="of each step; the median counts")
    parser.add_argument(
        "--factor", type=int, default=10, help="for the larger table; 0 leaves it out"
    )
    arguments = parser.parse_args()
    runs, rows = arguments.runs, arguments.rows
    with tempfile.TemporaryDirectory(prefix="parka-bench-") as folder:
        data = Path(folder)
        for name, one in measure_small_commands(data).items():
            print(f"`parka {name}` on a table of one row: {one.seconds * 1000:.0f} ms")
        run_peer("model.generate", data, str(rows))
        results = {"two threads": measure(Parka(flags=("--threads=2",)), runs, data)}
        results["one thread"] = measure(Parka(flags=("--threads=1",)), runs, data)
        results["256 MB"] = measure(Parka(flags=("--memory-limit=256MB",)), runs, data)
        results["two threads"] |= measure_indexes(runs, data, rows)
        if arguments.factor > 0:
            rows *= arguments.factor
            larger = data / "larger"
            larger.mkdir()
            run_peer("model.generate", larger, str(rows))
            steps = measure(Parka(), 1, larger, (LOAD, REWRITE, replace(LOG, compaction_title="")))
            results[f"{rows:,} rows"] = steps | measure_indexes(runs, larger, rows)
    print(f"\n{report(results)}")


if __name__ == "__main__":
    main()
