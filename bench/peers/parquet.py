"""Plain partitioned Parquet, written and read by DuckDB."""

from typing import Any

import duckdb

duckdb.execute("SET enable_progress_bar = false")


def load(table: str, source: str, partition: str) -> None:
    duckdb.read_parquet(source).write_parquet(table, compression="snappy", partition_by=[partition])


def query(table: str, sql: str) -> Any:
    duckdb.read_parquet(f"{table}/*/*.parquet", hive_partitioning=True).create_view("trips")
    return duckdb.execute(sql).fetchone()
