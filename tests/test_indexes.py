"""How keys are found, and the indexes of the metadata table."""

import pytest
from judge import definition
from keyed_table import NO_UPKEEP, KeyedTable, values_of

SKIPPING = {
    "hoodie.metadata.enable": "true",
    "hoodie.enable.data.skipping": "true",
    "hoodie.fileIndex.dataSkippingFailureMode": "strict",
}
DEFINITION = ["--key=id", "--ordering=ts", "--partition-by=p"]


def indexes_of(parka, table):
    return {index["index"] for index in parka.report("index", table)}


@pytest.mark.parametrize("index", ["GLOBAL_BLOOM", "GLOBAL_SIMPLE", "RECORD_INDEX"])
def test_rows_move_between_partitions(parka, table_type, index):
    def write(rows, *flags):
        return parka.write(
            "t", [dict(zip(("id", "ts", "p"), row, strict=True)) for row in rows], *flags
        ).counts

    def places():
        return sorted(parka.sql("SELECT id, ts, _hoodie_partition_path FROM hudi_scan('t')"))

    write(
        [(1, 5, "a"), (2, 5, "a"), (3, 5, "a")],
        *DEFINITION,
        f"--type={table_type}",
        f"-ohoodie.index.type={index}",
    )
    assert write([(1, 6, "b"), (2, 4, "b"), (4, 1, "a"), (4, 2, "b")]) == {
        "inserted": 1,
        "updated": 1,
        "stale": 1,
        "replaced": 1,
    }
    assert places() == [(1, 6, "b"), (2, 5, "a"), (3, 5, "a"), (4, 2, "b")]
    write([(1, 7, "a")])
    write([(2, 7, "c")], "-ohoodie.bloom.index.update.partition.path=false")
    assert parka.write("t", [{"id": 3}], "--op=delete").counts == {"deleted": 1}
    assert places() == [(1, 7, "a"), (2, 7, "a"), (4, 2, "b")]
    parka.run("check", "t")


def test_buckets_are_told_from_the_stored_rows(parka, java):
    table = parka.folder / "t"
    options = definition("mor") | {
        "hoodie.index.type": "BUCKET",
        "hoodie.bucket.index.num.buckets": "5",
    }
    java.write(table, [{"id": key, "ts": 1} for key in range(60)], options)
    source = parka.parquet([{"id": key, "ts": 2} for key in range(50, 70)])
    assert "doesn't fit 8 buckets" in parka.fails(
        "write", table, source, "-ohoodie.bucket.index.num.buckets=8"
    )
    assert "bucket index" in parka.fails("write", table, source, "-ohoodie.index.type=BLOOM")
    assert parka.write(table, source).counts == {"inserted": 10, "updated": 10}
    java.write(table, [{"id": key, "ts": 3} for key in range(60, 70)], options)
    assert values_of(parka.rows(table)) == {key: 1 + (key >= 50) + (key >= 60) for key in range(70)}


def test_hbase_is_refused_for_the_record_index(parka):
    source = parka.parquet([{"id": 1}])
    message = parka.fails("write", "t", source, "--key=id", "-ohoodie.index.type=HBASE")
    assert "HBASE" in message and "RECORD_INDEX" in message


def test_indexes_built_on_a_live_table_serve_java(parka, java, table_type):
    table = KeyedTable(parka, table_type, NO_UPKEEP | {"hoodie.parquet.small.file.limit": 0})
    table.upsert(range(8))
    table.upsert([1, 9])
    built = ["column_stats", "partition_stats", "bloom_filters", "record_index"]
    for index in built:
        table.run("index", "--build", index)
    table.run("index", "--build", "secondary_index_by_ts", "--columns", "ts")
    assert indexes_of(parka, table.path) == {"files", "secondary_index_by_ts", *built}

    def agree():
        table.run("check")
        for ts in sorted(set(table.model.values())):
            expected = {key: value for key, value in table.model.items() if value == ts}
            assert table.values("--where", f"ts = {ts}") == expected
            assert values_of(java.rows(table.path, SKIPPING, f"ts = {ts}")) == expected

    table.upsert([1, 2, 10])
    table.delete([3, 9])
    agree()
    table.run("compact")
    agree()
    assert "secondary_index_by_ts" in parka.fails("index", table.path, "--drop", "record_index")
    # Without its timeline server, Java can't write to any table that has a secondary index.
    table.run("index", "--drop", "secondary_index_by_ts")
    options = definition(table_type, partition="part") | {
        "hoodie.metadata.enable": "true",
        "hoodie.metadata.record.index.enable": "true",
        "hoodie.index.type": "RECORD_INDEX",
    }
    java.write(table.path, table.next_rows([2, 3, 10]), options)
    agree()
    table.run("index", "--drop", "files")
    assert not (table.path / ".hoodie/metadata").exists()
    assert values_of(java.rows(table.path)) == table.model


def test_an_expression_index_stops_writes_until_it_is_dropped(parka, java):
    table = parka.folder / "t"
    options = definition("cow") | {"hoodie.metadata.enable": "true"}
    java.write(table, [{"id": 1, "ts": 1, "v": "A"}], options)
    name = java.attach(table)
    java.sql(
        f"CREATE INDEX low ON {name} USING column_stats(v) OPTIONS(expr='lower')",
        {
            "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.InProcessLockProvider"
        },
    )
    source = parka.parquet([{"id": 2, "ts": 1, "v": "B"}])
    assert f"parka index {table} --drop expr_index_low" in parka.fails("write", table, source)
    parka.run("index", table, "--drop", "expr_index_low")
    parka.write(table, source)
    assert [row["id"] for row in java.rows(table, SKIPPING, "lower(v) = 'b'")] == [2]
