"""A small table for the tests of write options, and a stand-in for Spark's part in a write."""

import sys
from types import SimpleNamespace

import pyarrow as pa
import pytest
from keyed_table import option_flags

from parka import _driver
from parka._abi import StepKind, TaskKind
from parka._engine import write_request
from parka._spark_tasks import WriteTasks

WRITE = "hoodie.datasource.write."
OPERATION = WRITE + "operation"
POLICY = "hoodie.datasource.insert.dup.policy"
SCHEMA = pa.schema([("id", pa.int64()), ("ts", pa.int64()), ("v", pa.string()), ("p", pa.string())])
FIRST = [(1, 5, "a", "x"), (2, 5, "a", "x"), (3, 5, "a", "y")]
# Each table type and each version, without every pair.
every_layout = pytest.mark.parametrize(
    "layout",
    [("cow", 6), ("mor", 6), pytest.param(("mor", 8), marks=pytest.mark.long), ("mor", 9)],
    ids="{0[0]}{0[1]}".format,
)


def as_dicts(rows):
    return [dict(zip(SCHEMA.names, row, strict=True)) for row in rows]


def as_arrow(rows):
    return pa.Table.from_pylist(as_dicts(rows), SCHEMA)


def as_tuples(rows):
    return sorted((tuple(row[name] for name in SCHEMA.names) for row in rows), key=repr)


class SmallTable:
    """`id` is the key, `ts` the ordering field and `p` the partition."""

    def __init__(self, parka, layout=("cow", 6), options=None, rows=FIRST):
        self.parka, self.path = parka, parka.folder / "t"
        self.definition = {
            "primaryKey": "id",
            "orderingFields": "ts",
            "hoodie.table.partition.fields": "p",
            "type": layout[0],
            "hoodie.write.table.version": layout[1],
        }
        if rows:
            self.write(rows, options)

    def run(self, rows, options, status):
        options = ({} if self.path.exists() else self.definition) | (options or {})
        source = self.parka.parquet(as_arrow(rows))
        return self.parka.run("write", self.path, source, *option_flags(options), status=status)

    def write(self, rows, options=None):
        return self.run(rows, options, 0).stderr

    def fails(self, rows, options=None):
        """Returns the message, having seen that no file or instant is left of the write."""
        before = self.files()
        message = self.run(rows, options, 1).stderr
        assert self.files() == before
        return message

    def sql(self, script, options=None, status=0):
        attach = f"CREATE TABLE IF NOT EXISTS t USING hudi LOCATION '{self.path}';"
        flags = option_flags(options or {})
        return self.parka.run("sql", "-c", attach + script, *flags, status=status).stderr

    def files(self):
        if not self.path.exists():
            return None
        patterns = ("*.parquet", "*.log.*", "*commit", "*.requested", "*inflight")
        return {path for pattern in patterns for path in self.path.rglob(pattern)}

    def rows(self):
        return as_tuples(self.parka.rows(self.path))

    def instants(self):
        return self.parka.report("timeline", self.path)

    def write_as_spark(self, monkeypatch, rows, options):
        """Through the distributed driver, with one task for each step."""
        context = SimpleNamespace(cpus=lambda: 1, partitionId=lambda: 0)
        spark = SimpleNamespace(TaskContext=SimpleNamespace(get=lambda: context))
        monkeypatch.setitem(sys.modules, "pyspark", spark)
        data, staged = as_arrow(rows).to_batches(), []

        def run_step(step):
            tasks = WriteTasks(str(self.path), {}, step.plan)
            if step.kind == StepKind.STAGE:
                staged.extend(tasks.blocks(TaskKind.STAGE, iter(data)))
                return [text for batch in staged for text in (batch["target"][0].as_py(), "1")]
            if step.kind == StepKind.LOAD:
                results = tasks.result(TaskKind.LOAD, iter(data))
            else:
                routed = list(tasks.blocks(TaskKind.ROUTE, iter(staged)))
                results = tasks.result(TaskKind.CHANGE, iter(routed))
            return [batch["result"][0].as_py() for batch in results]

        return _driver.write(
            write_request(str(self.path), options, "append"), SCHEMA, _driver.Cluster(run_step)
        )
