"""What recorded answers can't show: settings, variables, views, chance, storing and limits."""

import datetime
import re
import uuid
from decimal import Decimal

import pytest

TABLE = """CREATE TABLE t (id INT, a STRING, b STRING, at TIMESTAMP) USING hudi LOCATION 't'
           TBLPROPERTIES (primaryKey = 'id');"""


@pytest.mark.parametrize(
    ("insert", "row"),
    [
        ("t SELECT 1 AS id, 'B' AS b, 'A' AS A, NULL AS at", ("A", "B")),
        ("t SELECT 1 AS id, 'B' AS b, 'A' AS other, NULL AS at", ("B", "A")),
        ("t (id, a, b) SELECT 1 AS id, 'B' AS b, 'A' AS a", ("B", "A")),
        ("t BY NAME SELECT 'B' AS b, 1 AS id", (None, "B")),
        ("t VALUES (1, 1e10, 1.50, NULL)", ("1.0E10", "1.50")),
    ],
)
def test_how_insert_matches_columns(parka, insert, row):
    assert parka.sql(f"{TABLE} INSERT INTO {insert}; SELECT a, b FROM t") == [row]


@pytest.mark.parametrize("value", ["'2024-07-01 00:00:00'", "DATE '2024-07-01'"])
@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO t VALUES (1, '', '', {})",
        "UPDATE t SET at = {}",
        "MERGE INTO t USING (SELECT 1 id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET at = {}",
    ],
)
def test_times_are_stored_and_printed_by_the_sessions_zone(parka, change, value):
    parka.sql(TABLE + "INSERT INTO t (id) VALUES (1)")
    zone = ("--conf", "spark.sql.session.timeZone=Europe/Oslo")
    shown = parka.sql(change.format(value) + "; SELECT at, array(at) FROM t", *zone)
    assert shown == [("2024-07-01 00:00:00", ["2024-07-01 00:00:00"])]
    assert parka.sql("SELECT at FROM t") == [("2024-06-30 22:00:00",)]


def test_a_table_from_a_query_has_sparks_types(parka):
    rows = parka.sql(
        """CREATE TABLE t USING hudi TBLPROPERTIES (primaryKey = '') AS
           SELECT round(a / b, 2) q, sum(a) s, sum(b) n FROM VALUES (2.01, 2) v(a, b) GROUP BY a, b;
           SELECT q FROM t; DESCRIBE QUERY SELECT q, s, n FROM t"""
    )
    assert rows[0] == (Decimal("1.01"),)
    assert [row[1] for row in rows[1:]] == ["decimal(4,2)", "decimal(13,2)", "bigint"]


@pytest.mark.parametrize(
    ("setting", "query", "value"),
    [
        ("spark.sql.legacy.timeParserPolicy=CORRECTED", "to_date('2024-3-5', 'yyyy-MM-dd')", None),
        ("spark.sql.mapKeyDedupPolicy=LAST_WIN", "map(1, 2, 1, 3)[1]", 3),
        ("spark.sql.legacy.sizeOfNull=false", "size(NULL)", None),
        ("spark.sql.variable.substitute=false", "'${x}'", "${x}"),
        ("spark.sql.caseSensitive=false", "A FROM VALUES (1) t(a)", 1),
        ("spark.sql.shuffle.partitions=7", "1", 1),
        ("TIME ZONE INTERVAL '-5:30' HOUR TO MINUTE", "current_timezone()", "-05:30"),
        ("x = 'a'", "concat(${x}, ${hivevar:x})", "aa"),
        ("hivevar:my.n = 2", "'${my.n}' /* ${none} */", "2"),
    ],
)
def test_settings_and_variables(parka, setting, query, value):
    assert parka.sql(f"SET {setting}; SELECT {query}") == [(value,)]


def test_sparks_settings_are_no_secrets(parka):
    settings = [
        ("spark.sql.legacy.timeParserPolicy", "CORRECTED"),
        ("spark.sql.mapKeyDedupPolicy", "LAST_WIN"),
        ("spark.sql.sources.partitionOverwriteMode", "DYNAMIC"),
    ]
    assert parka.sql("".join(f"SET {k} = {v}; SET {k};" for k, v in settings)) == settings


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("SET spark.sql.parquet.mergeSchema = true", "works as Spark does with false"),
        ("SET spark.sql.legacy.timeParserPolicy = LEGACY", "EXCEPTION or CORRECTED"),
        ("SET spark.sql.never.heard.of = 1", "whether spark.sql.never.heard.of changes results"),
        ("SET TIME ZONE 'Mars/Olympus'", "not a time zone"),
        ("SELECT '${x}'", "the variable 'x' has no value"),
        ("SELECT :day", "--param day="),
        ("SELECT to_date('2024-3-5', 'yyyy-MM-dd')", "timeParserPolicy = CORRECTED"),
        ("SELECT uper('a')", "Did you mean 'upper'?"),
        ("SELECT version()", "Spark's function version isn't supported"),
        ("SELECT spark_eval(0)", "there is no function"),
        ("SELECT 1 FROM range(1) QUALIFY true", "--dialect duckdb"),
        ("SELECT string(X'FF')", "aren't UTF-8"),
        ("SELECT repeat('ab', 2000000000)", "longer than 256 MiB"),
        ("SELECT sequence(1, 2000000000)", "more than 16777216 elements"),
        ("CREATE TEMP VIEW v AS SELECT 1; CREATE OR REPLACE TEMP VIEW v AS TABLE v", "of itself"),
    ],
)
def test_what_is_refused(parka, script, problem):
    assert problem in parka.sql_fails(script)


def test_a_parameter_stays_a_value(parka):
    flags = ["--param", r"name='x\' OR true --'", "--param", "day=DATE '2024-03-05'"]
    assert parka.sql("SELECT :name, :day + 1", *flags) == [("x' OR true --", "2024-03-06")]
    assert "must be a literal" in parka.fails("sql", "--param=a=1 + 1", "-c", "SELECT :a", status=2)


def test_an_error_in_a_row_points_at_its_call(parka):
    script = "SET spark.sql.ansi.enabled = true;\nSELECT id, 10 div (id - 2500) FROM range(3000)"
    first, shown, caret = parka.sql_fails(script).splitlines()[-3:]
    assert "line 2: division by zero" in first
    assert shown[caret.index("^") :].startswith("div")


def test_a_view_keeps_its_settings_columns_and_tables(parka):
    rows = parka.sql(
        TABLE
        + """INSERT INTO t (id) VALUES (1);
             SET TIME ZONE 'Asia/Tokyo';
             CREATE TEMP VIEW v AS SELECT *, hour(timestamp_seconds(0)) h FROM (SELECT id FROM t);
             CREATE TEMP VIEW w AS SELECT * FROM t;
             RESET; ALTER TABLE t ADD COLUMNS (added INT);
             CREATE TEMP VIEW t AS SELECT 7 AS id;
             SELECT * FROM v; SELECT * FROM t; SHOW COLUMNS IN w"""
    )
    assert rows[:2] == [(1, 9), (7,)]
    assert rows[-1] == ("at",)


def test_functions_that_vary(parka):
    (row,) = parka.sql(
        """SELECT count(DISTINCT r), min(r) >= 0 AND max(r) < 1, bool_and(twice = 2 * r),
                  count(DISTINCT n), count(DISTINCT u), first(u), count(DISTINCT now()),
                  count(DISTINCT s), bool_and(sort_array(s) = array(1, 2, 3)), count(DISTINCT e),
                  curdate() = date(localtimestamp()), current_date
           FROM (SELECT rand() r, r * 2 twice, monotonically_increasing_id() n, uuid() u,
                        shuffle(array(1, 2, 3)) s, aes_encrypt('a', '0123456789abcdef') e
                 FROM range(5000))"""
    )
    assert row[:5] + row[6:11] == (5000, True, True, 5000, 5000, 1, 6, True, 5000, True)
    assert uuid.UUID(row[5]).version == 4
    assert abs(datetime.date.fromisoformat(row[11]) - datetime.date.today()).days <= 1


def test_duckdbs_own_functions_get_sparks_types(parka):
    query = """SELECT string_agg(string(id), '+') s, hamming('ab', 'ac') h,
                      strftime(DATE '2024-03-05', '%j')
               FROM range(3)"""
    assert parka.sql(query) == [("0+1+2", 1, "065")]
    assert [row[1] for row in parka.sql("DESCRIBE " + query)] == ["string", "bigint", "string"]


def test_whole_vectors_give_what_single_rows_do(parka):
    """An identity lambda sends the same arithmetic through the row-by-row evaluator."""
    columns = """SELECT if(id % 97 = 0, NULL, int(id * 715827)) i, tinyint(id) y, double(id % 5) f,
                        CAST(id * 1234.567 AS DECIMAL(15,3)) d,
                        CAST(id AS DECIMAL(38,0)) * id * id * id * id * id w
                 FROM range(-3000, 6000)"""
    checks = [
        f"count_if(NOT {value} <=> transform(array(0), x -> {value})[0])"
        for value in ["i + i", "i * y", "y - y * y", "d * d", "d - i", "w + d", "w * w", "d / f"]
    ]
    assert parka.sql(f"SELECT {', '.join(checks)} FROM ({columns})") == [(0,) * len(checks)]


@pytest.mark.parametrize(
    "condition",
    [
        "n = 2L",
        "n IN (2, 7L)",
        "d BETWEEN 2 AND 2.25",
        "day = '2024-01-02'",
        "2.0 = n",
        "n > 1 + 0",
    ],
)
def test_a_coerced_comparison_still_skips_files(parka, condition):
    parka.sql(
        """CREATE TABLE t USING hudi PARTITIONED BY (p) TBLPROPERTIES (primaryKey = 'n',
             'hoodie.write.table.version' = '9',
             'hoodie.metadata.index.column.stats.enable' = 'true') AS
           SELECT n, decimal(n) * 1.0 d, DATE '2024-01-01' + (n - 1) day, n p
           FROM VALUES 1, 2 v(n)"""
    )
    plan = parka.run("sql", "-c", f"EXPLAIN SELECT n FROM t WHERE {condition}").stdout
    assert "Files read: 1 of 2" in plan


def nested(template, depth, start):
    for _ in range(depth):
        start = template.replace("#", start)
    return start


LARGE = {
    "sum": ("SELECT " + " + ".join(["id"] * 990) + " v FROM range(1, 2)", 990),
    "calls": (f"SELECT {nested('pmod(#, 7)', 190, 'id')} v FROM range(9, 10)", 2),
    "nullif": (f"SELECT {nested('nullif(#, 0)', 190, 'id')} v FROM range(9, 10)", 9),
    "between": (
        f"SELECT {nested('(# BETWEEN true AND true)', 190, '(id > 0)')} v FROM range(1, 2)",
        True,
    ),
    "lambdas": (
        f"SELECT {nested('transform(array(id), x -> # + x)[0]', 95, '0')} v FROM range(1, 2)",
        95,
    ),
    "aliases": (
        "SELECT a60 FROM (SELECT id a0"
        + "".join(f", a{i} + a{i} a{i + 1}" for i in range(60))
        + " FROM range(1, 2))",
        2**60,
    ),
    "subqueries": (nested("SELECT id + 1 id FROM (#) WHERE id > 0", 190, "SELECT 1 id"), 191),
    "with": (
        "WITH t0 AS (SELECT 0 v)"
        + "".join(f", t{i + 1} AS (SELECT v + 1 v FROM t{i})" for i in range(300))
        + " TABLE t300",
        300,
    ),
    "ors": (
        "SELECT count(*) FROM range(9) WHERE " + " OR ".join(f"id = {i}" for i in range(5, 5000)),
        4,
    ),
    "list": (f"SELECT count(*) FROM range(9) WHERE id IN {tuple(range(5, 50000))}", 4),
    "values": (
        "SELECT sum(col1) FROM VALUES " + ", ".join(f"({i}, 'a')" for i in range(50000)),
        1249975000,
    ),
    "unions": ("SELECT count(*) FROM (" + " UNION ALL ".join(["SELECT 1"] * 1500) + ")", 1500),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_statements_within_the_limits(parka, name):
    query, value = LARGE[name]
    output = parka.run("sql", "--format=csv", "-f", parka.file("large.sql", query)).stdout
    assert output.split()[-1] == str(value).lower()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT " + " + ".join(["1"] * 100_000),
        "SELECT " + "NOT " * 100_000 + "true",
        "SELECT " + "- " * 100_000 + "id",
        "SELECT " + "CASE WHEN true THEN " * 100_000 + "1",
        "SELECT a" + ".b[0]" * 100_000,
        "SELECT 1 FROM t" + " JOIN t" * 100_000,
        "SELECT CAST(NULL AS " + "ARRAY<" * 100_000 + "INT)",
    ],
    ids=range(7),
)
def test_a_statement_past_the_limits_is_refused(parka, query):
    assert re.search("nests? deeper than", parka.fails("sql", "-f", parka.file("deep.sql", query)))


def test_aggregates_get_sorted_rows_in_order_on_several_threads(parka):
    rows = "(SELECT id % 50000 AS g, id FROM range(300000) ORDER BY id DESC)"
    assert parka.sql(f"SELECT first(id), last(id) FROM {rows}", "--threads=4") == [(299999, 0)]
    groups = f"SELECT g, last(id) AS low, collect_list(id) AS ids FROM {rows} GROUP BY g"
    in_order = f"SELECT count_if(low = g AND ids = sort_array(ids, false)) FROM ({groups})"
    assert parka.sql(in_order, "--threads=4") == [(50000,)]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("EXISTS (SELECT count(*) FROM r WHERE j = k)", "Spark loses its row"),
        ("k NOT IN (SELECT max(j) FROM r WHERE j = k)", "Spark loses its row"),
        ("(k IN (SELECT j FROM r)) = false", "this IN is null"),
        ("NOT found", "this IN is null"),
    ],
)
def test_where_sparks_value_depends_on_its_plan_there_is_none(parka, condition, message):
    assert message in parka.sql_fails(
        f"""WITH r(j) AS (VALUES (1), (NULL)),
              l AS (SELECT k, k IN (SELECT j FROM r) AS found FROM VALUES (1), (2) t(k))
            SELECT k FROM l WHERE {condition}"""
    )


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (SELECT max(n) FROM VALUES (1) inside(N)) FROM VALUES (2) outside(n)",
        "SELECT transform(array(1), N -> n) FROM VALUES (2) t(n)",
        "WITH T AS (SELECT 1) SELECT * FROM t",
        "CREATE TEMPORARY VIEW T AS SELECT 1; SELECT * FROM t",
        "INSERT INTO t SELECT 1 AS id, 'B' AS b, 'A' AS A, NULL AS at",
    ],
)
def test_when_case_matters_another_spelling_never_stands_for_a_name(parka, query):
    parka.sql(f"{TABLE} {query}")
    assert "case" in parka.sql_fails(f"SET spark.sql.caseSensitive = true; {query}")
