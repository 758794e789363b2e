"""parka.write and parka.read, and the checks of arguments that parka.spark shares."""

from __future__ import annotations

import contextlib
import datetime
import os
import re
from collections.abc import Sequence
from typing import Any, Union

from parka import _engine
from parka._abi import Description
from parka._arguments import Options, PathLike, Time, as_names, as_options, as_path
from parka._frames import as_stream
from parka._results import Rows, WriteResult
from parka.errors import UsageError

Names = Union[str, Sequence[str], None]

_TIME_WITHOUT_ZONE = re.compile(r"(?P<minute>\d{4}-\d\d-\d\d[ T]\d\d:\d\d)[\d:.]*")


def write_options(
    options: Options, op: str | None, table_type: str | None, **columns: Names
) -> dict[str, Any]:
    """The arguments come after the options, and so win."""
    keys = {
        "key": "primaryKey",
        "ordering": "orderingFields",
        "partition_by": "hoodie.table.partition.fields",
    }
    given = {
        keys[name]: ",".join(as_names(name, names))
        for name, names in columns.items()
        if names is not None
    }
    named = {"write.operation": op, "type": table_type, **given}
    return {
        **as_options(options),
        **{key: value for key, value in named.items() if value is not None},
    }


def _check_zone(name: str, time: object) -> None:
    """Text with no zone is in the timeline's, mostly UTC, while a datetime with none is local."""
    found = _TIME_WITHOUT_ZONE.fullmatch(time.strip()) if isinstance(time, str) else None
    if found is None:
        return
    try:
        offset = datetime.datetime.fromisoformat(found["minute"]).astimezone().utcoffset()
    except (ValueError, OverflowError):
        return  # The library says what is wrong with it.
    if offset:
        raise UsageError(
            f"{name}={time!r} has no time zone, and may be local or UTC. End it with Z or an "
            f"offset, or give a datetime, which is local"
        )


def check_zones(**times: Time) -> None:
    for name, time in times.items():
        _check_zone(name, time)


def as_columns(columns: Names) -> list[str]:
    """Empty for all of them."""
    names = [] if columns is None else as_names("columns", columns)
    if columns is not None and not names:
        raise UsageError("columns names no column")
    return names


def write(
    table: PathLike,
    data: Any,
    op: str | None = None,
    key: Names = None,
    ordering: Names = None,
    partition_by: Names = None,
    type: str | None = None,
    options: Options = None,
    *,
    mode: str = "append",
    file_options: Options = None,
) -> WriteResult:
    """Writes the rows as one commit, creating the table if it is missing.

    Args:
        table: A path or URI, "hms://HOST:PORT/DB/NAME" or "glue://DB/NAME".
        data: A pyarrow, pandas, Polars or DuckDB table, or any other Arrow stream. It may be larger
            than memory. A pandas index is written if it has a name. Or the path of a Parquet, Avro,
            CSV or JSON file or of a folder, or a list of such paths.
        op: "upsert", the default, or "insert", "bulk_insert", "delete", "insert_overwrite",
            "insert_overwrite_table" or "delete_partition".
        key: The columns that identify a row. A new table needs them, or [] to have keys generated.
        ordering: Of two rows with one key, the greater in these columns wins.
        partition_by: The columns that name a row's folder.
        type: "cow", the default for a new table, or "mor".
        options: Hudi's, as for a Spark DataFrame, and "parka.threads" and "parka.memory.limit".
        mode: If the table exists: "append", "overwrite" its rows, "ignore" or "errorifexists".
        file_options: For an ambiguous file, as the command's flags: "input_format", "encoding",
            "delimiter", "escape", "decimal_mark", "date_order", "empty_rows" and "null".
    """
    settings = write_options(
        options, op, type, key=key, ordering=ordering, partition_by=partition_by
    )
    request = _engine.write_request(as_path("table", table), settings, mode)
    paths = data if isinstance(data, (list, tuple)) else [data]
    if paths and all(isinstance(path, (str, os.PathLike)) for path in paths):
        return _engine.write_files(request, list(map(os.fsdecode, paths)), file_options)
    if file_options:
        raise UsageError("file_options are for files, and the data is not one")
    with data._operation.being_read() if isinstance(data, Rows) else contextlib.nullcontext():
        return _engine.write(request, as_stream(data))


def read(
    table: PathLike,
    as_of: Time = None,
    since: Time = None,
    until: Time = None,
    columns: Names = None,
    where: str | None = None,
    options: Options = None,
    *,
    meta: bool = False,
    changes: bool = False,
    read_optimized: bool = False,
) -> Rows:
    """Gives the table's rows as they stand now, as an Arrow stream.

    Args:
        table: A path or URI, "hms://HOST:PORT/DB/NAME" or "glue://DB/NAME".
        as_of: As it was at an instant, date or time.
        since: Only the rows written after this time, such as a write's `completed`, or "earliest".
        until: With `since`, up to and including this time.
        columns: Only these.
        where: A condition in Spark's SQL, which also skips partitions and files.
        options: Hudi's, as for a Spark DataFrame, and "parka.threads" and "parka.memory.limit".
        meta: Include Hudi's meta columns.
        changes: One row for each insert, update and delete, with the row before and after.
        read_optimized: Base files only, without their logs.
    """
    names = as_columns(columns)
    check_zones(as_of=as_of, since=since, until=until)
    query = _engine.Query(
        as_path("table", table),
        options,
        columns=names,
        where=where,
        as_of=as_of,
        since=since,
        until=until,
        meta=meta,
        changes=changes,
        read_optimized=read_optimized,
    )
    return _engine.read(query)


def log(file: PathLike, options: Options = None) -> Rows:
    """Each record of a log file as JSON, with the type, instant and offset of its block."""
    return Rows(_engine.describe(as_path("file", file), options, Description.LOG)[1])


def options() -> Rows:
    """The options that Parka honours, with their defaults and meanings."""
    return Rows(_engine.describe("", None, Description.OPTIONS)[1])
