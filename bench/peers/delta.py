"""Delta Lake, through delta-rs."""

from typing import Any

import deltalake
import pyarrow.dataset
import pyarrow.parquet


def load(table: str, source: str, partition: str) -> None:
    rows = pyarrow.dataset.dataset(source).scanner().to_reader()
    deltalake.write_deltalake(table, rows, partition_by=[partition])


def upsert(table: str, source: str, key: str, ordering: str, partition: str) -> None:
    same_key = f"t.{key} = s.{key} AND t.{partition} = s.{partition}"
    merge = deltalake.DeltaTable(table).merge(
        pyarrow.parquet.read_table(source), same_key, source_alias="s", target_alias="t"
    )
    merge.when_matched_update_all(
        f"s.{ordering} >= t.{ordering}"
    ).when_not_matched_insert_all().execute()


def query(table: str, sql: str) -> Any:
    builder = deltalake.QueryBuilder().register("trips", deltalake.DeltaTable(table))
    (row,) = pyarrow.table(builder.execute(sql).read_all()).to_pylist()
    return list(row.values())
