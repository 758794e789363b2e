"""Apache Hudi without the JVM: write, read, query and maintain Hudi tables.

Data goes in and out as Arrow streams, so pyarrow, pandas, Polars and DuckDB all work, and none is
required. `parka.spark` runs the same engine on a Spark cluster.
"""

from parka import spark
from parka._changes import Merger
from parka._engine import version as _version
from parka._functions import log, options, read, write
from parka._results import EraseResult, ExportResult, IngestResult, Rows, ServiceResult, WriteResult
from parka._sql import Session, connect, sql
from parka._streams import follow, ingest
from parka._table import Table
from parka.errors import (
    CancelledError,
    ConflictError,
    CorruptTableError,
    InvalidInputError,
    NotFoundError,
    OutcomeUnknownError,
    ParkaError,
    ParkaWarning,
    StorageError,
    UnsupportedError,
    UsageError,
)

__version__: str = _version()

__all__ = [
    "CancelledError",
    "ConflictError",
    "CorruptTableError",
    "EraseResult",
    "ExportResult",
    "IngestResult",
    "InvalidInputError",
    "Merger",
    "NotFoundError",
    "OutcomeUnknownError",
    "ParkaError",
    "ParkaWarning",
    "Rows",
    "ServiceResult",
    "Session",
    "StorageError",
    "Table",
    "UnsupportedError",
    "UsageError",
    "WriteResult",
    "connect",
    "follow",
    "ingest",
    "log",
    "options",
    "read",
    "spark",
    "sql",
    "write",
]
