"""The handle of one operation of the library: its errors, warnings, Ctrl-C and Arrow streams."""

from __future__ import annotations

import contextlib
import ctypes
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from ctypes import c_char_p, c_void_p, py_object
from typing import Any, Protocol

from parka._abi import Preview, Progress, ScanRequest, WarningCallback, library
from parka._progress import watching
from parka.errors import KINDS, ParkaError, ParkaWarning

_STREAM_CAPSULE = b"arrow_array_stream"
_SCHEMA_CAPSULE = b"arrow_schema"

_new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# Its user pointer is a list. It runs no Python code, in which ctypes would lose a Ctrl-C.
_append_warning = WarningCallback(list.append)


class Exported:
    """Another library's stream or schema, as an argument for ctypes. It keeps the capsule alive."""

    def __init__(self, capsule: object, name: bytes) -> None:
        self._capsule = capsule
        self._as_parameter_ = c_void_p(_open_capsule(capsule, name))

    @classmethod
    def stream(cls, data: Any) -> Exported:
        return cls(data.__arrow_c_stream__(), _STREAM_CAPSULE)

    @classmethod
    def schema(cls, schema: Any) -> Exported:
        return cls(schema.__arrow_c_schema__(), _SCHEMA_CAPSULE)


class Stop(Protocol):
    """Such as a threading.Event."""

    def is_set(self) -> bool: ...


def _take_all(lines: list[bytes]) -> list[str]:
    """The library may be adding to them."""
    fresh = lines[:]
    del lines[: len(fresh)]
    return [line.decode(errors="replace") for line in fresh]


def _depth_of_caller() -> int:
    """The `stacklevel`, for its own caller, of the first frame outside this package."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == "parka":
        frame, depth = frame.f_back, depth + 1
    return depth


def _is_interruptible() -> bool:
    """Whether Ctrl-C raises here. A program's own handler may rather mean to finish the work."""
    handler = signal.getsignal(signal.SIGINT)
    is_sparks = str(getattr(handler, "__module__", "")).startswith("pyspark.")
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and (handler is signal.default_int_handler or is_sparks)


class Operation:
    """A ParkaOperation. The text in its results lasts only as long as this object."""

    def __init__(self, handle: int | None = None) -> None:
        """Takes over a `handle` that the library has given."""
        self._free = library.parka_operation_free
        self.handle = handle or library.parka_operation_new(None)
        if self.handle is None:
            raise MemoryError
        self._messages: list[bytes] = []
        library.parka_operation_on_message(self.handle, _append_warning, self._messages)
        self._warnings: list[bytes] = []
        library.parka_operation_on_warning(self.handle, _append_warning, self._warnings)
        if _is_interruptible():
            library.parka_operation_cancel_on_interrupt(self.handle)

    def __del__(self) -> None:
        self._free(self.handle)

    def check(self, status: int) -> None:
        """Gives the warnings so far, and raises the error that a call has returned, if any."""
        for text in _take_all(self._messages):
            logging.getLogger("parka").info(text)
        for text in _take_all(self._warnings):
            warnings.warn(text, ParkaWarning, stacklevel=_depth_of_caller())
        if status:
            raise self.error(status)

    def run(self, function: Callable[..., int], *arguments: object) -> None:
        """Calls a function of the library with the handle, showing its progress."""
        with watching(self._progress):
            status = function(self.handle, *arguments)
        self.check(status)

    def run_job(self, stop: Stop | None, function: Callable[..., int], *arguments: object) -> None:
        """The same for one that may never end, so its warnings can't wait until it does."""

        raised: list[Warning] = []

        def tend() -> None:
            library.parka_operation_flush_warnings(self.handle)
            try:
                self.check(0)
            except Warning as warning:  # The program's filters have made it an error.
                raised.append(warning)
            if raised or (stop is not None and stop.is_set()):
                library.parka_operation_stop(self.handle)

        with watching(self._progress, tend):
            status = function(self.handle, *arguments)
        self.check(status)
        if raised:
            raise raised[0]

    def _progress(self) -> tuple[str, int, int]:
        result = Progress()
        library.parka_operation_progress(self.handle, result)
        return result.work.text(), result.done, result.total

    def error(self, status: int) -> ParkaError:
        message = library.parka_operation_error(self.handle)
        return KINDS[status - 1](message.decode(errors="replace"))

    def stream(self, scan: ScanRequest | None = None) -> object:
        """A capsule with the rows."""
        pointer = library.parka_capsule_new()
        if pointer is None:
            raise MemoryError
        destructor = ctypes.cast(library.parka_capsule_free, c_void_p)
        capsule = _new_capsule(pointer, _STREAM_CAPSULE, destructor)
        self.check(
            library.parka_operation_rows(self.handle, pointer)
            if scan is None
            else library.parka_operation_scan(self.handle, scan, pointer)
        )
        return capsule

    def preview(self, max_rows: int) -> list[list[str]]:
        """The names of the columns, their types, and then the first rows as text."""
        result = Preview()
        self.check(library.parka_operation_preview(self.handle, max_rows, result))
        cells, width = result.cells.texts(), result.names.count
        rows = (cells[i * width : (i + 1) * width] for i in range(result.row_count))
        return [result.names.texts(), result.types.texts(), *rows]

    @contextlib.contextmanager
    def being_read(self) -> Iterator[None]:
        """Raises our error in place of what a reader of the rows has made of it."""
        try:
            with watching(self._progress):
                yield
        except Exception:
            if status := library.parka_operation_stream_status(self.handle):
                raise self.error(status) from None
            raise
        library.parka_operation_flush_warnings(self.handle)
        self.check(0)
