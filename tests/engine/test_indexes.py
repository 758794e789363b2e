"""How keys are found, and the indexes of the metadata table."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import VERSION_9, data_files, timeline_folder
from java_reference import definition
from keyed_table import NO_SERVICES, KeyedTable, values_of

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


@pytest.mark.parametrize("key", ["id", "id,n"])
def test_a_random_file_id_that_begins_with_digits_is_no_bucket(parka, key):
    rows = [{"id": number, "n": 1, "value": 1} for number in range(5)]
    parka.write("t", rows, f"--key={key}", "-ohoodie.metadata.enable=false")
    (file,) = data_files(parka.folder / "t", "*.parquet")
    (commit,) = timeline_folder(parka.folder / "t").glob("*.commit")
    unchecked = re.sub(r'"parkaCrc32"\s*:\s*"\w+",', "", commit.read_text())
    commit.write_text(unchecked.replace(file.name[:8] + "-", "00053167-"))
    file.rename(file.with_name("00053167" + file.name[8:]))

    rows = [{"id": number, "n": 1, "value": 2} for number in range(8)]
    assert parka.write("t", rows).counts == {"updated": 5, "inserted": 3}
    assert sorted(parka.rows("t"), key=lambda row: row["id"]) == rows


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


def test_an_hbase_index_must_say_where_it_is(parka):
    source = parka.parquet([{"id": 1}])
    message = parka.fails("write", "t", source, "--key=id", "-ohoodie.index.type=HBASE")
    assert "hoodie.index.hbase.zkquorum" in message
    assert not (parka.folder / "t").exists()


def test_indexes_built_on_a_live_table_serve_java(parka, java, table_type):
    table = KeyedTable(
        parka,
        table_type,
        NO_SERVICES | {"hoodie.parquet.small.file.limit": 0, "hoodie.write.table.version": 9},
    )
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


def keyed(*rows):
    return [dict(zip(("id", "ts", "p"), row, strict=True)) for row in rows]


def found(parka, where):
    return sorted((row["p"], row["ts"]) for row in parka.rows("t", "--where", where))


@pytest.mark.parametrize("way", ["rollback", "drop-partition", "delete"])
def test_a_key_that_was_in_two_groups_is_still_found(parka, table_type, way):
    flags = [*DEFINITION, f"--type={table_type}", "-ohoodie.index.type=RECORD_INDEX"]
    parka.write("t", keyed((1, 1, "a"), (2, 1, "c")), *flags)
    assert "two file groups" not in parka.write("t", keyed((3, 1, "c")), "--op=bulk_insert").text
    copy = parka.write("t", keyed((1, 2, "b")), "--op=insert_overwrite")
    assert "two file groups" in copy.text
    assert found(parka, "id = 1") == [("a", 1), ("b", 2)]
    if way == "delete":
        parka.write("t", [{"id": 1}], "--op=delete")
    else:
        parka.run(way, "t", copy.instant if way == "rollback" else "b")
    assert found(parka, "id = 1") == [("a", 1)] * (way != "delete")
    parka.write("t", keyed((1, 3, "a")))
    assert found(parka, "id = 1") == [("a", 3)]


def test_an_index_that_is_built_later_keeps_keys_within_partitions(parka, table_type):
    parka.write(
        "t", keyed((1, 1, "a"), (2, 1, "b")), *DEFINITION, VERSION_9, f"--type={table_type}"
    )
    parka.run("index", "t", "--build=secondary_index_ts", "--columns=ts")
    assert parka.write("t", keyed((2, 2, "b"))).counts == {"updated": 1}
    assert parka.write("t", keyed((1, 2, "b"))).counts == {"inserted": 1}
    assert parka.write("t", keyed((1, 3, "a"))).counts == {"updated": 1}
    assert found(parka, "id = 1") == [("a", 3), ("b", 2)]


@pytest.mark.parametrize("way", ["restore", "rollback"])
def test_statistics_follow_an_undone_change_of_columns(parka, way):
    rows = [{"id": 1, "p": "a", "v": 10, "w": 500}, {"id": 2, "p": "b", "v": 20, "w": 600}]
    parka.write("t", rows, "--key=id", "--partition-by=p")
    parka.run("index", "t", "--build=column_stats")
    parka.run("savepoint", "t")
    parka.sql(
        """CREATE TABLE t USING hudi LOCATION 't'; SET hoodie.schema.on.read.enable = true;
           ALTER TABLE t DROP COLUMN v; ALTER TABLE t RENAME COLUMN w TO v"""
    )
    changes = [
        i["instant"] for i in parka.report("timeline", "t") if i["operation"] == "alter_schema"
    ]
    for instant in [[]] if way == "restore" else [[changes[1]], [changes[0]]]:
        parka.run(way, "t", *instant)
    assert parka.rows("t", "--where=v = 10") == rows[:1]
    assert "column_stats" in indexes_of(parka, "t")


def test_a_restore_past_an_indexed_column_is_refused_whole(parka):
    parka.write("t", [{"id": 1}], "--key=id", VERSION_9)
    parka.run("savepoint", "t")
    parka.write("t", [{"id": 1, "n": 5}])
    parka.run("index", "t", "--build=secondary_index_n", "--columns=n")
    assert "--drop secondary_index_n" in parka.fails("restore", "t")
    assert parka.write("t", [{"id": 1, "n": 6}]).counts == {"updated": 1}


@pytest.mark.parametrize("option", ["bucket.index.num.buckets=8", "index.type=BLOOM"])
def test_recorded_buckets_do_not_change(parka, option):
    source = parka.parquet([{"id": 1}])
    parka.write(
        "t", source, "--key=id", "-ohoodie.index.type=BUCKET", "-ohoodie.bucket.index.num.buckets=4"
    )
    for operation in ("upsert", "insert_overwrite_table"):
        assert "records" in parka.fails(
            "write", "t", source, "--op", operation, f"-ohoodie.{option}"
        )


@pytest.mark.parametrize("memory", ["1GB", "128MB"])
def test_a_load_in_bucket_order_keeps_each_keys_last_row(parka, table_type, memory):
    """Staging orders a first load by bucket, and planning a later one. They must agree."""
    rows = [{"id": n % 150_000, "p": n % 2, "v": n, "wide": "x" * 250} for n in range(200_000)]
    source = parka.folder / "rows.parquet"
    pq.write_table(pa.Table.from_pylist(rows), source, row_group_size=30_000)
    flags = ["--key=id", "--partition-by=p", f"--type={table_type}", f"--memory-limit={memory}"]
    flags += ["-ohoodie.index.type=BUCKET", "-ohoodie.bucket.index.num.buckets=7"]
    parka.write("later", [{"id": -1, "p": 9, "v": 0, "wide": ""}], *flags)
    found = {}
    for table in ("first", "later"):
        parka.write(table, source.name, *flags)
        found[table] = parka.sql(
            f"""SELECT p, left(_hoodie_file_name, 8), count(*), sum(id), sum(v)
                FROM hudi_scan('{table}') WHERE p < 9 GROUP BY 1, 2 ORDER BY 1, 2"""
        )
    assert found["first"] == found["later"]
    assert len(found["first"]) == 14
    assert sum(bucket[4] for bucket in found["first"]) == sum(range(50_000, 200_000))


def test_an_insert_into_merge_on_read_buckets_loses_no_newer_row(parka):
    def row(p, ts, deleted=False):
        return {"id": 1, "p": p, "ts": ts, "_hoodie_is_deleted": deleted}

    buckets = ["-ohoodie.index.type=BUCKET", "-ohoodie.bucket.index.num.buckets=1"]
    parka.write("t", [row("a", 5)], *DEFINITION, "--type=mor", *buckets)
    parka.write("t", [row("b", 10, deleted=True)])
    parka.write("t", [row("b", 1), row("b", 100)], "--op=insert")
    source = parka.parquet([row("a", None), row("a", 2)])
    assert "ordering value is null" in parka.fails("write", "t", source, "--op=insert")
    found = sorted((one["p"], one["ts"]) for one in parka.rows("t"))
    assert found == [("a", 5), ("b", 1), ("b", 100)]
    parka.write("t", [row("a", 6, deleted=True)], "--op=insert")
    assert {one["p"] for one in parka.rows("t")} == {"b"}


def test_buckets_with_fixed_ids_take_rows_after_they_are_replaced(parka):
    options = {
        "hoodie.index.type": "BUCKET",
        "hoodie.bucket.index.num.buckets": 1,
        "hoodie.write.concurrency.mode": "NON_BLOCKING_CONCURRENCY_CONTROL",
    }
    table = KeyedTable(parka, "mor", options)
    table.upsert([0, 1])
    table.overwrite([2])
    table.verify()
    table.run("drop-partition", "p1")
    del table.model[1]
    table.upsert([2, 3])
    table.verify()


def test_a_key_with_commas_and_no_colon_is_hashed_whole(parka):
    buckets = ["-ohoodie.index.type=BUCKET", "-ohoodie.bucket.index.num.buckets=16"]
    parka.write("t", [{"id": "Smith,John"}], "--key=id", "-ohoodie.write.table.version=6", *buckets)
    assert parka.rows("t", "--meta")[0]["_hoodie_file_name"].startswith("00000003")
