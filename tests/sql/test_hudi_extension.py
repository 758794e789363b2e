"""With Hudi's spark.sql.extensions, a session has Java's defaults. The scenarios confirm them."""

import pytest
from cases import HUDI_EXTENSION

TABLE = """CREATE TABLE t (id INT, ts INT, zone STRING) USING hudi PARTITIONED BY (zone)
    TBLPROPERTIES (type = '{}', primaryKey = '{}', preCombineField = 'ts');"""
TWICE = "INSERT INTO t VALUES (1, 1, 'a'); INSERT INTO t VALUES (1, 2, 'a'); SELECT ts FROM t"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [2]),
        (["--conf=spark.sql.extensions=com.example.Other"], [2]),
        ([HUDI_EXTENSION], [1, 2]),
        ([HUDI_EXTENSION + ",com.example.Other"], [1, 2]),
        ([HUDI_EXTENSION, "--conf=hoodie.spark.sql.insert.into.operation=upsert"], [2]),
        ([HUDI_EXTENSION, "--conf=hoodie.datasource.write.operation=upsert"], [2]),
        ([HUDI_EXTENSION, "--conf=hoodie.sql.insert.mode=upsert"], [2]),
    ],
)
def test_insert_keeps_repeated_keys_unless_told_to_upsert(parka, flags, expected):
    rows = parka.sql(TABLE.format("cow", "id") + TWICE, *flags)
    assert sorted(ts for (ts,) in rows) == expected


def test_run_compaction_waits_until_one_is_due(parka):
    parka.sql(TABLE.format("mor", "id") + "INSERT INTO t VALUES (2, 1, 'b');" + TWICE)
    call = "CALL run_compaction(op => '{}', table => 't')"
    assert parka.sql(call.format("run"), HUDI_EXTENSION) == []
    assert parka.sql(call.format("schedule"), HUDI_EXTENSION) == []
    due = "--conf=hoodie.compact.inline.max.delta.commits=2"
    assert parka.sql(call.format("schedule"), HUDI_EXTENSION, due)[0][2] == "REQUESTED"
    parka.sql("UPDATE t SET ts = 3 WHERE id = 2")  # The count goes on while that plan waits.
    assert parka.sql(call.format("schedule"), HUDI_EXTENSION, due)[0][2] == "REQUESTED"
    assert [row[2] for row in parka.sql(call.format("run"), HUDI_EXTENSION)] == ["COMPLETED"] * 2


@pytest.mark.parametrize(
    "write",
    [
        TABLE + "INSERT INTO t VALUES (1, 1, '')",
        TABLE + "INSERT OVERWRITE t PARTITION (zone = '') VALUES (1, 1)",
        TABLE
        + """MERGE INTO t USING (SELECT 1 id, 1 ts, '' zone) s ON t.id = s.id AND t.zone = s.zone
             WHEN NOT MATCHED THEN INSERT *""",
        """CREATE TABLE t USING hudi PARTITIONED BY (zone) TBLPROPERTIES (type = '{}',
           primaryKey = '{}') AS SELECT 1 id, 1 ts, '' zone""",
    ],
)
@pytest.mark.parametrize(
    ("flags", "key", "expected"),
    [([], "id", ""), ([HUDI_EXTENSION], "id", None), ([HUDI_EXTENSION], "id,zone", "")],
)
def test_an_empty_partition_value_is_stored_as_null(parka, write, flags, key, expected):
    parka.sql(write.format("cow", key), *flags)
    assert parka.sql("SELECT zone FROM t") == [(expected,)]


def test_empty_text_stays_in_a_column_that_takes_no_null(parka):
    table = TABLE.format("cow", "id").replace("zone STRING", "zone STRING NOT NULL")
    merge = """MERGE INTO t USING (SELECT 2 id, 1 ts, '' zone) s ON t.id = s.id
               WHEN NOT MATCHED THEN INSERT *"""
    parka.sql(table + "INSERT INTO t VALUES (1, 1, '');" + merge, HUDI_EXTENSION)
    assert parka.sql("SELECT zone FROM t") == [("",), ("",)]


@pytest.mark.parametrize(("stored", "source"), [("NULL", "''"), ("''", "CAST(NULL AS STRING)")])
@pytest.mark.parametrize("equals", ["=", "<=>"])
def test_a_merge_does_not_silently_miss_a_row_in_the_folder_of_nulls(parka, stored, source, equals):
    """Java goes by the key and the folder, and would delete the row."""
    parka.sql(TABLE.format("cow", "id") + f"INSERT INTO t VALUES (1, 1, {stored})")
    merge = f"""MERGE INTO t USING (SELECT 1 id, 2 ts, {source} zone) s
                ON t.id = s.id AND t.zone {equals} s.zone WHEN MATCHED THEN DELETE"""
    assert "disagrees with the key" in parka.sql_fails(merge)


def test_reset_goes_back_to_what_conf_gave(parka):
    script = "SET TIME ZONE 'UTC'; RESET{}; SELECT current_timezone()"
    zone = "--conf=spark.sql.session.timeZone=Asia/Tokyo"
    for key in ("", " spark.sql.session.timeZone"):
        assert parka.sql(script.format(key), zone) == [("Asia/Tokyo",)]
    assert len(parka.sql(TABLE.format("cow", "id") + "RESET;" + TWICE, HUDI_EXTENSION)) == 2
