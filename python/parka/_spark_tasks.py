"""What Spark's executors run: the tasks of include/parka/distributed.h, on Arrow batches.

These objects are pickled, so they hold no C values. The driver has given any warning about the
table and the options, so tasks don't repeat them.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from parka import _abi
from parka._abi import String, TaskKind, library
from parka._arguments import Options, as_option_list, as_options
from parka._engine import Query
from parka._operation import Exported, Operation
from parka._results import Rows
from parka.errors import ParkaWarning

# The columns of shuffle blocks, in Spark's DDL: see src/connectors/distributed/shuffle_blocks.h.
BLOCK_COLUMNS = "target string, shard int, piece long, size long, offset int, bytes binary"


@dataclass(frozen=True)
class WriteTasks:
    """Those of one step. Spark calls a method with its `kind` bound, once for each partition."""

    table: str
    options: dict[str, Any]
    plan: str

    def blocks(self, kind: TaskKind, batches: Iterator[Any]) -> Iterator[Any]:
        """Runs a stage, shard or route task."""
        rows = _reader_of(batches)
        if rows is None:
            return iter(())
        operation = Operation()
        self._run(operation, kind, rows=Exported.stream(rows))
        return _batches_of(operation)

    def result(self, kind: TaskKind, batches: Iterator[Any]) -> Iterator[Any]:
        """Runs a change, load or index task."""
        import pyarrow

        rows = _reader_of(batches)
        if rows is not None:
            result = self._run(Operation(), kind, rows=Exported.stream(rows))
            yield pyarrow.record_batch({"result": [result]})

    def entries(self, batches: Iterator[Any]) -> Iterator[Any]:
        """Runs the entry tasks in the column "task"."""
        for task in _tasks_in(batches):
            operation = Operation()
            self._run(operation, TaskKind.ENTRY, task=task)
            yield from _batches_of(operation)

    def rewrite(self, task: str) -> str:
        return self._run(Operation(), TaskKind.REWRITE, task=task)

    def _run(
        self,
        operation: Operation,
        kind: TaskKind,
        rows: Exported | None = None,
        task: str | None = None,
    ) -> str:
        request = _abi.WriteTaskRequest(
            table=String.of(self.table),
            options=as_option_list(_with_task_threads(self.options)),
            kind=kind,
            plan=String.of(self.plan),
            index=_task_context().partitionId(),
            task=String.of(task),
        )
        result = _abi.WriteTaskResult()
        _check_quietly(operation, library.parka_write_task(operation.handle, request, rows, result))
        return str(result.result.text())


@dataclass(frozen=True)
class ReadTasks:
    """Those of one read."""

    query: Query
    plan: str
    schema: Any  # pyarrow's, with the types that Spark expects.

    def rows(self, batches: Iterator[Any]) -> Iterator[Any]:
        """Runs the tasks in the column "task"."""
        import pyarrow

        for task in _tasks_in(batches):
            for rows in _batches_of(self._open(task)):
                columns = [rows[column.name].cast(column.type) for column in self.schema]
                yield pyarrow.record_batch(columns, schema=self.schema)

    def _open(self, task: str) -> Operation:
        request = replace(self.query, options=_with_task_threads(self.query.options)).request()
        share = _abi.ReadTaskRequest(plan=String.of(self.plan), task=String.of(task))
        operation = Operation()
        _check_quietly(operation, library.parka_read_task(operation.handle, request, share, None))
        return operation


def _tasks_in(batches: Iterator[Any]) -> Iterator[str]:
    return (text.as_py() for batch in batches for text in batch["task"])


def _task_context() -> Any:
    from pyspark import TaskContext

    return TaskContext.get()


def _with_task_threads(options: Options) -> dict[str, Any]:
    return {"parka.threads": _task_context().cpus(), **as_options(options)}


def _check_quietly(operation: Operation, status: int) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ParkaWarning)
        operation.check(status)


def _reader_of(batches: Iterator[Any]) -> Any:
    """None if there is no batch."""
    import pyarrow

    first = next(batches, None)
    if first is None:
        return None
    return pyarrow.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches))


def _batches_of(operation: Operation) -> Iterator[Any]:
    with operation.being_read():
        yield from Rows(operation).to_reader()
