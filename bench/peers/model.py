"""The benchmark's input, and the rows that every engine must make of it."""

import os
from pathlib import Path
from typing import Any

import duckdb

from tools.toolchain import PARTS


def generate(folder: str, rows: str, workload: str = "trips") -> None:
    script = (Path(__file__).parent.parent / f"{workload}.sql").read_text()
    os.chdir(folder)
    duckdb.execute("SET VARIABLE n = ?::BIGINT", [int(rows)])
    duckdb.execute("SET VARIABLE flights = ?", [str(PARTS["flights"].folder / "flights.csv")])
    duckdb.execute(script)


def query(base: str, changes: str, sql: str, key: str = "uuid") -> Any:
    """Runs the query on the rows that a table must hold after the changes."""
    duckdb.read_parquet(base).create_view("base")
    duckdb.read_parquet(changes or base).filter(str(bool(changes))).create_view("changes")
    duckdb.execute(
        f"""CREATE VIEW trips AS FROM base ANTI JOIN changes USING ({key})
           UNION ALL BY NAME FROM changes"""
    )
    return duckdb.execute(sql).fetchone()
