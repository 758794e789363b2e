"""The format of tests/sql/answers: JSON lines, one case a line, compressed if the name ends in .xz.

sql       One self-contained query.
settings  Those that differ from DEFAULTS.
names     The result's column names. A few hold an expression's id, as in c1#42, which varies.
types     Each column's `catalogString`.
rows      Each cell is CAST(cell AS STRING) under the same settings, or null. In a column of
          type binary it is hex(cell).
ordered   Present and true if the order of the rows counts. Otherwise they are a multiset.
error     In place of the four above if Spark fails: its error class, or the message's start.
function  Present in a case that is about one built-in function: its name.
"""

import json
import lzma
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Case = dict[str, Any]
Settings = dict[str, str]

ANSI = "spark.sql.ansi.enabled"
ZONE = "spark.sql.session.timeZone"
DEFAULTS = {ANSI: "false", ZONE: "UTC"}
OTHER_ZONES = ["America/Los_Angeles", "Asia/Kolkata", "Australia/Lord_Howe", "+05:30", "-08:00"]


def write_cases(path: Path, cases: Iterable[Case]) -> tuple[int, int]:
    """Returns how many cases there were, and how many of them are errors."""
    count = errors = 0
    with (lzma.open if path.suffix == ".xz" else open)(path, "wb") as file:
        for case in cases:
            file.write(json.dumps(case, ensure_ascii=False).encode() + b"\n")
            count += 1
            errors += "error" in case
    return count, errors
