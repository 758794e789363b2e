"""Our entries against those of Java's sync, field by field."""

import datetime
import re
from decimal import Decimal

import pyarrow as pa
import pytest
from catalogs import SYNC, Glue, flags

pytestmark = pytest.mark.long

EXTRACTOR = "org.apache.hudi.hive.{}Extractor"
# The database's name, times, what the catalog itself counts as it goes, and a number that Java
# leaves to Glue's default.
NOT_COMPARED = re.compile(
    r"dbName|DatabaseName|.*Time|VersionId|last_commit_completion_time_sync|NumberOfBuckets"
)
COLUMNS = {
    "id": (pa.int64(), 1),
    "camelCase": (pa.int32(), 1),
    "price": (pa.decimal128(9, 2), Decimal("1.50")),
    "at": (pa.timestamp("us", "UTC"), datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC)),
    "day": (pa.date32(), datetime.date(2024, 1, 2)),
    "city": (pa.string(), "oslo"),
    "ratio": (pa.float32(), 0.5),
    "raw": (pa.binary(), b"x"),
    "tags": (pa.list_(pa.string()), ["a"]),
    "counts": (pa.map_(pa.string(), pa.float64()), [("a", 1.0)]),
    "who": (pa.struct([("Name", pa.string()), ("isNew", pa.bool_())]), {"Name": "a"}),
}


def rows(cities, **more):
    table = pa.table(
        {name: pa.array([value] * len(cities), kind) for name, (kind, value) in COLUMNS.items()}
    )
    table = table.set_column(5, "city", pa.array(cities, pa.string()))
    for name, value in more.items():
        table = table.append_column(name, pa.array([value] * len(cities)))
    return table


def compared(value, is_glue=False):
    if isinstance(value, list):
        return [compared(item, is_glue) for item in value]
    if isinstance(value, str) and is_glue:  # Hudi 0.15 says of every list that it holds no null.
        return value.replace('"containsNull":false', '"containsNull":true')
    if not isinstance(value, dict):
        return value
    return {
        key: compared(item, is_glue)
        for key, item in value.items()
        if not NOT_COMPARED.fullmatch(key)
    }


class Twins:
    """One table, which Parka syncs to one database and Java to another."""

    def __init__(self, parka, catalog, **more):
        self.parka, self.catalog = parka, catalog
        self.options = catalog.options(**more)
        self.javas = f"{catalog.database}_java"

    def write(self, table, *more):
        self.parka.write("t", table, *flags(self.options), *more)

    def check(self, java_runs=1):
        catalog = self.catalog
        for _ in range(java_runs):
            options = self.options | {SYNC + "database": self.javas}
            catalog.java_sync(self.parka.folder / "t", options)
        assert catalog.tables() == catalog.tables(self.javas) != []
        for name in catalog.tables():
            for describe in (catalog.table, catalog.partitions):
                javas = compared(describe(name, self.javas), isinstance(catalog, Glue))
                assert compared(describe(name)) == javas, name


@pytest.mark.parametrize("version", [6, 9])
def test_through_added_columns_and_dropped_partitions(parka, catalog, table_type, version):
    if version == 9 and isinstance(catalog, Glue):
        pytest.skip("Java's Glue sync is to be had only in a release that can't read version 9")
    twins = Twins(parka, catalog)
    definition = ["--key=id", "--partition-by=city", f"--type={table_type}"]
    twins.write(
        rows(["oslo", "lima", None]), *definition, f"-ohoodie.write.table.version={version}"
    )
    twins.check()
    assert catalog.tables() == (["t"] if table_type == "cow" else ["t", "t_ro", "t_rt"])
    twins.write(rows(["oslo", "new york"], added="x"))
    twins.check()
    parka.run("drop-partition", "t", "lima")
    twins.check()
    assert catalog.values("t") == [["__HIVE_DEFAULT_PARTITION__"], ["new york"], ["oslo"]]
    assert catalog.columns("t")["added"] == "string"


HIVE_STYLE = "-ohoodie.datasource.write.hive_style_partitioning=true"
ESCAPED = "-ohoodie.datasource.write.partitionpath.urlencode=true"


@pytest.mark.parametrize(
    ("definition", "cities", "options", "values"),
    [
        ([], ["oslo"], {}, []),
        (["--partition-by=city", HIVE_STYLE, ESCAPED], ["a/b", "é:1"], {}, ["a%2Fb", "é%3A1"]),
        (["--partition-by=city,day", HIVE_STYLE], ["oslo"], {}, ["oslo,2024-01-02"]),
        (["--partition-by=city,camelCase"], ["oslo"], {}, ["oslo,1"]),
        (["--partition-by=city"], ["2024/01/02"], {}, ["2024-01-02"]),
        (
            ["--partition-by=city"],
            ["2024/1/2"],
            {
                "partition_extractor_class": EXTRACTOR.format("SlashEncodedDayPartitionValue"),
                "partition_fields": "datestr",
            },
            ["2024-01-02"],
        ),
        (
            ["--partition-by=city"],
            ["2024/01/02/03"],
            {"partition_extractor_class": EXTRACTOR.format("SlashEncodedHourPartitionValue")},
            ["2024-01-02-03"],
        ),
        (
            ["--partition-by=city"],
            ["2024/01"],
            {
                "partition_extractor_class": EXTRACTOR.format("MultiPartKeysValue"),
                "partition_fields": "year,month",
            },
            ["2024,01"],
        ),
    ],
)
def test_each_extractor(parka, catalog, definition, cities, options, values):
    twins = Twins(parka, catalog, **options)
    twins.write(rows(cities), "--key=id", *definition)
    twins.check()
    assert [",".join(each) for each in catalog.values("t")] == values


@pytest.mark.parametrize(
    "options",
    [
        {"table.strategy": "RO", "table": "other", "support_timestamp": "true"},
        {"table.strategy": "RT", "omit_metadata_fields": "true", "sync_as_datasource": "false"},
        {"skip_ro_suffix": "true", "schema_string_length_thresh": 100},
        {"table_properties": "team=data\ntier=1", "serde_properties": "a=b"},
    ],
)
def test_options(parka, catalog, options):
    twins = Twins(parka, catalog, **options)
    if "skip_ro_suffix" in options:  # Otherwise Java gives the plain name each form in turn.
        twins.options["hoodie.meta.sync.sync_snapshot_with_table_name"] = "false"
    table = rows(["oslo"]).drop_columns("tags")
    twins.write(table, "--key=id", "--partition-by=city", "--type=mor")
    twins.check()


def test_comments(parka, catalog):
    if isinstance(catalog, Glue):
        pytest.skip("that release of Java's Glue sync never stores a comment")
    columns = "id INT COMMENT 'The key', n INT"
    parka.sql(f"CREATE TABLE t ({columns}) USING hudi LOCATION 't' OPTIONS (primaryKey = 'id')")
    twins = Twins(parka, catalog, sync_comment="true")
    twins.write(pa.table({"id": [1], "n": [1]}))
    twins.options["hoodie.meta.sync.incremental"] = "false"
    twins.check(java_runs=2)  # Java gives comments only to an entry that exists.
    assert catalog.table("t")["sd"]["cols"][5]["comment"] == "The key"


def test_each_goes_on_from_the_others_sync(parka, catalog):
    options = catalog.options()
    first, second, third = (rows([city]).drop_columns("tags") for city in "abc")
    parka.write("t", first, "--key=id", "--partition-by=city")
    catalog.java_sync(parka.folder / "t", options)
    assert "up to date" in parka.run("sync", "t", *flags(options)).stderr
    assert "t: 1 partition added" in parka.write("t", second, *flags(options)).text
    parka.write("t", third)
    catalog.java_sync(parka.folder / "t", options)
    assert catalog.values("t") == [["a"], ["b"], ["c"]]
