"""Parka's tasks on Spark, with Java Hudi as the reference."""

import multiprocessing
import random
import signal

import on_cluster
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import META, data_files, unordered

import parka

KEYED = {"key": "id", "ordering": "ts", "partition_by": "p"}
COLUMNS = "id long, ts long, p string, _hoodie_is_deleted boolean"


def plain(rows):
    return unordered({k: v for k, v in row.items() if k not in META} for row in rows)


def counts(result):
    return result.inserted, result.updated, result.deleted, result.stale + result.superseded


def assert_no_stray_file(table):
    assert parka.Table(table).check().to_pylist() == []
    assert [path for path in table.rglob(".parka-staging/**/*") if path.is_file()] == []


SET_UPS = {
    "bloom": {},
    "global": {"hoodie.index.type": "GLOBAL_BLOOM"},
    "bucket": {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 3},
    "record": {"hoodie.index.type": "RECORD_INDEX"},
    "six": {"hoodie.write.table.version": 6, "cdc.enabled": True},
}


@pytest.mark.parametrize(
    "set_up", ["bloom", *(pytest.param(name, marks=pytest.mark.long) for name in list(SET_UPS)[1:])]
)
def test_spark_writes_what_one_process_would(java, tmp_path, table_type, set_up):
    spark, pick = java.spark, random.Random(set_up)
    ours, twin = tmp_path / "ours", tmp_path / "twin"
    options = SET_UPS[set_up] | {"hoodie.compact.inline.max.delta.commits": 3}
    for step, op in enumerate(["upsert", "upsert", "delete", "upsert"]):
        # So small that each partition is divided among tasks.
        spark.conf.set("spark.parka.write.bytesPerTask", "2000" if step % 2 else "1m")
        stamps = pick.sample(range(1000), 60)
        rows = [
            (pick.randrange(50), ts * 4 + step, pick.choice("ab"), pick.random() < 0.2)
            for ts in stamps
        ]
        rows = rows[:10] if op == "delete" else rows
        frame = spark.createDataFrame(rows, COLUMNS)
        arguments = {"op": op, "type": table_type, "options": options, **KEYED}
        result = parka.spark.write(frame, ours, **arguments)
        same = pa.Table.from_pylist([dict(zip(frame.columns, row, strict=True)) for row in rows])
        assert counts(result) == counts(parka.write(twin, same, **arguments))
    spark.conf.unset("spark.parka.write.bytesPerTask")
    expected = plain(parka.read(twin).to_pylist())
    assert plain(java.rows(ours)) == expected
    assert plain(row.asDict() for row in parka.spark.read(spark, ours).collect()) == expected
    assert_no_stray_file(ours)


def test_services_reads_and_modes(java, tmp_path):
    spark, table = java.spark, tmp_path / "t"
    rows = spark.range(40).selectExpr(
        "id",
        "1 AS ts",
        "concat('p', id % 4) AS p",
        "timestamp'2024-01-02 03:04:05.678901' AS at",
        "map('k', array(id)) AS m",
    )
    first = parka.spark.write(rows, table, type="mor", **KEYED).instant
    before = parka.spark.read(spark, table, columns=["id"])
    parka.spark.write(
        rows.where("id < 6").selectExpr("id", "2 AS ts", "p", "at", "m", "1.5 AS new"), table
    )
    assert "Compacted 4" in parka.spark.compact(spark, table).summary
    assert "Clustered 4" in parka.spark.cluster(spark, table, sort_by="id").summary
    assert plain(java.rows(table)) == plain(parka.read(table).to_pylist())
    assert (
        parka.spark.read(spark, table, columns=rows.columns, as_of=first).sort("id").collect()
        == rows.collect()
    )
    assert_no_stray_file(table)
    parka.spark.write(rows.where("p < 'p2'").selectExpr("*", "2.5 AS new"), table, "overwrite")
    assert before.count() == 40

    for file in data_files(table / "p0", "*.parquet"):
        file.write_bytes(b"x" * file.stat().st_size)
    some = parka.spark.read(spark, table, columns="id", where="p = 'p1' AND id < 9")
    assert [tuple(row) for row in some.sort("id").collect()] == [(1,), (5,)]


def test_files_are_not_skipped_by_a_time_in_another_zone(java, tmp_path):
    table, spark = tmp_path / "t", java.spark
    at = pa.array([1_704_139_200_000_000, 0], pa.timestamp("us", "UTC"))  # 2024-01-01 20:00
    rows = pa.table({"id": [1, 2], "at": at, "p": ["a", "b"]})
    options = {"hoodie.metadata.enable": True, "hoodie.metadata.index.column.stats.enable": True}
    parka.write(table, rows, key="id", partition_by="p", options=options)
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        assert parka.spark.read(spark, table, where="at >= '2024-01-02 00:00:00'").count() == 1
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)


def test_a_bulk_insert_writes_from_each_input_partition(java, tmp_path):
    table, arguments = tmp_path / "t", {"op": "bulk_insert", "key": [], "partition_by": "p"}
    rows = java.spark.range(0, 30, 1, 3).selectExpr("id", "concat('p', id % 2) AS p")
    assert parka.spark.write(rows, table, **arguments).inserted == 30
    assert len(data_files(table, "*.parquet")) == 6
    with pytest.raises(parka.InvalidInputError, match="partition 2 of the DataFrame, row 10"):
        parka.spark.write(rows.selectExpr("id", "if(id = 29, '..', p) AS p"), table, **arguments)
    found = java.spark.read.format("hudi").load(str(table)).collect()
    assert sorted(row.id for row in found) == list(range(30))
    assert len({row["_hoodie_record_key"] for row in found}) == 30
    assert_no_stray_file(table)


@pytest.mark.long
def test_a_bad_row_is_named_and_makes_no_table(java, tmp_path):
    rows = java.spark.createDataFrame([(1,), (None,)], "id long").coalesce(1)
    with pytest.raises(
        parka.InvalidInputError, match="partition 0 of the DataFrame, row 2, column id"
    ):
        parka.spark.write(rows, tmp_path / "t", key="id")
    assert not (tmp_path / "t").exists()


@pytest.mark.long
def test_on_remote_storage(java, s3):
    table, options = s3.new_folder(), s3.settings()
    for ts in (1, 2):
        rows = java.spark.range(9).selectExpr("id", f"{ts} AS ts", "concat('p', id % 2) AS p")
        parka.spark.write(rows, table, options=options, type="mor", **KEYED)
    parka.spark.compact(java.spark, table, options)
    assert parka.spark.read(java.spark, table, options).groupBy().sum("ts").first()[0] == 18
    assert not any("staging" in name for name in s3.contents(table))


def in_own_process(function, *arguments):
    """Returns its exit status. A process has one Spark, and these need one without Hudi."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join(1500)
    return process.exitcode


@pytest.mark.long
def test_a_cluster_takes_more_than_its_driver_holds_and_loses_an_executor(java, tmp_path):
    table = tmp_path / "t"
    assert in_own_process(on_cluster.load_upsert_compact_and_read, tmp_path, table) == 0
    found = java.spark.read.format("hudi").load(str(table)).selectExpr(*on_cluster.MEASURES).first()
    assert tuple(found) == on_cluster.EXPECTED
    assert_no_stray_file(table)


@pytest.mark.long
def test_a_streaming_query_that_is_killed_applies_each_batch_once(tmp_path):
    (tmp_path / "in").mkdir()
    for i in range(4):
        pq.write_table(pa.table({"id": [i]}), tmp_path / "in" / f"{i}.parquet")
    assert in_own_process(on_cluster.stream, tmp_path, 1) == -signal.SIGKILL
    assert parka.read(tmp_path / "t").to_arrow().num_rows == 2
    assert in_own_process(on_cluster.stream, tmp_path, None) == 0
    assert sorted(parka.read(tmp_path / "t").to_arrow()["id"].to_pylist()) == [0, 1, 2, 3]
