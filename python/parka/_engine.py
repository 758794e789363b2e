"""The operations of the C interface on one table, each with Python's values in and out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from parka import _abi
from parka._abi import Description, Service, String, StringList, library
from parka._arguments import (
    Options,
    Time,
    as_file_options,
    as_flag,
    as_option_list,
    as_save_mode,
    as_string,
)
from parka._operation import Exported, Operation, Stop
from parka._results import EraseResult, ExportResult, Rows, ServiceResult, WriteResult


@dataclass(frozen=True)
class Query:
    """The arguments of a read. Unlike the C request, it can be pickled for Spark's executors."""

    table: str
    options: Options = None
    columns: Sequence[str] = ()
    where: str | None = None
    as_of: Time = None
    since: Time = None
    until: Time = None
    meta: bool = False
    changes: bool = False
    read_optimized: bool = False

    def request(self) -> _abi.ReadRequest:
        return _abi.ReadRequest(
            table=String.of(self.table),
            options=as_option_list(self.options),
            columns=StringList.of(self.columns),
            where=as_string("where", self.where),
            as_of=as_string("as_of", self.as_of),
            since=as_string("since", self.since),
            until=as_string("until", self.until),
            with_meta_columns=as_flag("meta", self.meta),
            changes=as_flag("changes", self.changes),
            read_optimized=as_flag("read_optimized", self.read_optimized),
        )


def version() -> str:
    return str(library.parka_version().decode())


def write_request(table: str, options: Options, mode: str) -> _abi.WriteRequest:
    return _abi.WriteRequest(
        table=String.of(table), options=as_option_list(options), mode=as_save_mode(mode)
    )


def write(request: _abi.WriteRequest, data: Any) -> WriteResult:
    """`data` has __arrow_c_stream__."""
    operation, result = Operation(), _abi.WriteResult()
    operation.run(library.parka_write, request, Exported.stream(data), result)
    return WriteResult._of(result)


def write_files(request: _abi.WriteRequest, paths: Sequence[str], options: Options) -> WriteResult:
    files = _abi.Files(paths=StringList.of(paths), options=as_file_options(options))
    operation, result = Operation(), _abi.WriteResult()
    operation.run(library.parka_write_files, request, files, result)
    return WriteResult._of(result)


def read(query: Query) -> Rows:
    operation = Operation()
    operation.check(library.parka_read(operation.handle, query.request(), None))
    return Rows(operation)


def describe(
    table: str, options: Options, description: Description, archived: bool = False
) -> tuple[str, Operation]:
    """The table's full path, and the operation that has the description's rows."""
    request = _abi.DescribeRequest(
        table=String.of(table),
        options=as_option_list(options),
        description=description,
        with_archive=as_flag("archived", archived),
    )
    operation, result = Operation(), _abi.ReadResult()
    operation.run(library.parka_describe, request, result)
    return result.path.text(), operation


def service_request(
    table: str,
    options: Options,
    service: Service,
    *,
    dry_run: bool = False,
    instant: str | None = None,
    comment: str = "",
    names: Sequence[str] = (),
    columns: Sequence[str] = (),
    version: int | str | None = None,
    schedule: bool = False,
) -> _abi.ServiceRequest:
    return _abi.ServiceRequest(
        table=String.of(table),
        options=as_option_list(options),
        service=service,
        dry_run=as_flag("dry_run", dry_run),
        instant=as_string("instant", instant),
        comment=as_string("comment", comment),
        names=StringList.of(names),
        columns=StringList.of(columns),
        version=as_string("version", version),
        only_schedule=as_flag("schedule", schedule),
    )


def run_service(request: _abi.ServiceRequest) -> ServiceResult:
    operation, result = Operation(), _abi.ServiceResult()
    operation.run(library.parka_run_service, request, result)
    return ServiceResult._of(result)


def erase(request: _abi.EraseRequest) -> EraseResult:
    operation, result = Operation(), _abi.EraseResult()
    operation.run(library.parka_erase, request, result)
    return EraseResult(
        result.summary.text(),
        result.deleted,
        result.keys,
        result.rewritten.texts(),
        result.unreachable.texts(),
        result.sync_is_behind,
    )


def export(query: Query, request: _abi.ExportRequest) -> ExportResult:
    operation, result = Operation(), _abi.ExportResult()
    operation.run(library.parka_export, query.request(), request, result)
    return ExportResult(result.rows, result.files, result.ddl.text())


def maintain(request: _abi.MaintainRequest, stop: Stop | None) -> ServiceResult:
    operation, result = Operation(), _abi.ServiceResult()
    operation.run_job(stop, library.parka_maintain, request, result)
    return ServiceResult._of(result)
