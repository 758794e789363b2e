"""Shows how far a long call has come, in a terminal or a notebook."""

from __future__ import annotations

import contextlib
import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

_QUIET_SECONDS = 1.0
_TICK_SECONDS = 0.1
_BAR_WIDTH = 30


class _TerminalBar:
    def show(self, work: str, done: int, total: int) -> None:
        bar = "#" * (_BAR_WIDTH * done // total)
        self._write(f"\r{work} [{bar:{_BAR_WIDTH}}] {100 * done // total}%\x1b[K")

    def clear(self) -> None:
        self._write("\r\x1b[K")

    @staticmethod
    def _write(text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)


class _NotebookBar:
    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, work: str, done: int, total: int) -> None:
        self._draw(f'<progress value="{done}" max="{total}"></progress> {html.escape(work)}')

    def clear(self) -> None:
        self._draw("")

    def _draw(self, markup: str) -> None:
        if self._handle is None:
            display = sys.modules["IPython.display"].display
            self._handle = display({"text/html": markup}, raw=True, display_id=True)
        else:
            self._handle.update({"text/html": markup}, raw=True)


def _new_bar() -> _TerminalBar | _NotebookBar | None:
    """None if nobody is looking."""
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    if hasattr(shell, "kernel"):
        return _NotebookBar()
    try:
        return _TerminalBar() if sys.stderr.isatty() else None
    except (AttributeError, ValueError):  # It may be None, closed, or only a logger's stand-in.
        return None


@contextlib.contextmanager
def watching(
    progress: Callable[[], tuple[str, int, int]], tend: Callable[[], None] | None = None
) -> Iterator[None]:
    """Another thread polls `progress` and calls `tend`, since this one waits in the library."""
    bar = _new_bar()
    if bar is None and tend is None:
        yield
        return
    has_ended, due = threading.Event(), time.monotonic() + _QUIET_SECONDS

    def watch() -> None:
        is_shown = False
        while not has_ended.wait(_TICK_SECONDS):
            if tend is not None:
                tend()
            work, done, total = progress()
            if bar is not None and time.monotonic() > due and (work or is_shown):
                with contextlib.suppress(OSError):  # The terminal may have gone.
                    bar.show(work, done, total) if work else bar.clear()
                is_shown = bool(work)
        if bar is not None and is_shown:
            bar.clear()

    watcher = threading.Thread(target=watch, name="parka-progress", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        has_ended.set()
        watcher.join()
