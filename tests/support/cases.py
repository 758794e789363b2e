"""Runs the files of SQL in `cases/`, in Parka or in Spark with Java Hudi.

Blank lines separate records. One is `statement ok` and SQL; `statement error`, SQL, `----` and part
of Parka's message; or `query`, SQL, `----` and the rows, with ` | ` between values. Spark skips a
record below a comment that begins `# Not in Spark:` and gives the reason.
Rows of `query unordered` may come in any order, and `*` matches any value.

`{dir}` is a fresh folder, `{files}` one with some plain files, and `{type}` is `cow` or `mor`. The
record `let NAME` makes `{NAME}` the one value of its query.
"""

import datetime as dt
import itertools
import json
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from harness import json_tuples

FILES = sorted((Path(__file__).parents[1] / "sql" / "cases").glob("*.test"))
HUDI_EXTENSION = "--conf=spark.sql.extensions=org.apache.spark.sql.hudi.HoodieSparkSessionExtension"


class RefusedError(Exception):
    pass


@dataclass
class Record:
    kind: str
    sql: str
    expected: list[str]
    is_for_spark: bool

    @classmethod
    def parse(cls, block):
        lines = list(
            itertools.dropwhile(lambda line: line.startswith("#"), block.strip().splitlines())
        )
        end = lines.index("----") if "----" in lines else len(lines)
        return cls(
            lines[0], "\n".join(lines[1:end]), lines[end + 1 :], "# Not in Spark:" not in block
        )

    def matches(self, found):
        rows = sorted(found) if self.kind == "query unordered" else found
        patterns = [re.escape(row).replace(r"\*", "[^|]*") for row in self.expected]
        is_alike = len(rows) == len(patterns) and all(map(re.fullmatch, patterns, rows))
        return self.kind.startswith("query") and is_alike


def spell(value):
    """Alike for what Spark collects and what Parka prints as JSON."""
    if hasattr(value, "asDict"):
        value = value.asDict()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(spell, value)) + "]"
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "true", False: "false"}[value]
    if isinstance(value, int | float | Decimal):
        return format(Decimal(str(value)).normalize(), "f")
    if isinstance(value, dt.datetime):
        return value.isoformat(" ", "microseconds").rstrip("0").rstrip(".")
    text = str(value)
    return text if text and text == text.strip() and text.isprintable() else json.dumps(text)


class InParka:
    """Each record has a process of its own, after the statements that shaped the session."""

    OF_THE_SESSION = ("SET ", "RESET", "USE ", "CREATE TEMP", "CREATE OR REPLACE TEMP")

    def __init__(self, parka, *flags):
        self.parka = parka
        self.flags = flags
        self.session = []

    def takes(self, record):
        return True

    def run(self, sql):
        replayed = sum(each.upper().startswith("CALL") for each in self.session)  # A row each.
        script = ";\n".join([*self.session, sql])
        process = self.parka.start("sql", "--format=jsonl", *self.flags, "-c", script)
        output, errors = process.communicate(timeout=60)
        assert process.returncode in (0, 1), errors
        if process.returncode == 1:
            raise RefusedError(errors)
        if sql.startswith("USE") and not any(" VIEW " in each for each in self.session):
            self.session = [each for each in self.session if not each.startswith("USE")]
        if sql.startswith("DROP VIEW"):
            self.session = [each for each in self.session if f"VIEW {sql.split()[-1]} " not in each]
        makes_view = sql.lower().startswith("call copy_to_temp_view")
        if makes_view or (sql.upper().startswith(self.OF_THE_SESSION) and not output):
            self.session.append(sql)
        return [list(row) for row in json_tuples(output)][replayed:]


class InSpark:
    SETTINGS = (
        "hoodie.embed.timeline.server=false",
        "hoodie.metadata.enable=false",
        "hoodie.spark.sql.insert.into.operation=upsert",
    )

    def __init__(self, java):
        self.spark = java.spark.newSession()
        for setting in self.SETTINGS:
            self.run(f"SET {setting}")

    def takes(self, record):
        return record.is_for_spark

    def run(self, sql):
        try:
            return [list(row) for row in self.spark.sql(sql).collect()]
        except Exception as error:
            raise RefusedError(str(error)[:600]) from None

    def drop_everything(self):
        for (database,) in self.run("SHOW DATABASES"):
            if database != "default":
                self.run(f"DROP DATABASE `{database}` CASCADE")
        for _, table, is_temporary in self.run("SHOW TABLES IN default"):
            if not is_temporary:
                self.run(f"DROP TABLE default.`{table}`")


def outcome(engine, record):
    try:
        return [" | ".join(map(spell, row)) for row in engine.run(record.sql)]
    except RefusedError as error:
        return error


def run_file(path, engine, **values):
    """Returns what went wrong."""
    failures = []
    for block in path.read_text().split("\n\n")[1:]:
        for name, value in values.items():
            block = block.replace(f"{{{name}}}", str(value))
        record = Record.parse(block)
        if not engine.takes(record):
            continue
        found = outcome(engine, record)
        if isinstance(found, RefusedError):
            is_right = record.kind == "statement error" and (
                isinstance(engine, InSpark) or record.expected[0] in str(found)
            )
        elif is_right := record.kind.startswith("let "):
            (values[record.kind[4:]],) = found
        else:
            is_right = record.kind == "statement ok" or record.matches(found)
        if not is_right:
            failures.append(
                f"{record.sql}\n  expected {record.expected or record.kind}\n  found    {found}"
            )
    return "\n".join(failures)
