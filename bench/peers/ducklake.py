"""DuckLake, with its catalog in a DuckDB file beside the data."""

import os
from pathlib import Path
from typing import Any

import duckdb

from tools.toolchain import PARTS

(EXTENSION,) = PARTS["peers"].folder.rglob("ducklake.duckdb_extension")
duckdb.load_extension(str(EXTENSION))


def attach(table: str) -> None:
    """By relative paths, so that a copy of the table doesn't refer to the original."""
    Path(table).mkdir(exist_ok=True)
    os.chdir(table)
    duckdb.execute("ATTACH 'ducklake:catalog.db' AS lake (DATA_PATH 'data')")


def load(table: str, source: str, partition: str) -> None:
    attach(table)
    duckdb.read_parquet(source).create_view("source")
    duckdb.execute(
        f"""CREATE TABLE lake.trips AS FROM source LIMIT 0;
            ALTER TABLE lake.trips SET PARTITIONED BY ({partition});
            INSERT INTO lake.trips FROM source"""
    )


def upsert(table: str, source: str, key: str, ordering: str, partition: str) -> None:
    attach(table)
    duckdb.read_parquet(source).create_view("source")
    duckdb.execute(
        f"""MERGE INTO lake.trips t USING source s
            ON t.{key} = s.{key} AND t.{partition} = s.{partition}
            WHEN MATCHED AND s.{ordering} >= t.{ordering} THEN UPDATE
            WHEN NOT MATCHED THEN INSERT"""
    )


def query(table: str, sql: str) -> Any:
    attach(table)
    return duckdb.execute(f"USE lake; {sql}").fetchone()
