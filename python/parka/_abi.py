"""The library's C interface for ctypes: the headers in include/parka, line by line.

Each class has the name of a C type without its "Parka". The headers say what the fields mean, and
tests/python/test_c_api.py checks that the two agree. Each call releases the GIL.
"""

from __future__ import annotations

import contextlib
import ctypes
import threading
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_void_p, py_object
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar

ABI_VERSION = 1


class SaveMode(IntEnum):
    APPEND = 0
    OVERWRITE = 1
    IGNORE = 2
    ERROR_IF_EXISTS = 3


class Description(IntEnum):
    PATH = 0
    INFO = 1
    TIMELINE = 2
    FILES = 3
    CHECK = 4
    INDEXES = 5
    LOG = 6
    OPTIONS = 7


class Dialect(IntEnum):
    SPARK = 0
    FLINK = 1
    DUCKDB = 2


class Service(IntEnum):
    COMPACT = 1
    CLUSTER = 2
    CLEAN = 3
    ARCHIVE = 4
    SAVEPOINT = 5
    RESTORE = 6
    ROLLBACK = 7
    SYNC = 8
    DELETE_SAVEPOINT = 9
    DROP_PARTITIONS = 10
    TTL = 11
    BUILD_INDEXES = 12
    DROP_INDEXES = 13
    UPGRADE = 14


class Test(IntEnum):
    IN = 0
    LESS = 1
    AT_MOST = 2
    GREATER = 3
    AT_LEAST = 4
    IS_NULL = 5
    IS_NOT_NULL = 6


class StepKind(IntEnum):
    STAGE = 1
    WRITE = 2
    LOAD = 3
    REWRITE = 4
    INDEX = 5


class TaskKind(IntEnum):
    STAGE = 1
    SHARD = 2
    ROUTE = 3
    CHANGE = 4
    LOAD = 5
    REWRITE = 6
    ENTRY = 7
    INDEX = 8


class String(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("size", c_size_t))

    @classmethod
    def of(cls, text: str | None) -> String:
        if text is None:
            return cls()
        encoded = text.encode(errors="surrogateescape")
        return cls(encoded, len(encoded))

    def text(self) -> str:
        # Reading `data` itself would stop at a NUL.
        address = c_void_p.from_buffer(self)
        return ctypes.string_at(address, self.size).decode(errors="replace")


class StringList(ctypes.Structure):
    _fields_ = (("items", POINTER(String)), ("count", c_size_t))

    @classmethod
    def of(cls, texts: Sequence[str]) -> StringList:
        return cls((String * len(texts))(*map(String.of, texts)), len(texts))

    def texts(self) -> list[str]:
        return [self.items[i].text() for i in range(self.count)]


class Option(ctypes.Structure):
    _fields_ = (("key", String), ("value", String))


class OptionList(ctypes.Structure):
    _fields_ = (("items", POINTER(Option)), ("count", c_size_t))


class Condition(ctypes.Structure):
    _fields_ = (("column", String), ("test", c_int32), ("values", StringList))


class SqlTable(ctypes.Structure):
    _fields_ = (("name", String), ("rows", c_void_p))


class _Versioned(ctypes.Structure):
    """A struct that begins with its size. A subclass has the next fields, or the first few."""

    _fields_: ClassVar[Sequence[tuple[str, Any]]] = (("struct_size", c_size_t),)

    def __init__(self, **fields: object) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **fields)


class RuntimeRequest(_Versioned):
    _fields_ = (("memory_limit", c_int64), ("threads", c_int32))


class Progress(_Versioned):
    _fields_ = (("work", String), ("done", c_int64), ("total", c_int64))


class Preview(_Versioned):
    _fields_ = (
        ("names", StringList),
        ("types", StringList),
        ("row_count", c_size_t),
        ("cells", StringList),
    )


class WriteRequest(_Versioned):
    _fields_ = (("table", String), ("options", OptionList), ("mode", c_int32))


class WriteResult(_Versioned):
    _fields_ = (
        ("instant", String),
        ("completed", String),
        ("summary", String),
        ("inserted", c_int64),
        ("updated", c_int64),
        ("deleted", c_int64),
        ("stale", c_int64),
        ("superseded", c_int64),
        ("absent", c_int64),
        ("duplicates", c_int64),
        ("sync_is_behind", c_bool),
    )


class ReadRequest(_Versioned):
    _fields_ = (
        ("table", String),
        ("options", OptionList),
        ("columns", StringList),
        ("where", String),
        ("as_of", String),
        ("since", String),
        ("until", String),
        ("with_meta_columns", c_bool),
        ("read_optimized", c_bool),
        ("changes", c_bool),
    )


class ReadResult(_Versioned):
    _fields_ = (("path", String),)


class ScanRequest(_Versioned):
    _fields_ = (
        ("columns", StringList),
        ("conditions", POINTER(Condition)),
        ("condition_count", c_size_t),
    )


class DescribeRequest(_Versioned):
    _fields_ = (
        ("table", String),
        ("options", OptionList),
        ("description", c_int32),
        ("with_archive", c_bool),
    )


class SqlRequest(_Versioned):
    _fields_ = (
        ("script", String),
        ("warehouse", String),
        ("options", OptionList),
        ("dialect", c_int32),
        ("catalog", String),
        ("settings", OptionList),
        ("parameters", OptionList),
        ("text_parameters", OptionList),
        ("tables", POINTER(SqlTable)),
        ("table_count", c_size_t),
    )


class SqlResult(_Versioned):
    _fields_ = (("summary", String), ("sync_is_behind", c_bool))


class ServiceRequest(_Versioned):
    _fields_ = (
        ("table", String),
        ("options", OptionList),
        ("service", c_int32),
        ("dry_run", c_bool),
        ("instant", String),
        ("comment", String),
        ("names", StringList),
        ("columns", StringList),
        ("version", String),
        ("only_schedule", c_bool),
    )


class ServiceResult(_Versioned):
    _fields_ = (
        ("summary", String),
        ("instants", StringList),
        ("removed", StringList),
        ("sync_is_behind", c_bool),
    )


class EraseRequest(_Versioned):
    _fields_ = (
        ("table", String),
        ("options", OptionList),
        ("where", String),
        ("parameters", OptionList),
        ("text_parameters", OptionList),
        ("dry_run", c_bool),
        ("force", c_bool),
    )


class EraseResult(_Versioned):
    _fields_ = (
        ("summary", String),
        ("deleted", c_int64),
        ("keys", c_int64),
        ("rewritten", StringList),
        ("unreachable", StringList),
        ("sync_is_behind", c_bool),
    )


class Files(_Versioned):
    _fields_ = (("paths", StringList), ("options", OptionList))


class ExportRequest(_Versioned):
    _fields_ = (("destination", String), ("format", String), ("ddl", String), ("overwrite", c_bool))


class ExportResult(_Versioned):
    _fields_ = (("rows", c_int64), ("files", c_int64), ("ddl", String))


class IngestRequest(_Versioned):
    _fields_ = (
        ("table", String),
        ("options", OptionList),
        ("source", String),
        ("file_options", OptionList),
        ("transform", String),
        ("bad_records", String),
        ("schema", String),
        ("schema_registry", String),
        ("debezium", String),
        ("metrics", String),
        ("commit_millis", c_int64),
        ("commit_bytes", c_int64),
        ("follow", c_bool),
        ("skip_expired", c_bool),
        ("restart", c_bool),
    )


class IngestResult(_Versioned):
    _fields_ = (("commits", c_int64), ("bad_records", c_int64))


class MaintainRequest(_Versioned):
    _fields_ = (
        ("table", String),
        ("options", OptionList),
        ("interval_millis", c_int64),
        ("metrics", String),
    )


class FollowRequest(_Versioned):
    _fields_ = (("checkpoint", String), ("restart", c_bool))


class Step(_Versioned):
    _fields_ = (
        ("kind", c_int32),
        ("table", String),
        ("plan", String),
        ("tasks", StringList),
        ("snapshot", String),
        ("divides", c_bool),
        ("route_tasks", c_int64),
        ("last_tasks", c_int64),
    )


# Its user pointer is a Python object.
WarningCallback = ctypes.CFUNCTYPE(None, py_object, c_char_p)
StepRunner = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Step), c_void_p)


class Cluster(_Versioned):
    _fields_ = (
        ("run_step", StepRunner),
        ("user_data", c_void_p),
        ("cores", c_int64),
        ("bytes_per_task", c_int64),
    )


class WriteSource(_Versioned):
    _fields_ = (("query", String), ("batch", c_int64))


class WriteTaskRequest(_Versioned):
    _fields_ = (
        ("table", String),
        ("options", OptionList),
        ("kind", c_int32),
        ("plan", String),
        ("index", c_int64),
        ("task", String),
    )


class WriteTaskResult(_Versioned):
    _fields_ = (("result", String),)


class ReadPlanRequest(_Versioned):
    _fields_ = (("min_tasks", c_int64), ("is_utc", c_bool))


class ReadPlan(_Versioned):
    _fields_ = (("path", String), ("plan", String), ("tasks", StringList))


class ReadTaskRequest(_Versioned):
    _fields_ = (("plan", String), ("task", String))


_STATUS = c_int32
_HANDLE = c_void_p
_ARROW = c_void_p  # A stream or a schema.

# The result of each function, and then its arguments. A versioned struct is passed by pointer.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "runtime_new": (_STATUS, RuntimeRequest, POINTER(_HANDLE), c_char_p, c_size_t),
    "runtime_free": (None, _HANDLE),
    "operation_new": (_HANDLE, _HANDLE),
    "operation_free": (None, _HANDLE),
    "operation_error": (c_char_p, _HANDLE),
    "operation_cancel": (None, _HANDLE),
    "operation_cancel_on_interrupt": (None, _HANDLE),
    "operation_on_warning": (None, _HANDLE, WarningCallback, py_object),
    "operation_flush_warnings": (None, _HANDLE),
    "operation_on_message": (None, _HANDLE, WarningCallback, py_object),
    "operation_progress": (_STATUS, _HANDLE, Progress),
    "operation_stop": (None, _HANDLE),
    "operation_scan": (_STATUS, _HANDLE, ScanRequest, _ARROW),
    "operation_last_write": (_STATUS, _HANDLE, WriteResult),
    "operation_bytes_read": (c_int64, _HANDLE),
    "operation_rows": (_STATUS, _HANDLE, _ARROW),
    "operation_stream_status": (_STATUS, _HANDLE),
    "operation_preview": (_STATUS, _HANDLE, c_size_t, Preview),
    "write": (_STATUS, _HANDLE, WriteRequest, _ARROW, WriteResult),
    "read": (_STATUS, _HANDLE, ReadRequest, ReadResult),
    "describe": (_STATUS, _HANDLE, DescribeRequest, ReadResult),
    "sql": (_STATUS, _HANDLE, SqlRequest, SqlResult),
    "run_service": (_STATUS, _HANDLE, ServiceRequest, ServiceResult),
    "session_open": (_STATUS, _HANDLE, SqlRequest),
    "session_run": (_STATUS, _HANDLE, SqlRequest, SqlResult, POINTER(_HANDLE)),
    "erase": (_STATUS, _HANDLE, EraseRequest, EraseResult),
    "write_files": (_STATUS, _HANDLE, WriteRequest, Files, WriteResult),
    "export": (_STATUS, _HANDLE, ReadRequest, ExportRequest, ExportResult),
    "ingest": (_STATUS, _HANDLE, IngestRequest, IngestResult),
    "maintain": (_STATUS, _HANDLE, MaintainRequest, ServiceResult),
    "follow": (_STATUS, _HANDLE, ReadRequest, FollowRequest),
    "follow_next": (_STATUS, _HANDLE, POINTER(_HANDLE)),
    "capsule_new": (_ARROW,),
    "step_succeed": (None, _HANDLE, StringList),
    "step_fail": (None, _HANDLE, _STATUS, String),
    "operation_use_cluster": (_STATUS, _HANDLE, Cluster),
    "distributed_write": (_STATUS, _HANDLE, WriteRequest, _ARROW, WriteSource, WriteResult),
    "write_task": (_STATUS, _HANDLE, WriteTaskRequest, _ARROW, WriteTaskResult),
    "plan_read": (_STATUS, _HANDLE, ReadRequest, ReadPlanRequest, ReadPlan),
    "read_task": (_STATUS, _HANDLE, ReadRequest, ReadTaskRequest, ReadResult),
}


def _open(path: Path) -> ctypes.CDLL:
    """On a thread that lasts, since Arrow 25.0.0's allocator crashes once the one that loaded it
    has ended: see apache/arrow#50471."""
    if threading.current_thread() is not threading.main_thread():
        tried = threading.Event()

        def load_and_stay() -> None:
            with contextlib.suppress(OSError):  # The caller gets it below.
                ctypes.CDLL(str(path))
            tried.set()
            threading.Event().wait()

        threading.Thread(target=load_and_stay, name="parka-loader", daemon=True).start()
        tried.wait()
    return ctypes.CDLL(str(path))


def _load(path: Path) -> ctypes.CDLL:
    loaded = _open(path)
    version = loaded.parka_abi_version() if hasattr(loaded, "parka_abi_version") else 0
    if version != ABI_VERSION:
        raise ImportError(
            f"{path} has version {version} of Parka's C interface, but this package needs version "
            f"{ABI_VERSION}. Install or build the package again"
        )
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(loaded, f"parka_{name}")
        function.restype = result
        function.argtypes = [
            POINTER(kind) if issubclass(kind, _Versioned) else kind for kind in arguments
        ]
    return loaded


library = _load(Path(__file__).parent / "lib" / "libparka.so")
