"""The engines that the benchmark compares, behind one interface."""

import json
import os
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.workloads import TRIPS, Workload
from tools.java_hudi import start_spark, write_hudi
from tools.toolchain import PARTS

PARKA = Path(__file__).resolve().parent.parent / "build" / "release" / "bin" / "parka"


@dataclass
class Measurement:
    seconds: float
    peak_bytes: int
    row: Any = None


class Engine(ABC):
    name: str
    workload: Workload
    is_hudi = True  # So it has two table types, and compacts.
    can_upsert = True
    has_queries = True  # If not, its rows are checked by another engine's reader.

    @abstractmethod
    def load(self, table: Path, table_type: str, source: Path) -> Measurement: ...

    @abstractmethod
    def upsert(self, table: Path, table_type: str, source: Path) -> Measurement: ...

    @abstractmethod
    def query(self, table: Path, sql: str) -> Measurement:
        """`sql` reads from `trips`, and gives one row."""

    def compact(self, table: Path) -> Measurement:
        raise TypeError(f"{self.name} has no logs")


def run_process(*command: str | Path) -> Measurement:
    """Times a whole process. The row is its standard output, as JSON."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stdout and process.stderr
    output, errors = process.stdout.read(), process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{command} failed:\n{errors}")
    return Measurement(seconds, usage.ru_maxrss * 1024, json.loads(output or "null"))


def run_peer(function: str, *arguments: str | Path) -> Measurement:
    """Leaves out the time that Python takes to start."""
    process = run_process(sys.executable, "-m", "bench.peers", function, *arguments)
    return Measurement(process.row[0], process.peak_bytes, process.row[1])


@dataclass
class Parka(Engine):
    workload: Workload = TRIPS
    flags: tuple[str, ...] = ()
    program: Path = PARKA
    name: str = "Parka"

    def load(self, table: Path, table_type: str, source: Path) -> Measurement:
        definition = (
            f"--key={self.workload.key}",
            f"--ordering={self.workload.ordering}",
            f"--partition-by={self.workload.partition}",
            f"--type={table_type}",
        )
        return run_process(self.program, "write", table, source, *definition, *self.flags)

    def upsert(self, table: Path, table_type: str, source: Path) -> Measurement:
        return run_process(self.program, "write", table, source, *self.flags)

    def compact(self, table: Path) -> Measurement:
        return run_process(self.program, "compact", table, *self.flags)

    def query(self, table: Path, sql: str) -> Measurement:
        path = str(table).replace("'", "''")
        text = f"WITH trips AS (FROM hudi_scan('{path}')) {sql}"
        result = run_process(
            self.program, "sql", "--dialect=duckdb", "--format=jsonl", "-c", text, *self.flags
        )
        return Measurement(result.seconds, result.peak_bytes, list(result.row.values()))


def query_in_spark(spark: Any, table: Path, sql: str) -> list[Any]:
    spark.read.format("hudi").load(str(table)).createOrReplaceTempView("trips")
    return list(spark.sql(sql).first())


@dataclass
class ParkaReadByJava(Parka):
    """For checking, not timing."""

    name: str = "Parka, read by Java Hudi"
    spark: Any = None
    has_queries = False

    def query(self, table: Path, sql: str) -> Measurement:
        return Measurement(0, 0, query_in_spark(self.spark, table, sql))


@dataclass
class PythonPeer(Engine):
    workload: Workload
    name: str
    module: str  # Of bench.peers.
    can_upsert: bool = True
    is_hudi = False

    def load(self, table: Path, table_type: str, source: Path) -> Measurement:
        return run_peer(f"{self.module}.load", table, source, self.workload.partition)

    def upsert(self, table: Path, table_type: str, source: Path) -> Measurement:
        fields = (self.workload.key, self.workload.ordering, self.workload.partition)
        return run_peer(f"{self.module}.upsert", table, source, *fields)

    def query(self, table: Path, sql: str) -> Measurement:
        return run_peer(f"{self.module}.query", table, sql)


@dataclass
class HudiRs(Engine):
    workload: Workload
    name = "hudi-rs"
    has_queries = False
    program = PARTS["hudi-rs"].folder / "bin" / "hudi-rs-peer"

    def load(self, table: Path, table_type: str, source: Path) -> Measurement:
        fields = (self.workload.key, self.workload.ordering, self.workload.partition)
        return run_process(self.program, table_type, table, source, *fields)

    def upsert(self, table: Path, table_type: str, source: Path) -> Measurement:
        return run_process(self.program, "upsert", table, source)

    def compact(self, table: Path) -> Measurement:
        return run_process(self.program, "compact", table)

    def query(self, table: Path, sql: str) -> Measurement:
        return Parka().query(table, sql)


def hudi_options(table_type: str, operation: str, workload: Workload = TRIPS) -> dict[str, str]:
    return {
        "hoodie.datasource.write.operation": operation,
        "hoodie.datasource.write.table.type": (
            "MERGE_ON_READ" if table_type == "mor" else "COPY_ON_WRITE"
        ),
        "hoodie.datasource.write.recordkey.field": workload.key,
        "hoodie.datasource.write.partitionpath.field": workload.partition,
        "hoodie.table.ordering.fields": workload.ordering,
        "hoodie.parquet.compression.codec": "snappy",
    }


class JavaHudi(Engine):
    """Hudi's defaults but for Snappy, in one Spark that has already run each kind of step."""

    name = "Java Hudi"

    def __init__(self, workload: Workload, scratch: Path, warm_up_rows: Path) -> None:
        self.workload = workload
        self.spark = start_spark(scratch, "14g", len(os.sched_getaffinity(0)), 200)
        self.status = Path(f"/proc/{self.spark._jvm.ProcessHandle.current().pid()}/status")
        for table_type in ("cow", "mor"):
            table = scratch / f"warm_{table_type}" / "trips"
            self.load(table, table_type, warm_up_rows)
            self.upsert(table, table_type, warm_up_rows)
            self.query(table, workload.timed_query)
        self.compact(table)

    def load(self, table: Path, table_type: str, source: Path) -> Measurement:
        return self.write(table, table_type, source, "bulk_insert")

    def upsert(self, table: Path, table_type: str, source: Path) -> Measurement:
        return self.write(table, table_type, source, "upsert")

    def compact(self, table: Path) -> Measurement:
        options = (
            "hoodie.compact.inline.max.delta.commits=1,hoodie.embed.timeline.server=false,"
            "hoodie.parquet.compression.codec=snappy"
        )
        call = f"CALL run_compaction(op => 'run', path => '{table}', options => '{options}')"
        return self.measure(lambda: self.spark.sql(call).count())

    def query(self, table: Path, sql: str) -> Measurement:
        return self.measure(lambda: query_in_spark(self.spark, table, sql))

    def write(self, table: Path, table_type: str, source: Path, operation: str) -> Measurement:
        options = hudi_options(table_type, operation, self.workload)
        return self.measure(
            lambda: write_hudi(self.spark.read.parquet(str(source)), table, options)
        )

    def measure(self, step: Callable[[], Any]) -> Measurement:
        start = time.perf_counter()
        row = step()
        seconds = time.perf_counter() - start
        peak_kibibytes = self.status.read_text().partition("VmHWM:")[2].split()[0]
        return Measurement(seconds, int(peak_kibibytes) * 1024, row)
