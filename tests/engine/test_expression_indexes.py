"""Indexes on a function of a column, which Parka keeps up and Java's queries skip files by."""

import pytest
from harness import data_files
from java_reference import LOCKS, definition

SKIPPING = {
    "hoodie.metadata.enable": "true",
    "hoodie.enable.data.skipping": "true",
    "hoodie.fileIndex.dataSkippingFailureMode": "strict",
}
# Without both, Java can't write to such an index.
LOCKED = {
    "hoodie.write.lock.provider": f"{LOCKS}.InProcessLockProvider",
    "hoodie.embed.timeline.server": "true",
}
BOUNDS = """SELECT ColumnStatsMetadata.minValue.member6.value AS low,
    ColumnStatsMetadata.maxValue.member6.value
    FROM hudi_metadata('t') WHERE type = {} ORDER BY low"""

# A kind of column, an index's options, and a condition that holds only in 2019.
INDEXES = [
    ("at", "expr = 'year'", "year({}) = 2019"),
    ("at", "expr = 'hour'", "hour({}) = 19"),
    ("at", "expr = 'date_format', format = 'yyyy-MM'", "date_format({}, 'yyyy-MM') = '2019-03'"),
    ("seconds", "expr = 'from_unixtime'", "from_unixtime({}) = '2019-03-04 19:00:00'"),
    ("day", "expr = 'to_timestamp'", "to_timestamp({}) = TIMESTAMP '2019-03-04 00:00:00'"),
    ("day", "expr = 'date_add', days = '3'", "date_add({}, 3) = DATE '2019-03-07'"),
    ("name", "expr = 'upper'", "upper({}) = 'X2019Y'"),
    ("name", "expr = 'substring', pos = '2', len = '4'", "substring({}, 2, 4) = '2019'"),
    ("name", "expr = 'ltrim', trimString = 'x'", "ltrim('x', {}) = '2019y'"),
]


def create(parka, table_type="cow", version=9):
    parka.sql(
        f"""CREATE TABLE t (id INT, name STRING, at TIMESTAMP, seconds BIGINT, day STRING, p STRING)
            USING hudi PARTITIONED BY (p)
            TBLPROPERTIES (primaryKey = 'id', type = '{table_type}',
              hoodie.write.table.version = {version}, hoodie.parquet.small.file.limit = 0)"""
    )
    return parka.folder / "parka-warehouse/t"


def insert(key, year, partition):
    at = f"TIMESTAMP '{year}-03-04 {year % 100}:00:00'"
    return f"""INSERT INTO t VALUES
        ({key}, 'x{year}y', {at}, unix_timestamp({at}), '{year}-03-04', '{partition}');"""


def test_bounds_follow_writes_rollbacks_and_the_zone_that_built_them(parka, table_type):
    table = create(parka, table_type)
    parka.sql(insert(1, 2017, "a"))
    parka.sql(
        """SET TIME ZONE 'Asia/Tokyo'; CREATE INDEX by_day ON t USING column_stats(seconds)
           OPTIONS (expr = 'from_unixtime', format = 'yyyy-MM-dd')"""
    )
    assert parka.sql("SHOW INDEXES FROM t") == [("expr_index_by_day", "column_stats", "seconds")]
    parka.sql(insert(1, 2018, "a"))
    written = parka.write(
        table, [{"id": 2, "name": "", "at": None, "seconds": 54_000, "day": "", "p": "b"}]
    ).instant
    first, second, third = [(day, day) for day in ("1970-01-02", "2017-03-05", "2018-03-05")]
    assert parka.sql(BOUNDS.format(3)) == [first, second, third]
    assert parka.sql(BOUNDS.format(6)) == [first, ("2017-03-05", "2018-03-05")]

    parka.run("rollback", table, written)
    assert parka.sql(BOUNDS.format(3)) == [second, third]
    assert "by_day" in parka.sql_fails("ALTER TABLE t ALTER COLUMN seconds TYPE STRING")
    parka.sql("DROP INDEX by_day ON t")
    assert "Tokyo" not in (table / ".hoodie/hoodie.properties").read_text()


def test_text_that_is_no_time_is_null_in_an_index(parka):
    create(parka)
    parka.sql(
        """CREATE INDEX i ON t USING column_stats(day)
           OPTIONS (expr = 'to_date', format = 'yyyy-MM-dd');
           INSERT INTO t (id, day, p) VALUES (1, '2020-1-1', 'a')"""
    )
    nulls = "SELECT ColumnStatsMetadata.nullCount FROM hudi_metadata('t') WHERE type = 3"
    assert parka.sql(nulls) == [(1,)]


def test_a_rollback_indexes_the_files_that_it_brings_back(parka):
    table = create(parka)
    parka.sql(insert(1, 2017, "a") + insert(1, 2018, "a"))
    parka.sql("CREATE INDEX i ON t USING column_stats(name) OPTIONS (expr = 'upper')")
    assert parka.sql(BOUNDS.format(6)) == [("X2018Y", "X2018Y")]
    parka.run("rollback", table, parka.sql("CALL show_commits('t', 1)")[0][0])
    assert parka.sql(BOUNDS.format(3)) == [("X2017Y", "X2017Y")]
    assert parka.sql(BOUNDS.format(6)) == [("X2017Y", "X2018Y")]


def test_a_file_that_a_rollback_brings_back_is_counted_once(parka):
    table = create(parka)
    parka.sql("CREATE INDEX i ON t USING column_stats(name) OPTIONS (expr = 'upper')")
    parka.sql(insert(1, 2017, "a") + insert(1, 2018, "a"))
    parka.run("rollback", table, parka.sql("CALL show_commits('t', 1)")[0][0])
    counts = "SELECT ColumnStatsMetadata.valueCount FROM hudi_metadata('t') WHERE type = 3"
    assert parka.sql(counts) == [(1,)]


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("column_stats(name)", "needs a function"),
        ("column_stats(name) OPTIONS (expr = 'reverse')", "reverse"),
        ("column_stats(name) OPTIONS (expr = 'substring', pos = '1')", "needs the option len"),
        ("column_stats(name) OPTIONS (expr = 'upper', days = '1')", "no option 'days'"),
        ("column_stats(day) OPTIONS (expr = 'date_add', days = '1) --')", "whole number"),
        ("column_stats(name, day) OPTIONS (expr = 'upper')", "one of the table's columns"),
        ("column_stats(id) OPTIONS (expr = 'year')", "YEAR needs date"),
        ("bloom_filters(at)", "text or whole numbers"),
        ("lucene(name)", "lucene"),
    ],
)
def test_a_bad_definition_leaves_no_trace(parka, index, message):
    table = create(parka)
    assert message in parka.sql_fails(f"CREATE INDEX i ON t USING {index}")
    assert not (table / ".hoodie/metadata").exists()


@pytest.mark.long
@pytest.mark.parametrize("version", [8, 9])
def test_java_skips_by_them_and_adds_to_them(parka, java, version):
    def row(key, year, partition):
        """Java mixes up the indexes of one column, so each has its own."""
        copies = ", ".join(f"{index[0]} AS c{number}" for number, index in enumerate(INDEXES))
        values = insert(key, year, partition).partition("VALUES")[2].rstrip(";")
        return f"SELECT id, name, {copies}, p FROM VALUES {values} v(id, name, at, seconds, day, p)"

    parka.sql(
        f"""CREATE TABLE t USING hudi PARTITIONED BY (p) TBLPROPERTIES (primaryKey = 'id',
              type = 'mor', hoodie.write.table.version = {version},
              hoodie.parquet.small.file.limit = 0) AS {row(1, 2017, "a")};
            INSERT INTO t {row(2, 2016, "b")}; INSERT INTO t {row(3, 2015, "b")}"""
    )
    table = parka.folder / "parka-warehouse/t"
    skipped = data_files(table / "p=a", "*.parquet")
    skipped.append(max(data_files(table / "p=b", "*.parquet"), key=instant_of))
    conditions = ["lower(name) = 'x2019y'"]
    parka.sql("CREATE INDEX filters ON t USING bloom_filters(name) OPTIONS (expr = 'lower')")
    for number, (kind, options, condition) in enumerate(INDEXES):
        parka.sql(f"CREATE INDEX i{number} ON t USING column_stats(c{number}) OPTIONS ({options})")
        # At version 8, Java can't use even its own index if the function changes the type.
        if version == 9 or kind == "name":
            conditions.append(condition.format(f"c{number}"))
    java.sql(f"INSERT INTO {java.attach(table)} {row(4, 2014, 'b')}", LOCKED | SKIPPING)
    parka.sql(f"INSERT INTO t {row(2, 2019, 'b')}")
    for file in skipped:
        file.write_bytes(bytes(file.stat().st_size))  # So a query that opens it fails.
    found = {}
    for condition in conditions:
        try:
            found[condition] = [row["id"] for row in java.rows(table, SKIPPING, condition)]
        except AssertionError as error:
            found[condition] = str(error)
    assert {condition: ids for condition, ids in found.items() if ids != [2]} == {}


def instant_of(file):
    return file.stem.rpartition("_")[2]


def test_javas_index_is_kept_up_unless_it_depends_on_an_unknown_zone(parka, java):
    table = parka.folder / "t"
    options = definition("cow") | {"hoodie.metadata.enable": "true"}
    java.write(table, [{"id": 1, "ts": 1, "v": "A"}], options)
    name = java.attach(table)
    for index in (
        "low ON {} USING column_stats(v) OPTIONS(expr='lower')",
        "day ON {} USING column_stats(ts) OPTIONS(expr='from_unixtime')",
    ):
        java.sql("CREATE INDEX " + index.format(name), LOCKED)
    source = parka.parquet([{"id": 2, "ts": 1, "v": "B"}])
    message = parka.fails("write", table, source)
    assert "time zone" in message and f"parka index {table} --drop expr_index_day" in message
    parka.run("index", table, "--drop", "expr_index_day")
    parka.write(table, source)
    assert [row["id"] for row in java.rows(table, SKIPPING, "lower(v) = 'b'")] == [2]
