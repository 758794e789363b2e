"""parka.sql, and the sessions of parka.connect."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from typing import Any, Optional

from parka import _abi
from parka._abi import String, library
from parka._arguments import Options, PathLike, as_dialect, as_option_list, as_path, as_string
from parka._frames import as_stream
from parka._operation import Exported, Operation
from parka._parameters import Parameters, as_parameters
from parka._results import Rows
from parka.errors import UsageError

Tables = Optional[Mapping[str, Any]]


class _Request(_abi.SqlRequest):
    """It keeps its tables' streams alive."""

    def set_session(
        self, warehouse: PathLike | None, options: Options, dialect: str, catalog: str | None
    ) -> None:
        self.warehouse = String.of(
            os.environ.get("PARKA_WAREHOUSE") or "parka-warehouse"
            if warehouse is None
            else as_path("warehouse", warehouse)
        )
        self.options = as_option_list(options)
        self.dialect = as_dialect(dialect)
        self.catalog = as_string("catalog", catalog)

    def set_script(self, text: str, tables: Tables, params: Parameters) -> None:
        if not isinstance(text, str):
            raise TypeError(f"text takes SQL, not {type(text).__name__}")
        if tables is not None and not isinstance(tables, Mapping):
            raise TypeError(f"tables takes a dict, not {type(tables).__name__}")
        self.script = String.of(text)
        self.parameters, self.text_parameters = as_parameters(params)
        self.streams = {
            name: Exported.stream(as_stream(rows)) for name, rows in (tables or {}).items()
        }
        self.tables = (_abi.SqlTable * len(self.streams))(
            *(
                _abi.SqlTable(as_string("tables", name), each._as_parameter_)
                for name, each in self.streams.items()
            )
        )
        self.table_count = len(self.streams)


def sql(
    text: str,
    warehouse: PathLike | None = None,
    options: Options = None,
    *,
    dialect: str = "spark",
    catalog: str | None = None,
    tables: Tables = None,
    params: Parameters = None,
    settings: Options = None,
) -> Rows:
    """Runs a script, and gives the rows of its last statement as an Arrow stream.

    Args:
        text: Statements with semicolons between. Those before a failed one stay committed.
        warehouse: The folder of the catalog: by default $PARKA_WAREHOUSE, or "parka-warehouse".
        options: Hudi's, as if by SET.
        dialect: "spark", "flink" or "duckdb".
        catalog: "hms://HOST:PORT" or "glue://", in place of the warehouse's.
        tables: Frames or other Arrow streams, by the names that the script calls them.
        params: The value of each :name in the script.
        settings: Spark's, such as "spark.sql.session.timeZone", and variables, as if by SET.
    """
    request = _Request(settings=as_option_list(settings))
    request.set_script(text, tables, params)
    request.set_session(warehouse, options, dialect, catalog)
    operation, result = Operation(), _abi.SqlResult()
    operation.run(library.parka_sql, request, result)
    return Rows(operation, result.summary.text(), result.sync_is_behind)


class Session:
    """Runs scripts one at a time, and keeps their settings, views and tables. See parka.connect."""

    def __init__(self, request: _abi.SqlRequest) -> None:
        operation = Operation()
        operation.run(library.parka_session_open, request)
        self._operation: Operation | None = operation

    def sql(self, text: str, *, tables: Tables = None, params: Parameters = None) -> Rows:
        """As parka.sql, but the rows are kept, in memory or on disk, and can be read again."""
        if (operation := self._operation) is None:
            raise UsageError("the session is closed")
        request, result, rows = _Request(), _abi.SqlResult(), ctypes.c_void_p()
        request.set_script(text, tables, params)
        try:
            operation.run(library.parka_session_run, request, result, ctypes.byref(rows))
        finally:
            kept = Operation(rows.value)  # Even if a warning has been raised as an error.
        return Rows(kept, result.summary.text(), result.sync_is_behind)

    def register(self, name: str, data: Any) -> None:
        """Makes a copy of a frame or another Arrow stream, as a temporary view."""
        self.sql("", tables={name: data})

    def close(self) -> None:
        """Frees its views and tables. The rows that it has given can still be read."""
        self._operation = None

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    warehouse: PathLike | None = None,
    options: Options = None,
    *,
    dialect: str = "spark",
    catalog: str | None = None,
    settings: Options = None,
) -> Session:
    """Opens a session of SQL. The arguments are those of parka.sql."""
    request = _Request(settings=as_option_list(settings))
    request.set_session(warehouse, options, dialect, catalog)
    return Session(request)
