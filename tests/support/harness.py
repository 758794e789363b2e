"""Runs the parka program as a user does."""

import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from stores import write_hadoop_settings

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PARKA_BUILD", "build/release")
PROGRAM = BUILD / "bin" / "parka"
# The time zone of the JVM and of Parka's processes alike, as on one machine.
ZONE = os.environ.get("PARKA_ZONE", "UTC")
SHARED = Path(os.environ.get("PARKA_SHARED", ROOT.parent / "shared"))
META = [
    f"_hoodie_{name}"
    for name in ("commit_time", "commit_seqno", "record_key", "partition_path", "file_name")
]
VERSION_9 = "-ohoodie.write.table.version=9"
# Memory is overwritten as it is freed, so that a stale pointer gives wrong rows every time.
POISONED_MEMORY = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "GLIBC_TUNABLES": "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0",
}


def json_lines(text):
    return [json.loads(line, parse_float=Decimal) for line in text.split("\n") if line]


def json_tuples(text):
    """Keeps the columns whose names repeat."""
    rows = []
    for line in filter(None, text.split("\n")):
        objects = []  # The outermost comes last.

        def keep(pairs, objects=objects):
            objects.append(pairs)
            return dict(pairs)

        json.loads(line, parse_float=Decimal, object_pairs_hook=keep)
        rows.append(tuple(value for _, value in objects[-1]))
    return rows


def unordered(rows):
    """Rows in a form that compares exactly, NaN and -0.0 included, in any order."""
    return sorted(repr(sorted(row.items())) for row in rows)


def data_files(table, pattern):
    return [path for path in Path(table).rglob(pattern) if ".hoodie" not in path.parts]


def timeline_folder(table):
    """Table version 6 keeps its instants in .hoodie itself."""
    folder = Path(table) / ".hoodie" / "timeline"
    return folder if folder.is_dir() else folder.parent


def bytes_read(stats):
    """From what --stats prints."""
    return int(stats.split(" bytes read")[0].split()[-1])


def peak_megabytes(parka, *arguments):
    if BUILD.name in ("asan", "tsan"):
        pytest.skip("a sanitizer's own memory would be counted")
    # A process inherits its parent's peak, so a small one stands between.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    command = [sys.executable, "-c", script, PROGRAM, *arguments]
    return int(subprocess.check_output(command, cwd=parka.folder))


class Summary:
    def __init__(self, text):
        self.text = text
        self.instant = re.search(r"Committed (\d+)", text)[1]
        found = re.findall(r"(\d+) (inserted|updated|deleted|stale|replaced|already absent)", text)
        self.counts = {name: int(count) for count, name in found if count != "0"}


class Parka:
    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()
        self.variables = {}

    def configure(self, hadoop_settings):
        folder = self.folder / f"hadoop-{next(self.numbers)}"
        self.variables["HADOOP_CONF_DIR"] = write_hadoop_settings(folder, hadoop_settings)

    def start(self, *arguments):
        command = [PROGRAM, *map(str, arguments)]
        pipes = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        variables = os.environ | POISONED_MEMORY | self.variables
        return subprocess.Popen(
            command, cwd=self.folder, env=variables, text=True, errors="replace", **pipes
        )

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        output, errors = process.communicate(timeout=300)
        assert process.returncode == status, errors
        return subprocess.CompletedProcess(arguments, status, output, errors)

    def fails(self, *arguments, status=1):
        """Returns the message."""
        return self.run(*arguments, status=status).stderr

    def file(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def parquet(self, rows, schema=None):
        name = f"input-{next(self.numbers)}.parquet"
        table = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows, schema)
        pq.write_table(table, self.folder / name)
        return name

    def write(self, table, rows, *flags, schema=None):
        """`rows` is a file's name, an Arrow table or a list of dicts."""
        source = rows if isinstance(rows, str) else self.parquet(rows, schema)
        return Summary(self.run("write", table, source, *flags).stderr)

    def interrupt(self, signal, table, source):
        """Signals a write once it has begun some of its many partitions. Returns its status."""
        writer = self.start("write", table, source)
        while len(list(table.iterdir())) < 10 and writer.poll() is None:
            time.sleep(0.002)
        writer.send_signal(signal)
        return writer.wait(60)

    def arrow(self, table, *flags):
        output = self.folder / f"output-{next(self.numbers)}.parquet"
        self.run("read", table, "--output", output, *flags)
        return pq.read_table(output)

    def rows(self, table, *flags):
        return self.arrow(table, *flags).to_pylist()

    def report(self, command, table, *flags):
        return json.loads(self.run(command, table, "--format", "json", *flags).stdout)

    def sql(self, script, *flags):
        """The rows of all its queries, as tuples."""
        output = self.run("sql", "--format", "jsonl", "-c", script, *flags).stdout
        return json_tuples(output)

    def sql_fails(self, script, *flags):
        return self.fails("sql", "-c", script, *flags)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.05)


@contextlib.contextmanager
def running(process):
    """Ends a process that follows with SIGTERM, which it must take well."""
    try:
        yield process
        process.terminate()
        process.errors = process.communicate(timeout=60)[1]
        assert process.returncode == 0, process.errors
    finally:
        process.kill()
