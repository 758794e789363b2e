"""Plain partitioned Parquet, written and read by DuckDB."""

from datetime import date
from pathlib import Path
from typing import Any

import duckdb


def load(table: str, source: str, partition: str) -> None:
    duckdb.read_parquet(source).write_parquet(table, compression="snappy", partition_by=[partition])


def query(table: str, sql: str) -> Any:
    duckdb.read_parquet(f"{table}/*/*.parquet", hive_partitioning=True).create_view("trips")
    return duckdb.execute(sql).fetchone()


def query_files(folder: str, sql: str) -> Any:
    """Each file is a table. Dates come as text."""
    for file in Path(folder).glob("*.parquet"):
        duckdb.read_parquet(str(file)).create_view(file.stem)
    rows = duckdb.execute(sql).fetchall()
    return [[str(value) if isinstance(value, date) else value for value in row] for row in rows]
