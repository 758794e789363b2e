import random
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import PROGRAM
from jar_tables import assert_is_sound, fails_with, values

import parka

EXTENSION = "SET spark.sql.extensions = org.apache.spark.sql.hudi.HoodieSparkSessionExtension;"


@pytest.fixture
def sql(spark, tmp_path):
    """Runs a script in a database of its own, and gives the last statement's rows."""

    def run(script):
        results = [spark.sql(statement).collect() for statement in script.split(";\n")]
        return sorted(map(tuple, results[-1]), key=repr)

    run(f"CREATE DATABASE own LOCATION '{tmp_path}';\nUSE own")
    yield run
    run("USE default;\nDROP DATABASE own CASCADE")


def create(options="preCombineField 'ts'"):
    return (
        "CREATE TABLE t (id BIGINT, ts BIGINT, v INT, p STRING) USING hudi PARTITIONED BY (p) "
        f"OPTIONS (primaryKey 'id', {options});\n"
        "INSERT INTO t VALUES (1, 5, 0, 'a'), (2, 5, 0, 'a'), (3, 5, 0, 'b'), (4, 5, 0, NULL)"
    )


def random_merge(pick):
    def row():
        return (
            f"({pick.randrange(8)}L, {stamps.pop()}L, {pick.randrange(4)}, '{pick.choice('ab')}')"
        )

    def maybe(condition):
        return pick.choice(["", f"AND {condition}"])

    stamps = pick.sample(range(1000), 6)
    source = f"(SELECT * FROM VALUES {', '.join(row() for _ in range(6))} AS x(id, ts, v, p))"
    clauses = [
        pick.choice(["", "WHEN MATCHED AND s.v = 0 THEN DELETE"]),
        f"WHEN MATCHED {maybe('s.v > t.v')} THEN UPDATE SET "
        + pick.choice(["v = t.v + s.v, ts = s.ts", "p = s.p, ts = s.ts", "t.v = 9"]),
        pick.choice(["", f"WHEN NOT MATCHED {maybe('s.v < 3')} THEN INSERT *"]),
        pick.choice(
            [
                "",
                "WHEN NOT MATCHED BY SOURCE AND t.v = 1 THEN DELETE",
                "WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = 1",
            ]
        ),
    ]
    on = pick.choice(
        ["t.id = s.id"] * 3 + ["t.id = s.id AND t.p = s.p", "t.id = s.id AND t.v = s.v"]
    )
    return f"MERGE INTO t USING {source} s ON {on} {' '.join(clauses)}"


@pytest.mark.parametrize("options", ["type 'mor'", "'hoodie.index.type' 'GLOBAL_BLOOM'"])
def test_merge_does_what_parkas_own_sql_does(sql, tmp_path, options):
    def own(script):
        rows = parka.sql(EXTENSION + script, warehouse=tmp_path / "own").to_pylist()
        return sorted((tuple(row.values()) for row in rows), key=repr)

    def outcome(run, merge):
        try:
            run(merge)
        except Exception as error:
            if "ParkaException" not in str(error) and not isinstance(error, parka.ParkaError):
                raise
            return True
        return run("SELECT id, ts, v, p FROM t")

    pick, outcomes = random.Random(options), []
    for run in (sql, own):
        run(create(f"preCombineField 'ts', {options}"))
    for _ in range(14):
        merge = random_merge(pick)
        outcomes.append(outcome(own, merge))
        assert outcome(sql, merge) == outcomes[-1], merge
    assert 0 < outcomes.count(True) < 10
    assert_is_sound(tmp_path / "t")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE t SET id = 9", "can't set id, which is part of the key"),
        ("UPDATE t SET v = 1e20", "overflow"),
        ("UPDATE t SET v = 1, v = 2", "v is given twice"),
        ("INSERT INTO t (id, nope) VALUES (1, 2)", "no column nope"),
        ("INSERT INTO t VALUES (1, 2)", "not enough data columns"),
        (
            "MERGE INTO t USING (SELECT 1 AS id, explode(array(1, 2)) AS v) s "
            "ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = s.v",
            "several source rows",
        ),
        (
            "MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
            "needs the column ts",
        ),
        (
            "CREATE TABLE u (a INT) USING hudi PARTITIONED BY (bucket(4, a))",
            "partitioned by columns",
        ),
        ("CALL nothing()", "isn't supported"),
        ("SHOW COMPACTION ON t; TRUNCATE TABLE t", "Syntax error"),
    ],
)
def test_a_wrong_statement_changes_nothing(sql, statement, message):
    sql(create("type 'cow'"))
    with fails_with(message):
        sql(statement)
    assert sql("SELECT count(*), sum(v) FROM t") == [(4, 0)]


def test_an_update_runs_again_after_a_conflict(spark, sql, tmp_path):
    sql(create())
    table, rival = str(tmp_path / "t"), tmp_path / "rival.parquet"
    row = pa.table({"id": [1], "ts": [5], "v": [10], "p": ["a"]})
    pq.write_table(row, rival)

    def after_a_rival(value, command=(str(PROGRAM), "write", table, str(rival))):

        if rival.exists():
            subprocess.run(command, check=True)
            rival.unlink()
        return value

    spark.udf.register("after_a_rival", after_a_rival, "int")
    sql("UPDATE t SET v = after_a_rival(v) + 1 WHERE id = 1")
    assert sql("SELECT v FROM t WHERE id = 1") == [(11,)]


def test_statements_with_subqueries_views_and_fields(sql):
    sql(create())
    assert sql("""ALTER TABLE t ADD COLUMNS (s STRUCT<a: INT, b: STRING> COMMENT 'it\\'s \\\\');
        WITH few AS (SELECT id FROM t WHERE id < 3)
        UPDATE t SET s.a = id WHERE id IN (SELECT id FROM few);
        WITH next AS (SELECT max(id) + 1 AS id FROM t)
        INSERT INTO t (id, ts, p) SELECT id, 1, 'c' FROM next;
        WITH old AS (SELECT * FROM t)
        MERGE INTO t USING old ON t.id = old.id + 2 AND old.id > 1 WHEN MATCHED THEN DELETE;
        DELETE FROM t x WHERE EXISTS (SELECT 1 FROM t WHERE t.id = x.id + 2);
        EXPLAIN TRUNCATE TABLE t;
        SELECT id, s.a FROM t""") == [(2, 2), (3, None)]  # fmt: skip


def test_a_struct_in_another_order_is_refused(sql):
    sql(create() + ";\n/* 🚀 */ ALTER TABLE t ADD COLUMNS (s STRUCT<a: INT, b: INT> COMMENT '🚀')")
    with fails_with("in another order"):
        sql("UPDATE t SET s = named_struct('b', 1, 'a', 2)")


def test_a_merge_may_convert_its_own_ordering_value(sql):
    assert sql(create() + """;
        MERGE INTO t USING (SELECT 1 AS id, '1970-01-01 00:01:00' AS ts) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET ts = unix_timestamp(s.ts);
        SELECT max(ts) FROM t""") == [(60,)]  # fmt: skip


def test_a_dataframes_operation_and_secrets_are_not_the_tables(spark, sql):
    options = {
        "hoodie.datasource.write.operation": "insert_overwrite_table",
        "hoodie.aws.secret.key": "hush",
    }
    for _ in range(2):
        writer = spark.range(2).selectExpr("id", "id AS p").write.format("hudi").options(**options)
        writer.partitionBy("p").mode("overwrite").saveAsTable("t")
        sql("INSERT INTO t VALUES (2, 2)")
        assert sql("SELECT count(*) FROM t") == [(3,)]
        assert "hoodie.aws.secret.key" not in dict(sql("SHOW TBLPROPERTIES t"))
    sql("ALTER TABLE t SET TBLPROPERTIES ('hoodie.datasource.overwrite.mode' = 'DYNAMIC')")
    spark.sql("SELECT 9L, 2L").write.format("hudi").mode("overwrite").insertInto("t")
    assert sql("SELECT id FROM t") == [(0,), (1,), (9,)]


def test_an_old_table_takes_inserts_as_upserts_and_outlasts_a_failed_query(sql, tmp_path):
    sql(create("preCombineField 'ts', 'read.start-commit' '29990101000000'"))
    properties = tmp_path / "t/.hoodie/hoodie.properties"
    properties.write_text(
        properties.read_text().replace("parka.properties.version=1", "hoodie.index.type=BLOOM")
    )
    assert sql("INSERT INTO t VALUES (1, 6, 1, 'a');\nSELECT count(*), sum(v) FROM t") == [(4, 1)]
    sql("DELETE FROM t")
    with fails_with("there is a table at"):
        sql(f"CREATE TABLE u USING hudi LOCATION '{tmp_path}/t' AS SELECT * FROM t")
    assert len(sql("CALL show_commits('t')")) == 3


def test_a_cached_table_follows_its_changes(spark, sql):
    sql(create() + ";\nCACHE TABLE t")
    assert "InMemory" in sql("EXPLAIN SELECT id FROM t")[0][0]
    sql("DELETE FROM t WHERE id > 1")
    assert values(spark.table("t")) == {1: 5}


def test_tables_are_replaced_and_dropped(spark, sql, tmp_path):
    sql(create())
    sql(
        "CREATE OR REPLACE TABLE t USING hudi OPTIONS (primaryKey 'n') AS SELECT id * 2 AS n FROM t"
    )
    sql("INSERT INTO t VALUES (1)")
    assert sql("SELECT _hoodie_record_key FROM t") == [(key,) for key in "12468"]
    spark.range(2).writeTo("t").using("hudi").tableProperty("primaryKey", "id").replace()
    spark.range(2, 3).writeTo("t").append()
    assert sql("SELECT id FROM t") == [(0,), (1,), (2,)]
    with fails_with("mine"):
        sql("CREATE TABLE u USING hudi AS SELECT if(id = 1, raise_error('mine'), id) AS n FROM t")
    sql(
        f"CREATE TABLE `e` (`a_b` INT) USING hudi LOCATION '{tmp_path}/it\\'s';\nDROP TABLE e PURGE"
    )
    assert [name for _, name, is_view in sql("SHOW TABLES") if not is_view] == ["t"]
    assert [path.name for path in tmp_path.iterdir()] == ["t"]


def test_properties_columns_and_procedures(spark, sql):
    sql(create("type 'mor'"))
    sql("""ALTER TABLE t SET TBLPROPERTIES ('hoodie.spark.sql.insert.into.operation' = 'upsert');
        INSERT INTO t VALUES (1, 6, 1, 'a');
        SET hoodie.schema.on.read.enable = true;
        ALTER TABLE own.t RENAME COLUMN v TO w;
        RESET hoodie.schema.on.read.enable""")
    assert sql("SELECT count(*), sum(w) FROM t") == [(4, 1)]
    assert "`w` INT" in sql("SHOW CREATE TABLE t")[0][0].replace(" w ", " `w` ")
    assert ("type", "mor") in sql("SHOW TBLPROPERTIES t")
    spark.sparkContext.setJobGroup("compaction", "")
    sql(
        "CALL run_compaction('run', 'own.t', "
        "options => 'hoodie.compact.inline.max.delta.commits=1')"
    )
    assert spark.sparkContext.statusTracker().getJobIdsForGroup("compaction")
    assert sql("SELECT sum(w) FROM hudi_query('t', 'read_optimized')") == [(1,)]
    assert sql("SELECT count(*) FROM t TIMESTAMP AS OF '2999-01-01'") == [(4,)]
    assert ("commit",) in sql("SELECT Action FROM hudi_query_timeline('t')")
