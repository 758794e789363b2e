"""Spark with Hive support and Parka, each using the other's tables by name."""

import concurrent.futures
import multiprocessing

import pytest
from catalogs import SYNC, flags
from java_reference import JVM_FLAGS, brief_java_errors

from tools.java_hudi import start_spark, write_hudi

pytestmark = [pytest.mark.long, pytest.mark.parametrize("catalog", ["hive2"], indirect=True)]


def start(scratch, address):
    global spark  # It lives in a process of its own.
    settings = {
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.hive.metastore.uris": f"thrift://{address}",
    }
    spark = start_spark(scratch, "2g", 2, 1, jvm_flags=JVM_FLAGS, more_settings=settings)
    for option in (
        "hoodie.embed.timeline.server=false",
        f"{SYNC}metastore.uris=thrift://{address}",
    ):
        spark.sql(f"SET {option}")


def run(script):
    with brief_java_errors():
        results = [spark.sql(statement).collect() for statement in script.split(";")]
    return [tuple(row) for row in results[-1]]


def write_frame(query, table, options):
    with brief_java_errors():
        write_hudi(spark.sql(query), table, options)


@pytest.fixture(scope="module")
def in_spark(tmp_path_factory, hive2):
    context, scratch = multiprocessing.get_context("spawn"), tmp_path_factory.mktemp("spark")
    with concurrent.futures.ProcessPoolExecutor(1, context, start, (scratch, hive2)) as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


def test_spark_queries_and_changes_our_tables(parka, catalog, in_spark, table_type):
    database = catalog.database
    rows = [{"id": 1, "city": "oslo", "fare": 1}, {"id": 2, "city": "lima", "fare": 2}]
    definition = ["--key=id", "--partition-by=city", f"--type={table_type}"]
    parka.write("synced", rows, *definition, *flags(catalog.options()))
    parka.write("synced", [{"id": 1, "city": "oslo", "fare": 5}])
    query = f"SELECT id, city, fare FROM {database}.%s ORDER BY id"
    assert in_spark(run, query % "synced") == [(1, "oslo", 5), (2, "lima", 2)]
    if table_type == "mor":
        assert in_spark(run, query % "synced_ro") == [(1, "oslo", 1), (2, "lima", 2)]

    parka.sql(
        f"""CREATE TABLE {database}.made (id INT, fare INT COMMENT 'In cents', city STRING)
          USING hudi PARTITIONED BY (city) TBLPROPERTIES (primaryKey = 'id', type = '{table_type}');
        INSERT INTO {database}.made VALUES (1, 1, 'oslo')""",
        f"--catalog={catalog.uri}",
    )
    changes = (
        f"INSERT INTO {database}.made VALUES (2, 2, 'rome'); UPDATE {database}.made SET fare = 7"
    )
    expected = [(1, "oslo", 7), (2, "rome", 7)]
    assert in_spark(run, f"{changes}; {query % 'made'}") == expected
    assert parka.sql(query % "made", f"--catalog={catalog.uri}") == expected


def test_we_upsert_into_sparks_tables(parka, catalog, in_spark, table_type):
    name = f"{catalog.database}.t"
    in_spark(
        run,
        f"""CREATE DATABASE {catalog.database};
        CREATE TABLE {name} (id INT, ts INT, city STRING) USING hudi PARTITIONED BY (city)
          TBLPROPERTIES (primaryKey = 'id', preCombineField = 'ts', type = '{table_type}');
        INSERT INTO {name} VALUES (1, 1, 'oslo')""",
    )
    tables = catalog.tables()
    rows = [{"id": 1, "ts": 2, "city": "oslo", "note": "a"}, {"id": 2, "ts": 1, "city": "lima"}]
    counts = parka.write(catalog.name("t"), parka.parquet(rows)).counts
    assert counts == {"updated": 1, "inserted": 1}
    assert catalog.tables() == tables
    assert all(catalog.values(each) == [["lima"], ["oslo"]] for each in tables)
    expected = [(1, 2, "a"), (2, 1, None)]
    query = "SELECT id, ts, note FROM {} ORDER BY id"
    assert in_spark(run, f"REFRESH TABLE {name}; {query.format(name)}") == expected

    # The metastore would move the folder of a managed table that it renames.
    parka.sql(f"ALTER TABLE {name} RENAME TO u", f"--catalog={catalog.uri}")
    assert catalog.table("u")["tableType"] == "MANAGED_TABLE"
    assert in_spark(run, query.format(f"{catalog.database}.u")) == expected


def test_the_defaults_of_a_dataframes_sync(parka, catalog, in_spark):
    options = catalog.options() | {"hoodie.datasource.write.recordkey.field": "id"}
    query = "SELECT 1 id, TIMESTAMP '2024-01-02 03:04:05' at"
    in_spark(write_frame, query, parka.folder / "t", options)
    parka.run("sync", "t", *flags(catalog.options(table="ours")))
    assert catalog.columns("ours") == catalog.columns("t")


def test_each_uses_the_others_views(parka, catalog, in_spark):
    database = catalog.database
    view = """SET spark.sql.session.timeZone=Asia/Kolkata;
        CREATE VIEW {}.{} (Id, pair) AS
          SELECT id, struct(7 / 2 AS a, from_unixtime(0) AS b) AS both_values FROM t;
        RESET spark.sql.session.timeZone""".format
    table = "CREATE TABLE t USING hudi AS SELECT 1 AS id"
    in_spark(run, f"CREATE DATABASE {database}; USE {database}; {table}; {view(database, 'a')}")
    in_spark(run, "USE default")
    parka.sql(f"USE {database}; {view(database, 'b')}", f"--catalog={catalog.uri}")
    for name in "ab":
        query = f"SELECT id, pair.a, pair.b FROM {database}.{name}"
        expected = [(1, 3.5, "1970-01-01 05:30:00")]
        assert in_spark(run, query) == parka.sql(query, f"--catalog={catalog.uri}") == expected
