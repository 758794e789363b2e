import json

import pytest
from harness import timeline_folder
from jar_tables import COLUMNS, KEYED, OPERATION, fails_with, read, rows_at, values, write

import parka


class Stream:
    """Follows a table, with one run of its query for each call."""

    def __init__(self, spark, folder, **options):
        self.spark, self.options = spark, options
        self.table, self.checkpoint = folder / "t", folder / "checkpoint"

    def take(self, *columns):
        rows = []
        source = self.spark.readStream.format("hudi").options(**self.options).load(str(self.table))
        query = source.selectExpr(*columns or ["id", "ts"]).writeStream.trigger(availableNow=True)
        query = query.foreachBatch(lambda batch, _: rows.extend(map(tuple, batch.collect())))
        query.option("checkpointLocation", str(self.checkpoint)).start().awaitTermination()
        return sorted(rows)

    def forget_last_batch(self):
        forget_last_batch(self.checkpoint)


def forget_last_batch(checkpoint):
    """As if the driver had died just before it recorded that."""
    last = max(int(file.name) for file in (checkpoint / "commits").glob("[0-9]*"))
    for file in (checkpoint / "commits").glob(f"*{last}*"):
        file.unlink()


def test_each_commit_is_read_once_even_if_it_completes_late(spark, tmp_path, table_type):
    stream = Stream(spark, tmp_path)
    write(rows_at(spark, 1, range(2)), stream.table, type=table_type)
    write(rows_at(spark, 2, [0]), stream.table)
    assert stream.take() == [(0, 2), (1, 1)]
    write(rows_at(spark, 3, [0]), stream.table)
    late = max(timeline_folder(stream.table).glob("*commit"))
    write(rows_at(spark, 4, [1]), stream.table)
    later = max(timeline_folder(stream.table).glob("*commit"))
    commit = json.loads(later.read_text())
    del commit["extraMetadata"]["parka.previous.commit"]
    later.write_text(json.dumps(commit))
    late.rename(tmp_path / "late")
    next(timeline_folder(stream.table).glob(f"{late.stem}*inflight")).write_bytes(b"")
    assert stream.take() == [(1, 4)]
    (tmp_path / "late").rename(late)
    assert stream.take() == [(0, 3)]
    assert stream.take() == []


def test_a_replayed_batch_has_the_same_rows(spark, tmp_path):
    stream = Stream(spark, tmp_path, **{"hoodie.datasource.streaming.startOffset": "latest"})
    write(rows_at(spark, 1, range(2)), stream.table, type="mor")
    assert stream.take() == []
    write(rows_at(spark, 2, [0]), stream.table)
    assert stream.take() == [(0, 2)]
    stream.forget_last_batch()
    write(rows_at(spark, 3, [0]), stream.table)
    parka.Table(stream.table).compact()
    assert stream.take() == [(0, 2), (0, 3)]


def test_a_stream_of_changes_and_a_rollback(spark, tmp_path):
    changes = {
        "hoodie.datasource.query.type": "incremental",
        "hoodie.datasource.query.incremental.format": "cdc",
    }
    stream = Stream(spark, tmp_path, **changes)
    write(rows_at(spark, 1, range(2)), stream.table)
    assert stream.take("op") == [("i",), ("i",)]
    write(rows_at(spark, 2, [0]), stream.table)
    write(rows_at(spark, 2, [1]), stream.table, **{OPERATION: "delete"})
    assert stream.take("op") == [("d",), ("u",)]
    table = parka.Table(stream.table)
    table.rollback(table.timeline().to_pylist()[-1]["instant"])
    with fails_with("no longer part of"):
        stream.take("op")


def run_sink(spark, folder, source_format="parka", to_table=None):
    rows = spark.readStream.schema(COLUMNS).parquet(str(folder / "in"))
    options = KEYED | {OPERATION: "insert", "checkpointLocation": str(folder / "checkpoint")}
    query = rows.writeStream.format(source_format).options(**options).trigger(availableNow=True)
    (query.toTable(to_table) if to_table else query.start(str(folder / "t"))).awaitTermination()


@pytest.mark.parametrize("first_sink", ["parka", "java"])
def test_a_replayed_batch_is_written_once(spark, tmp_path, first_sink):
    rows_at(spark, 1, [0]).write.parquet(str(tmp_path / "in"))
    run_sink(spark, tmp_path)
    if first_sink == "java":
        (file,) = timeline_folder(tmp_path / "t").glob("*.commit")
        commit = json.loads(file.read_text())
        del commit["extraMetadata"]["parka.spark.query"]
        commit["extraMetadata"]["_hudi_streaming_sink_checkpoint"] = '{"default_single_writer":"0"}'
        file.write_text(json.dumps(commit))
    forget_last_batch(tmp_path / "checkpoint")
    rows_at(spark, 1, [1]).write.mode("append").parquet(str(tmp_path / "in"))
    run_sink(spark, tmp_path)
    assert values(read(spark, tmp_path / "t")) == {0: 1, 1: 1}


def test_streams_by_a_tables_name(spark, tmp_path):
    spark.sql(
        f"CREATE TABLE sunk ({COLUMNS}) USING hudi PARTITIONED BY (p) "
        f"LOCATION '{tmp_path}/t' OPTIONS (primaryKey 'id', preCombineField 'ts')"
    )
    rows_at(spark, 1, [0]).write.parquet(str(tmp_path / "in"))
    run_sink(spark, tmp_path, "hudi", "sunk")
    query = spark.readStream.table("sunk").writeStream.format("memory").queryName("followed")
    query.trigger(availableNow=True).start().awaitTermination()
    assert values(spark.table("followed")) == {0: 1}
    spark.sql("DROP TABLE sunk")


def test_a_new_stream_of_a_table_that_has_had_an_erase(spark, tmp_path):
    spark.range(3).write.format("hudi").option("primaryKey", "id").save(str(tmp_path / "t"))
    parka.Table(tmp_path / "t").erase("id = 1")
    rows = spark.readStream.format("hudi").load(str(tmp_path / "t")).select("id")
    writer = rows.writeStream.format("memory").queryName("after_erase").trigger(availableNow=True)
    writer.start().awaitTermination()
    assert sorted(row.id for row in spark.table("after_erase").collect()) == [0, 2]
