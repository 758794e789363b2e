"""Checks the arguments of the public functions, and turns them into the C interface's values."""

from __future__ import annotations

import datetime
import os
from collections.abc import Mapping
from typing import Any, Optional, Union

from parka._abi import Dialect, Option, OptionList, SaveMode, String
from parka.errors import UsageError

PathLike = Union[str, "os.PathLike[str]"]
Options = Optional[Mapping[str, Any]]
Time = Union[str, int, datetime.date, None]

_SAVE_MODES = {
    "append": SaveMode.APPEND,
    "overwrite": SaveMode.OVERWRITE,
    "ignore": SaveMode.IGNORE,
    "errorifexists": SaveMode.ERROR_IF_EXISTS,
    "error": SaveMode.ERROR_IF_EXISTS,
}
_DIALECTS = {"spark": Dialect.SPARK, "flink": Dialect.FLINK, "duckdb": Dialect.DUCKDB}


def _as_text(name: str, value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime) and value.tzinfo is None:
        return value.astimezone().isoformat()  # As in Python, a time with no zone is local.
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, (str, int, float)):
        return str(value)
    raise TypeError(f"{name} takes text, a number, a flag or a time, not {type(value).__name__}")


def as_string(name: str, value: object) -> String:
    """None is "not given"."""
    return String.of(None if value is None else _as_text(name, value))


def as_flag(name: str, value: object) -> bool:
    text = "false" if value is None else _as_text(name, value)
    if text not in ("true", "false"):
        raise UsageError(f"{name} takes true or false, not {text!r}")
    return text == "true"


def as_save_mode(value: object) -> SaveMode:
    name = "append" if value is None else _as_text("mode", value).lower()
    if name not in _SAVE_MODES:
        raise UsageError(
            f"the mode can't be {name!r}: Parka takes append, overwrite, ignore or errorifexists"
        )
    return _SAVE_MODES[name]


def as_dialect(value: object) -> Dialect:
    name = "spark" if value is None else _as_text("dialect", value)
    if name not in _DIALECTS:
        raise UsageError(f"the dialect can't be {name!r}: Parka takes spark, flink or duckdb")
    return _DIALECTS[name]


def as_path(name: str, value: object) -> str:
    if not isinstance(value, (str, os.PathLike)):
        raise TypeError(f"{name} takes a path or a URI, not {type(value).__name__}")
    return os.fsdecode(value)


def as_names(name: str, value: object) -> list[str]:
    """From "a,b" or a list."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if isinstance(value, (list, tuple)) and all(isinstance(part, str) for part in value):
        return list(value)
    raise TypeError(f"{name} takes the name of a column or a list of them, not {value!r}")


def as_options(options: Options) -> dict[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"options takes a dict, not {type(options).__name__}")
    return dict(options or {})


def as_file_options(options: Options) -> OptionList:
    """By the names of the command's flags."""
    given = as_options(options).items()
    return as_option_list({f"{key}".replace("_", "-"): value for key, value in given})


def as_millis(name: str, seconds: object) -> int:
    """0 for None."""
    if seconds is None:
        return 0
    if isinstance(seconds, bool) or not isinstance(seconds, (int, float)):
        raise TypeError(f"{name} takes a number of seconds, not {type(seconds).__name__}")
    if not 0.001 <= seconds <= 1e6:
        raise UsageError(f"{name} can't be {seconds}: give 0.001 to 1000000 seconds")
    return round(seconds * 1000)


def as_option_list(options: Options) -> OptionList:
    """An option whose value is None is left out."""
    items = [
        Option(String.of(f"{key}"), as_string(f"option {key}", value))
        for key, value in as_options(options).items()
        if value is not None
    ]
    return OptionList((Option * len(items))(*items), len(items))
