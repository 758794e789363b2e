import json
import re
import subprocess
import sys
from decimal import Decimal

import pytest
from harness import META, PROGRAM, ROOT

CASES = [
    "first-table",
    "flink-table",
    "insert-and-delete-in-one-batch",
    "odd-partition-values",
    "reused-column-name",
    "separators-in-keys",
]
FLINK = """CREATE TABLE {name} (id BIGINT PRIMARY KEY NOT ENFORCED, v STRING, p STRING)
    PARTITIONED BY (p) WITH ('connector'='hudi', 'path'='data'{options});"""


@pytest.fixture
def stock(parka, table_type):
    parka.sql(
        f"""CREATE TABLE stock (shop STRING, id BIGINT, cost DECIMAL(6,2) COMMENT 'each', ts LONG)
              USING hudi PARTITIONED BY (shop)
              TBLPROPERTIES (type="{table_type}", primaryKey="id", preCombineField="ts");
            INSERT INTO stock VALUES (1, 1.25, 5, 'a'), (2, 2, 5, 'a'), (3, NULL, 5, 'b')"""
    )


@pytest.mark.parametrize("case", CASES)
def test_shared_case(shared, case):
    command = [
        sys.executable,
        shared / "tools/run_cases.py",
        PROGRAM,
        shared / f"cases/{case}.test",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_examples_in_the_manual_run(parka):
    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "sql.md").read_text(), re.DOTALL)
    assert parka.sql("".join(examples))


def test_describe_gives_meta_columns_first_and_partitions_last(parka, stock):
    rows = parka.sql("DESC FORMATTED stock")
    assert rows[:9] == [(name, "string", None) for name in META] + [
        ("id", "bigint", None),
        ("cost", "decimal(6,2)", "each"),
        ("ts", "bigint", None),
        ("shop", "string", None),
    ]
    assert ("Location", str(parka.folder / "parka-warehouse" / "stock"), "") in rows


def test_update_and_delete_with_aliases_and_subqueries(parka, stock):
    parka.sql(
        """UPDATE stock s SET s.cost = ts, ts = cost + 10
             WHERE id IN (SELECT max(id) - 1 FROM stock);
           DELETE FROM STOCK WHERE cost IS NULL"""
    )
    rows = parka.sql("SELECT id, cost, ts FROM stock ORDER BY id")
    assert rows == [(1, Decimal("1.25"), 5), (2, 5, 12)]


def test_assignment_rounds_as_spark_does_and_says_so(parka, stock):
    assert "rounded" in parka.run("sql", "-c", "UPDATE stock SET cost = cost * 1.1").stderr
    assert parka.sql("SELECT cost FROM stock WHERE id = 1") == [(Decimal("1.38"),)]


def test_insert_from_a_file_and_from_a_table(parka, stock):
    parka.file("more.csv", "shop,id,ts\nc,4,1\n")
    rows = parka.sql(
        """INSERT INTO stock (shop, id, ts) SELECT * FROM 'more.csv';
           CREATE TABLE copy (id BIGINT, cost DOUBLE, ts INT, shop STRING) USING hudi
             TBLPROPERTIES (primaryKey='id');
           INSERT INTO copy SELECT * FROM stock WHERE shop <> 'a';
           SELECT s.id, c.shop FROM stock s JOIN copy c USING (id) ORDER BY 1"""
    )
    assert rows == [(3, "b"), (4, "c")]


def test_other_forms_of_insert(parka, stock):
    rows = parka.sql(
        """INSERT INTO stock PARTITION (shop = 'c') VALUES (4, 1, 1);
           INSERT INTO default.stock PARTITION (shop) VALUES (5, 1, 1, 7), (6, 1, '1', 1.50);
           WITH more AS (SELECT 7 AS id) INSERT INTO stock SELECT id, 1, 1, 'd' FROM more;
           SELECT id, shop FROM default.stock WHERE id > 3 ORDER BY id"""
    )
    assert rows == [(4, "c"), (5, "7"), (6, "1.50"), (7, "d")]


def test_spark_attaches_with_the_tables_own_column_order(parka):
    parka.write("t", [{"p": "a", "id": 1}], "--key=id", "--partition-by=p")
    declare = "CREATE TABLE t (p STRING, id BIGINT) USING hudi PARTITIONED BY (p) LOCATION 't';"
    assert parka.sql(declare + "SELECT id FROM t") == [(1,)]


def test_two_scans_of_one_table_keep_their_own_filters(parka, stock):
    count = "(SELECT count(*) FROM stock WHERE shop = '{}')".format
    assert parka.sql(f"SELECT {count('a')} AS a, {count('b')} AS b, {count('z')} AS z") == [
        (2, 1, 0)
    ]


def test_every_query_type(parka, stock, table_type):
    path = "parka-warehouse/stock"
    parka.sql("UPDATE stock SET cost = 9 WHERE id = 1; DELETE FROM stock WHERE id = 2")
    first, second, _ = parka.report("timeline", path)
    cost = "SELECT cost FROM {} WHERE id = 1".format
    old, new = [(Decimal("1.25"),)], [(9,)]
    assert parka.sql(cost(f"stock TIMESTAMP AS OF '{first['instant']}'")) == old
    assert parka.sql(cost(f"hudi_scan('{path}', as_of := '{second['instant']}')")) == new
    assert parka.sql(cost("hudi_query('stock', 'read_optimized')")) == (
        old if table_type == "mor" else new
    )
    changes = f"hudi_table_changes('stock', '{{}}', '{first['completed']}')".format
    assert parka.sql(f"SELECT id FROM {changes('latest_state')}") == [(1,)]
    assert parka.sql(f"SELECT op, before->>'id' FROM {changes('cdc')}") == [("u", "1"), ("d", "2")]


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("INSERT INTO stock VALUES (4, 1, 1, 'a'), (NULL, 1, 1, 'a')", "row 2, column id"),
        ("INSERT INTO stock VALUES (4, 10000, 1, 'a')", "row 1, column cost"),
        ("INSERT INTO stock VALUES (4, 1, 1)", "3 values, but 4"),
        ("INSERT INTO stock (id, cots) VALUES (4, 1)", "Did you mean 'cost'?"),
        ("INSERT INTO stok VALUES (1)", "Did you mean 'stock'?"),
        ("SELECT * FROM stok", "Did you mean 'stock'?"),
        ("INSERT INTO stock VALUES (4, 1, 1, 'a'), (5, 1, 'x', 'a')", "row 2, column ts: 'x'"),
        ("INSERT INTO stock VALUES (4, '1,234', 1, 'a')", "row 1, column cost"),
        ("INSERT INTO stock VALUES (9007199254740993, 1, 1, 'a'), (1e0, 1, 1, 'a')", "coarse"),
        ("SET TIME ZONE 'Asia/Tokyo'", "other than UTC"),
        ("SET TimeZone = 'Asia/Tokyo'", "other than UTC"),
        ("UPDATE stock SET id = 9", "part of the key"),
        ("UPDATE stock SET shop = 'z'", "part of the partition"),
        ("UPDATE stock SET cost = error('no') WHERE id = 1", "no"),
        ("DELETE FROM stock WHERE", "expected a condition"),
        ("DELETE FROM stock WHRE id = 1", "expected nothing more"),
        ("DELETE FROM stock WHERE id = 1) OR (true", "closes nothing"),
        ("CREATE TABLE stock (id INT) USING hudi", "already exists"),
        ("CREATE TABLE other (id INT)", "USING hudi"),
        ("MERGE INTO stock USING x ON true WHEN MATCHED THEN DELETE", "MERGE isn't supported"),
        ("BEGIN; DELETE FROM stock; ROLLBACK", "Each statement is one commit"),
        ("SELECT " + "(" * 5000, "nest deeper"),
    ],
)
@pytest.mark.parametrize("table_type", ["mor"])
def test_a_refused_statement_commits_nothing(parka, stock, statement, problem):
    assert problem in parka.sql_fails(statement)
    assert len(parka.report("timeline", "parka-warehouse/stock")) == 1


def test_a_script_stops_at_its_first_error_and_names_the_line(parka, stock):
    script = "DELETE FROM stock WHERE id = 1;\n-- a; note\nSELECT 'open;\nDELETE FROM stock"
    assert "line 3" in parka.sql_fails(script)
    assert parka.sql("SELECT count(*) FROM stock") == [(2,)]


def test_a_statement_never_changes_a_duplicate_that_it_did_not_choose(parka, stock):
    parka.sql(
        "SET hoodie.spark.sql.insert.into.operation=insert; INSERT INTO stock VALUES (1, 7, 5, 'a')"
    )
    for statement in ("DELETE FROM stock WHERE cost = 7", "UPDATE stock SET ts = 6"):
        assert "has 2 rows" in parka.sql_fails(statement)
    assert parka.sql("DELETE FROM stock WHERE id = 1; SELECT count(*) FROM stock") == [(2,)]


def test_flink_attaches_after_checking_and_a_repeat_replaces_the_options(parka):
    insert = "INSERT INTO t VALUES (1, 'x', 'a'); SELECT count(*) FROM t"
    parka.sql(FLINK.format(name="t", options=", 'write.operation'='insert'") + insert)
    assert parka.sql(insert) == [(2,)]
    assert parka.sql(FLINK.format(name="t", options="") + insert) == [(2,)]

    other = FLINK.format(name="other", options="")
    assert "has the columns" in parka.sql_fails(other.replace("v STRING", "v INT"))
    assert "partitioning" in parka.sql_fails(other.replace("BY (p)", "BY (v)"))
    assert "type" in parka.sql_fails(FLINK.format(name="other", options=",'table.type'='mor'"))
    assert "already exists" in parka.sql_fails(
        FLINK.format(name="t", options="").replace("data", "x")
    )
    rows = parka.sql(other + "SELECT *, _hoodie_record_key FROM other LIMIT 1")
    assert rows == [(1, "x", "a", "1")]


def test_rename_and_drop_change_the_catalog_alone(parka, stock):
    parka.sql("ALTER TABLE stock RENAME TO goods")
    assert parka.sql("SHOW TABLES; SELECT count(*) FROM goods") == [("default", "goods"), (3,)]
    parka.sql("DROP TABLE goods; DROP TABLE IF EXISTS goods")
    fresh = "CREATE TABLE stock (id INT) USING hudi TBLPROPERTIES (primaryKey='id');"
    assert parka.sql(fresh + "SELECT count(*) FROM stock") == [(0,)]
    assert len(parka.rows("parka-warehouse/stock")) == 3


def test_a_catalog_of_format_1_opens_from_a_moved_warehouse(parka):
    parka.write("moved/t", [{"id": 1}], "--key=id")
    entry = {"path": "t", "shows_meta_columns": False, "options": {"hoodie.index.type": "SIMPLE"}}
    parka.file("moved/parka-catalog.json", json.dumps({"version": 1, "tables": {"t": entry}}))
    assert parka.sql("INSERT INTO t VALUES (1); SELECT * FROM t", "--warehouse=moved") == [(1,)]


def test_a_temporary_table_hides_a_stored_one(parka, stock):
    parka.sql("CREATE TEMP TABLE stock AS SELECT 1 AS id; DELETE FROM stock; DROP TABLE stock")
    assert parka.sql("SELECT count(*) FROM stock") == [(3,)]


def test_text_stays_text(parka):
    parka.sql(
        r"""CREATE TABLE `a"b;c` (`select` STRING) USING hudi LOCATION 'it\'s; --here'
              TBLPROPERTIES (primaryKey='');
            INSERT INTO `a"b;c` VALUES ('x\'); DROP TABLE t; --'), ("/* \u00e9\0 */");
            DELETE FROM `a"b;c` WHERE `select` = 'no\' OR true --'"""
    )
    assert [row["select"] for row in parka.rows("it's; --here")] == [
        "x'); DROP TABLE t; --",
        "/* é\0 */",
    ]


MEANINGS = {
    "array(5, 6)[0]": 5,
    "array(5, 6)[2 - 1]": 6,
    "map('a', 1, 'b', 2)['b']": 2,
    "named_struct('x', 1, 'y', 'z').y": "z",
    "CAST(2.7 AS INT) + CAST(-2.7D AS BIGINT) + CAST('3' AS LONG)": 3,
    "CAST(array(1) AS ARRAY<STRING>)": ["1"],
    "concat('a', NULL)": None,
    "concat('a', 1, \"b\")": "a1b",
    "NULL <=> NULL": True,
    "3000000000L + 1Y": 3000000001,
    "hex(X'00ff')": "00FF",
    "(SELECT v FROM VALUES (2), (NULL) AS t(v) ORDER BY v LIMIT 1)": None,
    "TIMESTAMP '2024-01-01 01:00:00+01:00'": "2024-01-01 00:00:00",
    "7 / 2": Decimal("3.5"),
    "7 / 0": None,
    r"'axb' LIKE 'a\_b'": False,
    r"'a_b' LIKE 'a\_b'": True,
    "regexp_replace('a1a2', 'a([0-9])', '$1-')": "1-2-",
    "regexp_extract('a12', 'a([0-9])')": "1",
    "split('a|b', '[|]')": ["a", "b"],
    "substring('abc', 0, 2)": "ab",
    "round(log(100), 3)": Decimal("4.605"),
    "nvl(NULL, 2)": 2,
    "dayofweek(DATE '2024-01-01') * 10 + weekday('2024-01-01')": 20,
    "datediff(date_add('2024-01-01', 3), date_sub(to_date('2024-01-01'), 1))": 4,
    "current_date() = CAST(current_timestamp() AS DATE)": True,
    "CAST(TIMESTAMP '2024-01-01 10:00:00' AS STRING)": "2024-01-01 10:00:00",
}


def test_sparks_meanings(parka):
    script = ";".join(f"SELECT {expression}" for expression in MEANINGS)
    assert dict(zip(MEANINGS, (row[0] for row in parka.sql(script)), strict=True)) == MEANINGS


def test_spark_agrees_on_those_meanings(java):
    row = java.spark.sql(f"SELECT {', '.join(MEANINGS)}").first()
    assert [str(value) for value in row] == [str(value) for value in MEANINGS.values()]


def test_other_dialects(parka):
    query = r"""SELECT ARRAY[5, 6][1] AS "a", MAP['k', '\n']['k'] AS `b`"""
    assert parka.sql(query, "--dialect=flink") == [(5, "\\n")]
    assert parka.sql("SELECT [5, 6][1], CAST(2.7 AS INT)", "--dialect=duckdb") == [(5, 3)]
