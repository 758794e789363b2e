"""Records a file of queries, one a line.

`--` starts a line of comment. `SET key=value` holds for the lines that follow, until `RESET`.
An outermost ORDER BY must leave no ties between different rows, since the order then counts.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from tools.spark_answers.answer_file import DEFAULTS, Case, Settings
from tools.spark_answers.recorder import Recorder


def has_outermost_order(sql: str) -> bool:
    sql = re.sub(r"'(?:\\.|[^'\\])*'|`[^`]*`", "", sql)
    removed = 1
    while removed:
        sql, removed = re.subn(r"\([^()]*\)", " ", sql)
    return re.search(r"\bORDER\s+BY\b", sql, re.IGNORECASE) is not None


def query_cases(recorder: Recorder, path: Path) -> Iterator[Case]:
    settings: Settings = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("--"):
            continue
        if line == "RESET":
            settings = {}
        elif match := re.fullmatch(r"SET (\S+)=(.*)", line):
            changed = settings | {match[1]: match[2]}
            settings = {key: value for key, value in changed.items() if DEFAULTS.get(key) != value}
        elif case := recorder.answer(line, settings):
            if "rows" in case and has_outermost_order(line):
                case["ordered"] = True
            yield case
        else:
            raise ValueError(f"The result is too long, or isn't UTF-8: {line}")
