"""What calls give back: a write's counts, a table service's report, and streams of rows."""

from __future__ import annotations

import html
from dataclasses import dataclass, field
from typing import Any

from parka import _abi
from parka._abi import library
from parka._operation import Operation
from parka.errors import ParkaError

_SHOWN_ROWS = 10
_SHOWN_CHARACTERS = 40


@dataclass(frozen=True)
class WriteResult:
    """Counts each row of the input once. `instant` is None if nothing was to be written."""

    instant: str | None
    inserted: int
    updated: int
    deleted: int
    stale: int
    """Lost to a greater ordering value."""
    superseded: int
    """Replaced by a later row of the input."""
    absent: int
    """Deletes of keys that weren't there."""
    summary: str = field(repr=False)
    completed: str | None = None
    """The commit's time for `since` and `until`, as `instant` is for `as_of`."""
    duplicates: int = 0
    """Left out of an insert by the policy drop, since their keys were stored."""
    sync_is_behind: bool = False
    """The commit stands, but its catalog sync failed. The next write or sync catches up."""

    @classmethod
    def _of(cls, result: _abi.WriteResult) -> WriteResult:
        return cls(
            instant=result.instant.text() or None,
            completed=result.completed.text() or None,
            summary=result.summary.text(),
            inserted=result.inserted,
            updated=result.updated,
            deleted=result.deleted,
            stale=result.stale,
            superseded=result.superseded,
            absent=result.absent,
            duplicates=result.duplicates,
            sync_is_behind=result.sync_is_behind,
        )

    @staticmethod
    def _last_of(operation: Operation, sync_is_behind: bool = False) -> WriteResult:
        result = _abi.WriteResult()
        operation.check(library.parka_operation_last_write(operation.handle, result))
        result.sync_is_behind = result.sync_is_behind or sync_is_behind
        return WriteResult._of(result)

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class IngestResult(WriteResult):
    """The counts of all the job's commits, and the times of its last."""

    commits: int = 0
    bad_records: int = 0


@dataclass(frozen=True)
class ExportResult:
    rows: int
    files: int
    ddl: str = field(repr=False)
    """The statement that declares the files, if one was asked for."""


@dataclass(frozen=True)
class EraseResult:
    """What an erase did, or in a dry run would do."""

    summary: str = field(repr=False)
    deleted: int
    """Current rows."""
    keys: int
    """Those that have lost some or all of their history."""
    rewritten: list[str] = field(repr=False)
    """Paths within the table."""
    unreachable: list[str]
    """The places that may still have copies."""
    sync_is_behind: bool = False

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class ServiceResult:
    """What a service did, or in a dry run would do."""

    summary: str
    instants: list[str]
    removed: list[str] = field(repr=False)
    """Paths within the table."""
    sync_is_behind: bool = False

    @classmethod
    def _of(cls, result: _abi.ServiceResult) -> ServiceResult:
        return cls(
            result.summary.text(),
            result.instants.texts(),
            result.removed.texts(),
            result.sync_is_behind,
        )

    def __str__(self) -> str:
        return self.summary


class Rows:
    """An Arrow stream: hand it to pyarrow.table, polars.DataFrame, DuckDB or parka.write.

    Rows come as they are pulled. Those of parka.sql can be read once. Any others can be read
    again, and are the same each time.
    """

    def __init__(
        self, operation: Operation, summary: str = "", sync_is_behind: bool = False
    ) -> None:
        self.sync_is_behind = sync_is_behind
        """A script's commits stand, but their catalog sync failed."""
        self._operation = operation
        self._summary = summary

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._operation.stream()

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._operation.preview(0)[0]

    @property
    def summary(self) -> str:
        """What the statements of a script have said that they did."""
        return self._summary

    @property
    def last_write(self) -> WriteResult:
        """The result of a script's last INSERT, UPDATE, DELETE or MERGE."""
        return WriteResult._last_of(self._operation, self.sync_is_behind)

    def to_reader(self) -> Any:
        """A pyarrow.RecordBatchReader."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self)

    def to_arrow(self) -> Any:
        """All the rows, as a pyarrow.Table."""
        with self._operation.being_read():
            return self.to_reader().read_all()

    def to_pylist(self) -> list[dict[str, Any]]:
        """All the rows, as dicts. It needs pyarrow."""
        return list(self.to_arrow().to_pylist())

    def to_pandas(self) -> Any:
        """All the rows, as a pandas.DataFrame. It needs pyarrow."""
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        """All the rows, as a polars.DataFrame."""
        import polars

        with self._operation.being_read():
            return polars.DataFrame(self)

    def scan_polars(self) -> Any:
        """A read as a polars.LazyFrame, which takes only the columns and files that it needs."""
        from parka._lazy_polars import scan_polars

        return scan_polars(self._operation)

    def to_pyarrow_dataset(self) -> Any:
        """A read as a pyarrow dataset, for DuckDB and pandas to push columns and filters into."""
        from parka._lazy_arrow import TableDataset

        return TableDataset(self._operation)

    def _cells(self) -> tuple[list[list[str]], str]:
        """The names, the types and the first rows, and a remark on the rest."""
        try:
            cells = self._operation.preview(_SHOWN_ROWS + 1)
            remark = f"(the first {_SHOWN_ROWS} rows)" if len(cells) > _SHOWN_ROWS + 2 else ""
        except ParkaError as error:
            cells, remark = self._operation.preview(0), f"({error})"
        shown = [[_shortened(text) for text in row] for row in cells[: _SHOWN_ROWS + 2]]
        return shown, remark

    def __repr__(self) -> str:
        cells, remark = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        return "\n".join([*lines, remark]).strip() or self.summary

    def _repr_html_(self) -> str:
        (names, types, *rows), remark = self._cells()
        head = "".join(
            f"<th>{html.escape(a)}<br><small>{html.escape(b)}</small></th>"
            for a, b in zip(names, types)
        )
        body = "".join(
            f"<tr>{''.join(f'<td>{html.escape(text)}</td>' for text in row)}</tr>" for row in rows
        )
        foot = html.escape(remark or self.summary)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{foot}"


def _shortened(text: str) -> str:
    printable = "".join(
        each if each.isprintable() else repr(each)[1:-1] for each in text[: _SHOWN_CHARACTERS + 1]
    )
    return (
        printable
        if len(printable) <= _SHOWN_CHARACTERS
        else printable[: _SHOWN_CHARACTERS - 1] + "…"
    )
