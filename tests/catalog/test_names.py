"""Tables by name, in the command line, Python and SQL."""

import pyarrow as pa
import pytest

import parka as library


@pytest.fixture
def sql(parka, catalog):
    """Runs a script in the catalog's new database."""
    flags = [f"--catalog={catalog.uri}"]
    parka.sql(f"CREATE DATABASE {catalog.database} LOCATION 'lake'", *flags)

    def run(script, fails=False):
        return (parka.sql_fails if fails else parka.sql)(f"USE {catalog.database};{script}", *flags)

    return run


def create(name="trips", more=""):
    return f"""
        CREATE TABLE {name} (id INT, fare INT, city STRING) USING hudi PARTITIONED BY (city)
        COMMENT 'Rides' TBLPROPERTIES (primaryKey = 'id', type = 'mor', owner_team = 'x' {more});"""


def test_statements_act_on_the_catalog(parka, catalog, sql):
    sql(create())
    assert catalog.tables() == ["trips"] and not (parka.folder / "parka-warehouse").exists()
    sql("INSERT INTO trips VALUES (1, 10, 'oslo'), (2, 20, 'lima'); UPDATE trips SET fare = 11")
    assert [row[1] for row in sql("SHOW TABLES")] == ["trips", "trips_ro", "trips_rt"]
    assert (catalog.database,) in sql("SHOW DATABASES")
    sums = ";".join(f"SELECT sum(fare) FROM trips{suffix}" for suffix in ("", "_rt", "_ro"))
    assert sql(sums) == [(22,), (22,), (30,)]

    sql(
        """ALTER TABLE trips ADD COLUMNS (tip DOUBLE);
        ALTER TABLE trips DROP PARTITION (city = 'lima');
        ALTER TABLE trips ADD PARTITION (city = 'rome');
        ALTER TABLE trips SET TBLPROPERTIES ('tag.tier' = '1');
        ALTER TABLE trips UNSET TBLPROPERTIES ('owner_team');
        ALTER TABLE trips RENAME TO rides"""
    )
    assert catalog.tables() == ["rides", "rides_ro", "rides_rt"]
    assert catalog.values("rides") == [["oslo"], ["rome"]]
    assert (
        catalog.values("rides_ro") == [["oslo"]] and catalog.columns("rides_rt")["tip"] == "double"
    )
    parameters = catalog.parameters("rides")
    assert (parameters["tag.tier"], parameters["comment"]) == ("1", "Rides")
    assert "owner_team" not in parameters
    assert sql("SHOW PARTITIONS rides") == [("city=oslo",), ("city=rome",)]
    assert sql("SHOW TBLPROPERTIES rides ('tag.tier')") == [("tag.tier", "1")]

    assert "Purge that" in sql("DROP TABLE rides_ro PURGE", fails=True)
    assert "has tables" in sql(f"DROP DATABASE {catalog.database}", fails=True)
    sql("DROP TABLE rides")
    assert catalog.tables() == [] and len(parka.rows("lake/trips")) == 1
    sql("CREATE TABLE again USING hudi LOCATION 'lake/trips'")
    sql(f"DROP DATABASE {catalog.database} CASCADE")
    assert len(parka.rows("lake/trips")) == 1


def test_create_table_as_select_and_flinks_form(catalog, sql):
    sql(
        """CREATE TABLE a USING hudi PARTITIONED BY (p) TBLPROPERTIES (primaryKey = 'id')
          AS SELECT 1 id, 'x' p;
        CREATE TABLE b (id INT PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'hudi', 'path' = 'b');
        INSERT INTO b SELECT id FROM a"""
    )
    assert catalog.values("a") == [["x"]] and sql("SELECT * FROM b") == [(1,)]
    assert "already exists" in sql("CREATE TABLE a (id INT) USING hudi", fails=True)


def test_the_command_line_and_python(parka, catalog, sql, monkeypatch):
    name = catalog.name("Trips")
    definition = ["--key=id", "--partition-by=city", "--type=mor"]
    parka.write(name, [{"id": 1, "fare": 1, "city": "oslo"}], *definition)
    parka.write(catalog.name("trips_ro"), [{"id": 1, "fare": 2, "city": "oslo"}])
    assert [parka.rows(each)[0]["fare"] for each in (name, name + "_ro")] == [2, 1]
    assert parka.sql(f"SELECT fare FROM hudi_scan('{name}')") == [(2,)]
    parka.run("ingest", catalog.name("copy"), f"--from={name}", "--key=id")
    assert len(parka.rows("lake/copy")) == 1

    for variable, value in catalog.variables().items():
        monkeypatch.setenv(variable, value)
    table = library.Table(name)
    assert table.path == str(parka.folder / "lake" / "trips")
    table.write(pa.table({"id": [2], "fare": [3], "city": ["lima"]}))
    assert catalog.values("trips_rt") == [["lima"], ["oslo"]]
    query = f"SELECT count(*) n FROM {catalog.database}.trips"
    assert library.sql(query, catalog=catalog.uri).to_pylist() == [{"n": 2}]


def test_other_kinds_of_table_are_left_alone(parka, catalog, sql):
    catalog.add_other_table("plain", parka.folder / "plain")
    assert sql("SHOW TABLES") == []
    for statement in ("SELECT * FROM plain", "DROP TABLE plain", create("plain")):
        assert "something other than a Hudi table" in sql(statement, fails=True)
    assert "other than a Hudi" in parka.fails(
        "write", catalog.name("plain"), parka.parquet([{"a": 1}])
    )
    assert "no Hudi table" in sql(f"DROP DATABASE {catalog.database} CASCADE", fails=True)
    assert "there is no table 'none'" in parka.fails("read", catalog.name("none"))
    assert sql("WITH plain AS (SELECT 1 a) SELECT a FROM plain") == [(1,)]


def test_a_dropped_tables_files_are_not_taken_for_a_new_one(parka, catalog, sql):
    sql(create() + "INSERT INTO trips VALUES (1, 1, 'a'); DROP TABLE trips")
    name, source = catalog.name("trips"), parka.parquet([{"id": 2, "fare": 2, "city": "b"}])
    assert f"-o parka.catalog.table={name}" in parka.fails("write", name, source, "--key=id")
    parka.run("sync", "lake/trips", f"-oparka.catalog.table={name}")
    parka.write(name, source)
    assert catalog.values("trips") == [["a"], ["b"]]


def test_a_secret_never_reaches_the_catalog(catalog, sql):
    sql(create(more=", 'fs.s3a.secret.key' = 'hush', 'hoodie.aws.session.token' = 'hush'"))
    sql("ALTER TABLE trips SET TBLPROPERTIES ('db.password' = 'hush')")
    assert "hush" not in str(catalog.table("trips"))


@pytest.mark.parametrize(
    "name", ["hms://host:1/t", "hms://me:hush@host/db/t", "glue://t", "glue://db/t/more"]
)
def test_a_malformed_name(parka, name):
    message = parka.fails("read", name, status=2)
    assert "hms://HOST:PORT/DB/NAME" in message and "hush" not in message
    assert "hms://HOST:PORT or glue://" in parka.fails("sql", f"--catalog={name}", status=2)


def test_views_and_replaced_tables(catalog, sql):
    sql(create() + "INSERT INTO trips VALUES (1, 10, 'oslo')")
    sql("CREATE VIEW fares AS SELECT 0 AS none; ALTER VIEW fares AS SELECT fare AS Fare FROM trips")
    assert sql("SELECT * FROM fares") == [(10,)]
    assert sql("SHOW COLUMNS IN fares") == [("Fare",)]
    assert [row[1] for row in sql("SHOW VIEWS")] == ["fares"]
    assert "is a view" in sql("DROP TABLE fares", fails=True)
    assert "is taken" in sql("CREATE OR REPLACE VIEW trips AS SELECT 1 AS a", fails=True)

    sql("CREATE OR REPLACE TABLE trips USING hudi AS SELECT fare + 1 AS fare FROM trips")
    assert sql("SELECT * FROM fares") == [(11,)]
    sql("DROP VIEW fares")
    assert catalog.tables() == ["trips"]
