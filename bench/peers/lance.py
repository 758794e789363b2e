"""Lance, which has no partitions. DuckDB queries it through its scanner."""

from typing import Any

import duckdb
import lance
import pyarrow.dataset
import pyarrow.parquet


def load(table: str, source: str, partition: str) -> None:
    lance.write_dataset(pyarrow.dataset.dataset(source).scanner().to_reader(), table)


def upsert(table: str, source: str, key: str, ordering: str, partition: str) -> None:
    merge = lance.dataset(table).merge_insert(key)
    merge.when_matched_update_all(f"source.{ordering} >= target.{ordering}")
    merge.when_not_matched_insert_all().execute(pyarrow.parquet.read_table(source))


def query(table: str, sql: str) -> Any:
    duckdb.register("trips", lance.dataset(table))
    return duckdb.execute(sql).fetchone()
