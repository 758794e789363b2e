import json
import re
from decimal import Decimal

import pytest
from harness import META, ROOT

MERGE = "MERGE INTO stock t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN {}"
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


def test_a_key_is_never_rounded_to_another_rows(parka, stock):
    merge = "MERGE INTO stock t USING (SELECT 1.5 id) s ON t.id = s.id WHEN NOT MATCHED THEN"
    for statement in ("INSERT INTO stock", f"{merge} INSERT"):
        assert "the key column id" in parka.sql_fails(f"{statement} VALUES (1.5, 9, 99, 'a')")
    assert parka.sql("SELECT cost FROM stock WHERE id = 1") == [(Decimal("1.25"),)]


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
           INSERT INTO default.stock PARTITION (shop) VALUES (5, 1, 1, 7), (6, 1, 1, 1.50);
           WITH more AS (SELECT 7 AS id) INSERT INTO stock SELECT id, 1, 1, 'd' FROM more;
           SELECT id, shop FROM default.stock WHERE id > 3 ORDER BY id"""
    )
    assert rows == [(4, "c"), (5, "7.00"), (6, "1.50"), (7, "d")]


def test_spark_puts_the_partition_columns_of_an_attached_table_last(parka):
    parka.write("t", [{"p": "a", "id": 1}], "--key=id", "--partition-by=p")
    declare = "CREATE TABLE t (p STRING, id BIGINT) USING hudi PARTITIONED BY (p) LOCATION 't';"
    rows = parka.sql(declare + "INSERT INTO t VALUES (2, 'b'); SELECT * FROM t ORDER BY id")
    assert [row[5:] for row in rows] == [(1, "a"), (2, "b")]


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
    assert parka.sql(f"SELECT op, get_json_object(before, '$.id') FROM {changes('cdc')}") == [
        ("u", "1"),
        ("d", "2"),
    ]


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("INSERT INTO stock VALUES (4, 1, 1, 'a'), (NULL, 1, 1, 'a')", "row 2, column id"),
        ("INSERT INTO stock VALUES (4, 10000, 1, 'a')", "row 1, column cost"),
        ("INSERT INTO stock VALUES (4, 1, 1)", "3 values, but 4"),
        ("INSERT INTO stock (id, cots) VALUES (4, 1)", "Did you mean 'cost'?"),
        ("INSERT INTO stok VALUES (1)", "Did you mean 'stock'?"),
        ("SELECT * FROM stok", "Did you mean 'stock'?"),
        ("INSERT INTO stock VALUES (4, 1, '1', 'a'), (5, 1, 'x', 'a')", "row 2, column ts: 'x'"),
        ("INSERT INTO stock VALUES (4, '1,234', 1, 'a')", "row 1, column cost"),
        ("INSERT INTO stock VALUES (9007199254740993, 1, 1, 'a'), (1e0, 1, 1, 'a')", "coarse"),
        ("UPDATE stock SET id = 9", "part of the key"),
        ("UPDATE stock SET shop = 'z'", "part of the partition"),
        ("UPDATE stock SET cost = error('no') WHERE id = 1", "no"),
        ("DELETE FROM stock WHERE", "expected a condition"),
        ("DELETE FROM stock WHRE id = 1", "expected nothing more"),
        ("DELETE FROM stock WHERE id = 1) OR (true", "closes nothing"),
        ("CREATE TABLE stock (id INT) USING hudi", "already exists"),
        ("CREATE TABLE other (id INT)", "USING hudi"),
        (MERGE.format("UPDATE SET id = s.id + 1"), "can't change a row's key"),
        (MERGE.format("UPDATE SET cost = 10000"), "clause 1 of the MERGE, column cost"),
        (MERGE.format("DELETE WHEN MATCHED THEN DELETE"), "can never apply"),
        (MERGE.format("DELETE WHEN NOT MATCHED THEN INSERT (id) VALUES (1, 2)"), "has 2 values"),
        ("INSERT OVERWRITE stock VALUES (4, 10000, 1, 'a')", "row 1, column cost"),
        (
            "INSERT OVERWRITE stock PARTITION (cost = 1) VALUES (4, 1, 'a')",
            "not a partition column",
        ),
        ("ALTER TABLE stock DROP PARTITION (shop)", "needs a value"),
        ("ALTER TABLE stock ADD PARTITION (shop = 'a/../../b')", "can't name a partition"),
        ("CALL rollback_to_savepoint('stock')", "savepoint"),
        ("CALL run_clustering('stock', predicate => 'true) OR (true')", "closes nothing"),
        ("EXPLAIN ANALYZE DELETE FROM stock", "EXPLAIN of a change"),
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
    assert parka.sql("SHOW TABLES; SELECT count(*) FROM goods") == [
        ("default", "goods", False),
        (3,),
    ]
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
    script = "CREATE TEMP TABLE stock AS SELECT 1 AS id; DELETE FROM stock; DROP TABLE stock"
    parka.sql(script, "--dialect=duckdb")
    view = "CREATE TEMP VIEW stock AS SELECT 1 AS id;"
    assert "is temporary" in parka.sql_fails(view + "DELETE FROM stock")
    parka.sql(view + "DROP TABLE stock")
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


@pytest.mark.parametrize(
    ("statement", "culprit"),
    [
        ("SELECT CAST(id AS STRING), array(1)[0], `cots` + 1 FROM stock", "`cots`"),
        ("SELECT '日本', nvl(id, no_such(1)) FROM stock", "no_such"),
        ("UPDATE stock SET ts = 1 WHERE date_add(nope, 1) IS NULL", "nope"),
        ("SELECT id FROM stock WHERE AND id = 1", "AND"),
        (MERGE.format("UPDATE SET ts = s.version"), "s.version"),
        ("CREATE TABLE other (id INT NOT EMPTY) USING hudi", "NOT"),
    ],
)
@pytest.mark.parametrize("table_type", ["cow"])
def test_an_error_points_at_the_users_text(parka, stock, statement, culprit):
    message = parka.sql_fails(f"SELECT 1;\n-- a note\n{statement}")
    *_, shown, caret = message.splitlines()
    assert message.startswith("error: line 3: ") and "spark_" not in message
    assert shown.strip(" .") in statement
    assert shown.replace("日本", "wide")[caret.index("^") :].startswith(culprit)


def test_unnamed_columns_have_sparks_names(parka):
    query = "SELECT CAST(1.5 AS INT), nvl(v, 1) + 1, v, v w FROM VALUES (1) t(v)"
    header = parka.run("sql", "--format=csv", "-c", query).stdout.splitlines()[0]
    assert header == 'CAST(1.5 AS INT),"(nvl(v, 1) + 1)",v,w'


def test_explain_shows_the_files_that_are_pruned(parka, stock):
    plan = parka.run("sql", "-c", "EXPLAIN SELECT id FROM stock WHERE shop = 'b'").stdout
    assert "Files read: 1 of 2" in plan and "Files pruned: 1" in plan


@pytest.mark.parametrize("dialect", ["spark", "flink"])
def test_show_create_table_makes_the_same_table(parka, dialect):
    declarations = {
        "spark": r"""CREATE TABLE t (id INT NOT NULL COMMENT 'it\'s; \\',
            s STRUCT<aB: ARRAY<INT>>, p DATE)
            USING hudi COMMENT '--' PARTITIONED BY (p) LOCATION 'data'
            TBLPROPERTIES (primaryKey='id', team='x')""",
        "flink": FLINK.format(name="t", options=", 'table.type' = 'MERGE_ON_READ'"),
    }
    show = ("SHOW CREATE TABLE t; DESC FORMATTED t", f"--dialect={dialect}")
    parka.sql(declarations[dialect], show[1])
    before = parka.sql(*show)
    parka.sql(f"DROP TABLE t PURGE; {before[0][0]}", show[1])
    assert parka.sql(*show) == before


def test_purge_deletes_only_the_tables_own_files(parka):
    parka.sql(
        """CREATE TABLE t USING hudi PARTITIONED BY (p) LOCATION 'data'
             TBLPROPERTIES (primaryKey='id')
             AS SELECT 1 AS id, 'a' AS p UNION ALL SELECT 2, 'b'"""
    )
    parka.file("data/p=a/notes.parquet", "mine")
    parka.sql("DROP TABLE t PURGE")
    assert [path.name for path in (parka.folder / "data").rglob("*")] == ["p=a", "notes.parquet"]


def test_a_property_reaches_writers_that_go_by_path(parka):
    parka.sql(
        "CREATE TABLE t (id INT) USING hudi LOCATION 't' OPTIONS (type='mor', primaryKey='id')"
    )
    parka.sql("ALTER TABLE t SET TBLPROPERTIES ('hoodie.compact.inline.max.delta.commits' = '1')")
    source = parka.parquet([{"id": 1}])
    parka.write("t", source)
    assert "Compacted" in parka.write("t", source).text
    parka.sql("ALTER TABLE t RESET ('compaction.delta_commits')")
    assert "Compacted" not in parka.write("t", source).text


def test_merge_keeps_what_it_does_not_assign_exactly(parka, table_type):
    big = 2**62 + 1
    parka.write("t", [{"id": key, "n": big} for key in (1, 2)], "--key=id", f"--type={table_type}")
    parka.sql(
        """CREATE TABLE t USING hudi LOCATION 't';
           MERGE INTO t USING range(1, 3) s ON t.id = s.id
           WHEN MATCHED AND s.id = 1 THEN UPDATE SET n = 1e0
           WHEN MATCHED THEN UPDATE SET n = n + 2"""
    )
    assert parka.sql("SELECT n FROM t ORDER BY id") == [(1,), (big + 2,)]


@pytest.mark.parametrize("index", ["BLOOM", "RECORD_INDEX"])
def test_merge_moves_rows_between_partitions(parka, table_type, index):
    rows = [{"id": key, "ts": 1, "p": "ab"[key % 2]} for key in range(5000)]
    flags = ["--key=id", "--ordering=ts", "--partition-by=p", f"-ohoodie.index.type={index}"]
    parka.write("t", rows, *flags, f"--type={table_type}")
    parka.sql(
        """CREATE TABLE t USING hudi LOCATION 't';
           MERGE INTO t USING (SELECT id, 2 ts, if(id % 2 = 0, 'b', 'a') AS p FROM range(6000)) s
           ON t.id = s.id
           WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
    )
    places = parka.sql("SELECT id, _hoodie_partition_path FROM t ORDER BY id")
    assert places == [(key, "ba"[key % 2]) for key in range(6000)]
    parka.run("check", "t")


def test_racing_merges_lose_no_update(parka, table_type):
    parka.sql(
        f"CREATE TABLE t (id INT, n INT) USING hudi OPTIONS (type='{table_type}', primaryKey='id')"
    )
    merge = """MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id
               WHEN MATCHED THEN UPDATE SET n = n + 1
               WHEN NOT MATCHED THEN INSERT VALUES (id, 1);"""
    for writer in [parka.start("sql", "-c", merge * 3) for _ in range(3)]:
        assert writer.wait(120) == 0, writer.stderr.read()
    assert parka.sql("SELECT n FROM t") == [(9,)]


def test_flinks_settings_and_overwrites(parka):
    script = (
        FLINK.format(name="t", options="")
        + """
        SET 'execution.runtime-mode' = 'batch';
        INSERT INTO t VALUES (1, 'x', 'a'), (2, 'x', 'b');
        SET 'write.partition.overwrite.mode' = 'dynamic';
        INSERT OVERWRITE t VALUES (7 / 2, 'y', 'a');
        SELECT id FROM default_catalog.default_database.t ORDER BY id;
        RESET 'write.partition.overwrite.mode';
        INSERT OVERWRITE t VALUES (4, 'y', 'a');
        SELECT id FROM t"""
    )
    assert parka.sql(script, "--dialect=flink") == [(2,), (3,), (4,)]


def test_other_dialects(parka):
    query = r"""SELECT ARRAY[5, 6][1] AS "a", MAP['k', '\n']['k'] AS `b`"""
    assert parka.sql(query, "--dialect=flink") == [(5, "\\n")]
    assert parka.sql("SELECT [5, 6][1], CAST(2.7 AS INT)", "--dialect=duckdb") == [(5, 3)]


@pytest.mark.parametrize("dialect", ["spark", "duckdb"])
def test_fields_of_structs_are_set_one_by_one(parka, table_type, dialect):
    parka.sql(
        f"""CREATE TABLE t (id INT, s STRUCT<a: INT, b: STRUCT<c: STRING, d: DECIMAL(4,1)>>)
              USING hudi TBLPROPERTIES (primaryKey = 'id', type = '{table_type}');
            INSERT INTO t VALUES (1, struct(1, struct('x', 1.5))), (2, NULL)"""
    )
    changes = """UPDATE t SET s.b.d = id + 0.25, t.s.a = s.a + 1;
        MERGE INTO t USING (SELECT 1 AS id, 'y' AS c) n ON t.id = n.id
        WHEN MATCHED THEN UPDATE SET s.b.c = n.c"""
    parka.sql(changes, f"--dialect={dialect}")
    assert parka.sql("SELECT s.a, s.b.c, s.b.d FROM t ORDER BY id") == [
        (2, "y", Decimal("1.3")),
        (None, None, Decimal("2.3")),
    ]
    assert "has no field" in parka.sql_fails("UPDATE t SET s.z = 1")
    assert "given twice" in parka.sql_fails("UPDATE t SET s.b = NULL, s.b.c = 'z'")


def test_a_stored_view_holds_no_secret_and_no_parameter(parka):
    view = "CREATE VIEW v AS SELECT {} AS a".format
    assert "secret" in parka.sql_fails(view("'https://me:hunter22@host/x'"))
    assert "secret" in parka.sql_fails("SET my.secret.key = hunter22;" + view("'${my.secret.key}'"))
    assert "a parameter" in parka.sql_fails(view(":p"), "--param=p=1")
    assert parka.sql("SHOW VIEWS") == []
    assert parka.sql(view("'sso' IN ('password', 'sso')") + "; TABLE v") == [(True,)]


def test_a_view_sees_the_sessions_database_and_zone(parka):
    script = """CREATE DATABASE x; USE x; SET TIME ZONE 'Asia/Tokyo';
        CREATE VIEW v AS SELECT current_database() d, current_timezone() z"""
    parka.sql(script)
    assert parka.sql("TABLE x.v") == [("default", "UTC")]


@pytest.mark.parametrize("version", [6, 9])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("hoodie.record.merge.mode = 'COMMIT_TIME_ORDERING'", ("d=2024-03-05", None, 1)),
        ("payloadClass = 'org.apache.hudi.common.model.PartialUpdateAvroPayload'", None),
        (
            """hoodie.table.keygenerator.type = 'TIMESTAMP',
            hoodie.keygen.timebased.timestamp.type = 'DATE_STRING',
            hoodie.keygen.timebased.input.dateformat = 'yyyy-MM-dd',
            hoodie.keygen.timebased.output.dateformat = 'yyyy/MM'""",
            ("d=2024/03", "a", 5),
        ),
    ],
)
def test_like_takes_what_an_attached_table_has_stored(parka, version, options, expected):
    second = 1 if expected else 6
    rows = parka.sql(
        f"""CREATE TABLE t (id INT, a STRING, ts INT, d STRING) USING hudi PARTITIONED BY (d)
              TBLPROPERTIES (primaryKey = 'id', preCombineField = 'ts',
                hoodie.write.table.version = {version}, {options});
            CREATE TABLE attached USING hudi LOCATION 'parka-warehouse/t';
            CREATE TABLE copy LIKE attached;
            INSERT INTO copy VALUES (1, 'a', 5, '2024-03-05');
            INSERT INTO copy VALUES (1, NULL, {second}, '2024-03-05');
            SELECT _hoodie_partition_path, a, ts FROM copy"""
    )
    assert rows == [expected or ("d=2024-03-05", "a", 6)]


def test_like_refuses_what_it_would_copy_wrongly(parka):
    parka.sql(FLINK.format(name="t", options=""))
    assert "Flink's form" in parka.sql_fails("CREATE TABLE u LIKE t")
    assert "temporary" in parka.sql_fails("CREATE TEMP VIEW t AS SELECT 1; CREATE TABLE u LIKE t")


@pytest.mark.parametrize("version", [6, 9])
def test_a_table_is_replaced_in_place_only_by_its_like(parka, version):
    replace = "CREATE OR REPLACE TABLE t {} USING hudi LOCATION 't' TBLPROPERTIES ({}) {}".format
    key, columns = "primaryKey = 'id', preCombineField = 'ts'", "(id INT, ts INT)"
    parka.sql(replace(columns, f"{key}, hoodie.write.table.version = {version}", ""))
    upsert = f"{key}, hoodie.datasource.write.operation = 'upsert'"
    for _ in range(2):
        parka.sql(replace("", upsert, "AS SELECT * FROM VALUES (1, 5), (1, 3) v(id, ts)"))
        assert parka.sql("SELECT id, ts FROM t") == [(1, 5)]
    for other in [("(id INT, ts INT NOT NULL)", key), (columns, "primaryKey = 'id'")]:
        assert "can't be replaced there" in parka.sql_fails(replace(*other, ""))


def test_set_gives_extra_metadata_whose_key_has_no_dot(parka, stock):
    rows = parka.sql(
        """SET _team = red; UPDATE stock SET ts = 9;
           CALL show_commit_extra_metadata('stock', metadata_key => '_team')"""
    )
    assert [row[3] for row in rows] == ["red"]


def test_a_savepoint_keeps_no_password(parka, stock):
    parka.sql("CALL create_savepoint('stock', comments => 'see https://me:hunter22@host/')")
    (savepoint,) = (parka.folder / "parka-warehouse/stock/.hoodie").rglob("*.savepoint")
    assert b"host/" in savepoint.read_bytes() and b"hunter22" not in savepoint.read_bytes()


def test_an_empty_partition_value_stays_as_it_was_written(parka):
    parka.sql(
        """CREATE TABLE t USING hudi PARTITIONED BY (p) TBLPROPERTIES (primaryKey = 'id')
           AS SELECT 1 AS id, 0 AS n, '' AS p;
           INSERT INTO t SELECT id, 1, p FROM t;
           MERGE INTO t USING (TABLE t) s ON t.id = s.id AND t.p = s.p
           WHEN NOT MATCHED BY SOURCE THEN DELETE"""
    )
    assert parka.sql("SELECT id, n, p FROM t") == [(1, 1, "")]


def test_a_directory_that_holds_a_table_or_other_files_is_not_overwritten(parka):
    parka.write("lake/t", [{"id": 1}], "--key=id")
    for folder in (".", "lake", "lake/t", "lake/t/x"):
        assert "Choose a" in parka.sql_fails(
            f"INSERT OVERWRITE DIRECTORY '{folder}' USING parquet SELECT 1"
        )
    assert parka.rows("lake/t") == [{"id": 1}]


@pytest.mark.parametrize("name", ["part-list.xlsx", "_staging-mine/a.txt", "sums.crc"])
def test_files_that_only_look_like_output_are_not_overwritten(parka, name):
    file = parka.folder / "out" / name
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    statement = "INSERT OVERWRITE DIRECTORY 'out' USING parquet SELECT 1 a"
    assert "no query wrote" in parka.sql_fails(statement)
    assert file.read_text() == "mine"


def test_a_directory_takes_no_two_columns_of_one_name(parka):
    statement = "INSERT OVERWRITE DIRECTORY 'out' USING parquet SELECT 1 a, 2 A"
    assert "two columns" in parka.sql_fails(statement)


@pytest.mark.parametrize(
    ("definition", "stored", "source", "on"),
    [
        (
            "p STRING) PARTITIONED BY (p",
            "NULL",
            "CAST(NULL AS STRING)",
            "t.id = s.id AND t.p = s.p",
        ),
        ("p DECIMAL(5,2)) PARTITIONED BY (p", "1.5", "1.5", "t.id = s.id AND t.name > s.name"),
        ("p INT", "1", "1", "t.name = s.name AND t.p > 0"),
        ("p INT", "1", "1", "CAST(t.id AS BIGINT) = s.id AND t.name = s.name"),
    ],
)
@pytest.mark.parametrize("payload", ["DefaultHoodieRecordPayload", "PartialUpdateAvroPayload"])
def test_a_merges_insert_never_replaces_a_row(parka, definition, stored, source, on, payload):
    parka.sql(
        f"""CREATE TABLE t (id INT, name STRING, {definition}) USING hudi TBLPROPERTIES (
              primaryKey = 'id', preCombineField = 'id',
              payloadClass = 'org.apache.hudi.common.model.{payload}');
            INSERT INTO t VALUES (1, 'a', {stored})""".replace(
            ") PARTITIONED BY (p) USING hudi", ") USING hudi PARTITIONED BY (p)"
        )
    )
    merge = f"MERGE INTO t USING (SELECT 1 id, 'z' name, {source} p) s ON {on} WHEN NOT MATCHED"
    for action in ("INSERT *", "INSERT (id, name, p) VALUES (s.id * 1, 'y', s.p)"):
        assert "disagrees with the key" in parka.sql_fails(f"{merge} THEN {action}")
    assert parka.sql("SELECT name FROM t") == [("a",)]


def test_a_merges_conditions_are_told_from_its_keys(parka):
    parka.sql(
        """CREATE TABLE t (id INT, v INT, p STRING) USING hudi PARTITIONED BY (p)
             TBLPROPERTIES (primaryKey = 'id');
           INSERT INTO t VALUES (1, 5, NULL)"""
    )
    merge = """MERGE INTO t USING (SELECT 1.0 id, 5 v, 9 end, false f, CAST(NULL AS STRING) p) s
               ON {} WHEN MATCHED THEN UPDATE SET v = t.v + 1"""
    for on in ("t.v = s.v", "t.id = s.id AND (t.v < end AND t.v > 0)", "t.id = s.id AND f = true"):
        parka.sql(merge.format(on))
    assert "may be null" in parka.sql_fails(merge.format("t.id = s.id AND t.p = s.p"))
    parka.sql(merge.format("t.id = s.id AND t.p <=> s.p"))
    assert parka.sql("SELECT v FROM t") == [(8,)]


@pytest.mark.parametrize(
    "script",
    [
        r"SET password = 'hun\'ter2'; CREATE VIEW v AS SELECT ${password} AS p",
        "CREATE DATABASE d COMMENT '${env:MY_PASSWORD}'",
        "SET password = hunter2; SET a = ${password}; CREATE VIEW v AS SELECT '${a}' AS p",
    ],
)
def test_a_secret_is_followed_through_escapes_and_variables(parka, script):
    parka.variables["MY_PASSWORD"] = r"hun\ter2"
    assert "may be a secret" in parka.sql_fails(script)


def test_a_secret_may_happen_to_spell_a_name(parka):
    script = """SET password = admin;
        CREATE TABLE t (admin_id INT) USING hudi OPTIONS ('fs.s3a.secret.key' = '${password}');
        SELECT count(*) FROM t"""
    assert parka.sql(script) == [(0,)]


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE u (id INT) USING hudi COMMENT '${password}'",
        "CREATE TABLE u (id INT COMMENT 'is ${password}') USING hudi",
        "CREATE TABLE u (id INT) USING hudi TBLPROPERTIES (owner = '${password}')",
        "CREATE DATABASE d COMMENT '${password}'",
        "CREATE VIEW v AS SELECT '${password}' AS p",
        "ALTER TABLE t SET TBLPROPERTIES (owner = '${password}')",
        "ALTER TABLE t ADD COLUMNS (n INT COMMENT '${password}')",
        "CALL create_savepoint('t', comments => '${password}')",
    ],
)
def test_a_secret_variable_is_never_stored(parka, statement):
    script = f"""SET password = hunter2;
        CREATE TABLE t USING hudi TBLPROPERTIES (db.password = '${{password}}') AS SELECT 1 AS id;
        {statement}"""
    assert "may be a secret" in parka.sql_fails(script)
    files = [path for path in parka.folder.rglob("*") if path.is_file()]
    assert files and not any(b"hunter2" in path.read_bytes() for path in files)
