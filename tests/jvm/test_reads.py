import random

import pyarrow as pa
import pytest
from harness import data_files
from jar_tables import KEYED, fails_with, read, rows_at, values, write

import parka

STATISTICS = {"hoodie.metadata.enable": "true", "hoodie.metadata.index.column.stats.enable": "true"}
VALUES = {
    "n": ["-5", "0", "7", "2147483647"],
    "f": ["float(0.1)", "float(-0.0)", "float('NaN')", "float('inf')", "float(2.5)"],
    "d": ["-1.25BD", "0.00BD", "9.99BD"],
    "s": ["''", "'a'", "'ab'", "'b'", "'é'", "'😀'"],
    "day": ["date'1969-12-31'", "date'2024-02-29'"],
    "at": ["timestamp'2024-01-01 00:00:00.000001'", "timestamp'2024-01-01 09:00:00'"],
    "flag": ["true", "false"],
    "p": ["'x'", "'xy'", "'z'"],
}


def random_condition(pick, depth=0):
    if depth < 2 and pick.random() < 0.4:
        parts = [random_condition(pick, depth + 1) for _ in range(2)]
        return pick.choice(["({} AND {})", "({} OR {})", "NOT ({} AND {})"]).format(*parts)
    column = pick.choice(list(VALUES))
    forms = [
        "{c} = {0}",
        "{c} < {0}",
        "{0} <= {c}",
        "{c} > {0}",
        "{c} <=> {0}",
        "{c} IN ({0}, {1})",
    ]
    forms += ["{c} IS NULL", "{c} IS NOT NULL"] + ["startswith({c}, {0})"] * (column in "sp")
    return pick.choice(forms).format(*pick.choices(VALUES[column], k=2), c=column)


def test_pushdown_keeps_every_matching_row(spark, tmp_path):
    pick = random.Random(22)
    rows = [
        ", ".join(
            [str(key), "0", *(pick.choice([*choices, "NULL"]) for choices in VALUES.values())]
        )
        for key in range(40)
    ]
    listed = ", ".join(f"({row})" for row in rows)
    model = spark.sql(f"SELECT * FROM VALUES {listed} AS t(id, ts, {', '.join(VALUES)})")
    bulk = {"hoodie.datasource.write.operation": "bulk_insert"}
    write(model.repartition(8), tmp_path, **STATISTICS | bulk)
    table = read(spark, tmp_path)
    for _ in range(60):
        condition = random_condition(pick)
        assert values(table.where(condition)) == values(model.where(condition)), condition


def test_filters_joins_and_limits_reach_the_engine(spark, tmp_path):
    write(rows_at(spark, 1, range(6)), tmp_path)
    for file in data_files(tmp_path / "p0", "*.parquet"):
        file.write_bytes(b"x" * file.stat().st_size)
    table = read(spark, tmp_path)
    with fails_with("ParkaException.*p0/"):
        table.collect()
    assert values(table.where("p = 'p1' AND id < 5")) == {1: 1, 3: 1}
    wanted = spark.range(2).selectExpr("concat('p', id) AS p", "id AS n").where("n * n > 0")
    assert len(values(table.join(wanted.hint("broadcast"), "p"))) == 3
    plan = table.select("id").limit(2)._jdf.queryExecution().executedPlan().toString()
    assert "PushedLimit: 2" in plan and "ColumnarToRow" in plan and "ts#" not in plan


def test_spark_is_told_sizes_and_shows_rows_and_bytes(spark, tmp_path):
    def totals(*metrics):
        spark._jsc.sc().listenerBus().waitUntilEmpty()
        tracker, store = spark.sparkContext.statusTracker(), spark._jsc.sc().statusStore()
        jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup(metrics[0]))
        stages = [store.lastStageAttempt(stage) for job in jobs for stage in job.stageIds]
        return [sum(getattr(stage, metric)() for stage in stages) for metric in metrics]

    spark.sparkContext.setJobGroup("outputRecords", "")
    write(rows_at(spark, 1, range(100)), tmp_path)
    size = sum(file.stat().st_size for file in data_files(tmp_path, "*.parquet"))
    assert totals("outputRecords", "outputBytes") == [100, size]
    spark.sparkContext.setJobGroup("inputRecords", "")
    table = read(spark, tmp_path)
    table.collect()
    rows, read_bytes = totals("inputRecords", "inputBytes")
    assert rows == 100 and read_bytes > size / 2
    statistics = table._jdf.queryExecution().optimizedPlan().stats()
    assert (statistics.sizeInBytes(), statistics.rowCount().get()) == (size, 100)


def test_a_dataframe_keeps_its_snapshot_or_fails(spark, tmp_path):
    options = {
        "hoodie.index.type": "RECORD_INDEX",
        "hoodie.record.index.update.partition.path": "true",
    }
    write(rows_at(spark, 1, range(4)), tmp_path, **options)
    before = read(spark, tmp_path)
    write(spark.sql("SELECT 0L AS id, 2L AS ts, 'p1' AS p"), tmp_path, **options)
    assert (
        values(before.where("id = 0")) == values(before.where("_hoodie_record_key = '0'")) == {0: 1}
    )
    parka.Table(tmp_path).clean(options={"hoodie.clean.fileversions.retained": 1})
    with fails_with("the cleaner has overtaken this read"):
        before.where("ts > 0").collect()


def test_a_dataframe_keeps_its_columns(spark, tmp_path):
    write(rows_at(spark, 1, [0]).selectExpr("*", "7 AS n"), tmp_path / "t")
    before = read(spark, tmp_path / "t")
    script = f"""CREATE TABLE t USING hudi LOCATION '{tmp_path}/t';
        SET hoodie.schema.on.read.enable = true;
        ALTER TABLE t DROP COLUMN n; ALTER TABLE t ADD COLUMNS (n INT)"""
    parka.sql(script, warehouse=tmp_path / "warehouse")
    assert (before.first().n, read(spark, tmp_path / "t").first().n) == (7, None)


def test_a_python_function_may_outlast_its_task(spark, tmp_path):
    write(spark.range(200_000).selectExpr("id", "1 AS ts", "'p' AS p"), tmp_path)
    spark.udf.register("in_python", len, "int")
    rows = read(spark, tmp_path).coalesce(1).selectExpr("in_python(p)")
    assert [rows.first()[0] for _ in range(5)] == [1] * 5


def test_types_that_spark_lacks_are_converted(spark, tmp_path):
    millis = pa.timestamp("ms", "UTC")
    columns = {
        "id": [1],
        "at": pa.array([1500], millis),
        "all": pa.array([[1500]], pa.list_(millis)),
    }
    parka.sql(
        f"CREATE TABLE t (id BIGINT, at TIMESTAMP(3), all ARRAY<TIMESTAMP(3)>) USING hudi "
        f"LOCATION '{tmp_path}/t' OPTIONS (primaryKey 'id')",
        warehouse=tmp_path / "w",
    )
    parka.write(tmp_path / "t", pa.table(columns))
    found = read(spark, tmp_path / "t").where("at = timestamp_millis(1500)")
    assert (
        tuple(found.selectExpr("unix_micros(at)", "unix_micros(all[0])").first())
        == (1_500_000,) * 2
    )


def test_an_old_jobs_glob_and_a_given_schema(spark, tmp_path):
    write(rows_at(spark, 1, range(2)), tmp_path)
    assert values(read(spark, f"{tmp_path}/*/*")) == {0: 1, 1: 1}
    typed = spark.read.format("hudi").schema("ts long, id long").load(str(tmp_path))
    assert sorted(map(tuple, typed.collect())) == [(1, 0), (1, 1)]
    with fails_with("id of .* is BIGINT, and this DataFrame has it as INT"):
        spark.read.format("hudi").schema("id int").load(str(tmp_path)).collect()


@pytest.mark.parametrize("source", ["hadoop", "session", "option"])
def test_hadoops_settings_and_credentials_reach_the_engine(spark, s3, source):
    session, table, options = spark.newSession(), s3.new_folder(), {}
    hadoop = spark._jsc.hadoopConfiguration()
    setters = {"hadoop": hadoop.set, "session": session.conf.set, "option": options.__setitem__}
    try:
        for key, value in s3.settings().items():
            setters[source](key, value)
        spark._jvm.org.apache.spark.sql.SparkSession.setActiveSession(session._jsparkSession)
        write(rows_at(session, 1, range(2)), table, **options)
        found = read(session, table, **options)
        assert values(found) == {0: 1, 1: 1}
        assert s3.settings()["fs.s3a.secret.key"] not in found._jdf.queryExecution().toString()
    finally:
        spark._jvm.org.apache.spark.sql.SparkSession.setActiveSession(spark._jsparkSession)
        for key in s3.settings():
            hadoop.unset(key)


def test_a_catalogs_table_is_read_without_parkas_catalog(spark, tmp_path):
    write(rows_at(spark, 1, range(4)), tmp_path, **KEYED)
    spark.sql(f"CREATE TABLE plain USING hudi LOCATION '{tmp_path}'")
    session = spark.newSession()
    session.conf.unset("spark.sql.catalog.spark_catalog")
    assert values(session.table("plain").where("p = 'p1' AND id > 1")) == {3: 1}
    write(rows_at(spark, 2, [3]), tmp_path)
    assert values(session.table("plain").where("id = 3")) == {3: 2}
    spark.sql("DROP TABLE plain")
