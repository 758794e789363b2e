"""Each option of Java Hudi's is honoured, harmless or refused, and takes Java's values."""

import collections
import json
import re
import warnings

import java_defaults
import pyarrow.parquet as pq
import pytest
from harness import data_files, running, unordered
from java_reference import definition
from keyed_table import option_flags
from twins import Twins

import parka as library

FIRST = [{"id": 1, "ts": 1, "p": "a", "v": "old"}, {"id": 2, "ts": 5, "p": "b", "v": "old"}]
SECOND = [
    {"id": 1, "ts": 2, "p": "a", "v": "new"},
    {"id": 2, "ts": 4, "p": "b", "v": "stale"},
    {"id": 3, "ts": 1, "p": "b", "v": "new"},
]
MERGED = [SECOND[0], FIRST[1], SECOND[2]]
DEFINITION = ["--key=id", "--ordering=ts", "--partition-by=p"]
KEY_GENERATOR = "hoodie.datasource.write.keygenerator."
PREFIX = "hoodie.datasource.write.commitmeta.key.prefix"
CALLBACK = "hoodie.write.commit.callback.on"
ENGINES = [java_defaults.of_spark, java_defaults.of_flink, java_defaults.of_streamer]


def write(parka, table, rows, options, *flags):
    """Fails on any warning."""
    text = parka.write(table, rows, *option_flags(options), *flags).text
    assert "warning" not in text.lower(), text


def properties(parka, table="t"):
    return parka.folder / table / ".hoodie" / "hoodie.properties"


def listed(options):
    return ", ".join(f"'{key}' = '{value}'" for key, value in options.items())


@pytest.mark.long
@pytest.mark.parametrize("defaults", ENGINES)
def test_each_default_alone_is_accepted_in_silence(parka, defaults):
    source = parka.parquet(FIRST)
    for number, (key, value) in enumerate(defaults().items()):
        write(parka, f"t{number}", source, {key: value}, *DEFINITION)


@pytest.mark.parametrize("defaults", ENGINES)
@pytest.mark.parametrize("version", [None, 6, 8, 9])
def test_all_defaults_in_one_job(parka, defaults, version):
    """The job creates the table, unless a version is given for an existing one."""
    job = {
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.precombine.field": "ts",
        "hoodie.datasource.write.partitionpath.field": "p",
    }
    options = defaults() | job
    write(parka, "t", FIRST, job | {"hoodie.write.table.version": version} if version else options)
    write(parka, "t", SECOND, options)
    assert unordered(parka.rows("t", *option_flags(options))) == unordered(MERGED)


@pytest.mark.parametrize("defaults", ENGINES[:2])
def test_all_defaults_in_sql(parka, defaults):
    """Only the credentials among them warn, of not being stored."""
    options = {key: value for key, value in defaults().items() if key != "path"}
    script = f"""
        CREATE TABLE t (id INT, ts INT) USING hudi
        TBLPROPERTIES (primaryKey = 'id', preCombineField = 'ts', {listed(options)});
        INSERT INTO t VALUES (1, 1)"""
    errors = parka.run("sql", "-c", script).stderr
    withheld = re.findall(r"'([\w.]+)'", errors.split("To store")[0].partition("stored: ")[2])
    assert "unknown" not in errors and any(key.endswith(".password") for key in withheld)
    assert all(
        re.search("sync|metrics|lock|server|callback|manager|error|sensi", key) for key in withheld
    )
    assert parka.sql("SELECT id, ts FROM t") == [(1, 1)]


def test_no_key_is_classified_twice(parka):
    honoured, _, others = parka.run("options").stdout.partition("\n## Refused\n")
    refused, _, harmless = others.partition("\n## Harmless\n")

    def cells(section, *columns):
        rows = [line.split(" | ") for line in section.splitlines() if line.startswith("| ")]
        return " ".join(row[column] for row in rows for column in columns)

    keys = []
    text = " ".join([cells(honoured, 0, -1), cells(refused, 1), cells(harmless, 1)])
    for pattern in re.findall("`(.+?)`", re.sub(r"\[mb]|\(.*?\)", "", text.lower())):
        head, middles, tail = re.fullmatch(r"([^{]*)\{?([^}]*)\}?(.*)", pattern).groups()
        keys += [head + middle + tail for middle in middles.split(", ")]
    assert {"primarykey", "hoodie.bloom.index.use.caching", CALLBACK} <= set(keys)
    assert [key for key, count in collections.Counter(keys).items() if count > 1] == []


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ("hoodie.base.file.format=ORC", "Leave the option out"),
        ("hoodie.bootstrap.base.path=old", "parka write"),
        ("hoodie.bucket.index.partition.expressions=a,4", "num.buckets"),
        ("hoodie.bulkinsert.user.defined.partitioner.sort.columns=v", "sort.columns and"),
        ("hoodie.cleaner.partition.filter.regex=a", "hoodie.clean.automatic"),
        ("hoodie.metaserver.enabled=TRUE", "Set it to false"),
        ("hoodie.datasource.write.keygenerator.class=com.example.Keys", "SIMPLE or COMPLEX"),
        ("hoodie.datasource.write.slash.separated.date.partitioning=true", "TIMESTAMP"),
        ("hoodie.deltastreamer.transformer.sql=SELECT id, md5(v) v FROM <SRC>", "parka ingest"),
        ("hoodie.errortable.enable=true", "Set it to false"),
        ("hoodie.index.class=com.example.Index", "BLOOM or SIMPLE"),
        ("hoodie.parquet.compression.codec=lzo", "snappy"),
        ("hoodie.parquet.outputtimestamptype=TIMESTAMP_MILLIS", "convert"),
        ("hoodie.payload.ordering.field=v", "is ts"),
        ("hoodie.storage.class=com.example.HoodieHadoopStorage", "Java Hudi"),
        ("hoodie.streamer.schemaprovider.target.schema.file=t.avsc", "parka ingest"),
        ("hoodie.write.lock.provider=com.example.RedisLockProvider", "FileSystem"),
        ("parquet.encryption.column.keys=k:v", "storage's own"),
        ("partition.default_name=none", "Leave the option out"),
        ("record.merger.impls=org.apache.hudi.DefaultSparkRecordMerger,x.Mine", "merge.mode"),
        ("spark.hoodie.write.commit.callback.on=true", "--follow"),
        ("write.partition.format=yyyyMM", "output.dateformat"),
        ("write.utc-timezone=false", "convert"),
    ],
)
def test_a_harmful_value_is_refused_and_nothing_is_created(parka, option, remedy):
    message = parka.fails("write", "t", parka.parquet(FIRST), *DEFINITION, "-o", option)
    assert option.split("=")[0].removeprefix("spark.") in message and remedy in message
    assert not (parka.folder / "t").exists()


def test_sql_refuses_it_wherever_it_is_given(parka):
    create = "CREATE TABLE t (id INT) USING hudi TBLPROPERTIES (primaryKey = 'id'{})"
    harmful = listed({CALLBACK: "true"})
    assert CALLBACK in parka.sql_fails(create.format(f", {harmful}"))
    parka.sql(create.format(""))
    for script in [
        f"SET {CALLBACK} = true; INSERT INTO t VALUES (1)",
        f"INSERT INTO t /*+ OPTIONS({harmful}) */ VALUES (1)",
        f"ALTER TABLE t SET TBLPROPERTIES ({harmful})",
    ]:
        assert CALLBACK in parka.sql_fails(script)
    assert parka.sql("SELECT id FROM t") == []


@pytest.mark.parametrize(
    "option",
    [
        "hoodie.streamer.transformer.sql=SELECT aes_encrypt(v, 'hush') FROM <SRC>",
        "hoodie.streamer.jdbc.url=jdbc:mysql://me:hush@db/shop",
        "parquet.encryption.footer.key=hush",
    ],
)
def test_a_refusal_shows_no_secret(parka, option):
    message = parka.fails("read", "t", "-o", option)
    assert "asks for" in message and "hush" not in message


def test_a_tuned_job_runs(parka):
    options = {
        "hoodie.bulkinsert.sort.mode": "GLOBAL_SORT",
        "hoodie.parquet.small.file.limit": -1,
        "hoodie.payload.ordering.field": "ts",
        "hoodie.metrics.on": "true",
        "hoodie.datasource.hive_sync.mode": "hms",
        "hoodie.write.lock.zookeeper.url": "zk",
        "hoodie.index.type": "BUCKET",
        "hoodie.storage.layout.type": "BUCKET",
        "properties.hoodie.bucket.index.num.buckets": 1,
        "hoodie.datasource.write.record.merger.impls": "org.apache.hudi.HoodieSparkRecordMerger",
    }
    write(parka, "t", FIRST, options, *DEFINITION)
    write(parka, "t", SECOND, options)
    assert unordered(parka.rows("t")) == unordered(MERGED)
    assert all(
        file.name.startswith("00000000") for file in data_files(parka.folder / "t", "*.parquet")
    )


@pytest.mark.parametrize(
    ("typo", "meant"),
    [
        ("hoodie.bloom.index.update.partition", "hoodie.bloom.index.update.partition.path"),
        ("hoodie.datasource.hive_sync.enabled", "hoodie.datasource.hive_sync.enable"),
        ("hoodie.upsert.shufle.parallelism", "hoodie.upsert.shuffle.parallelism"),
    ],
)
def test_a_key_that_java_lacks_too_warns(parka, typo, meant):
    assert f"Did you mean '{meant}'?" in parka.write("t", FIRST, *DEFINITION, f"-o{typo}=1").text
    for script in [f"SET {typo} = 1", f"SET {typo} = 1; SELECT 1; SELECT 2"]:
        assert parka.run("sql", "-c", script).stderr.count("is unknown") == 1


@pytest.mark.parametrize(
    "options", [{"_job": "7"}, {"my.job": "7", PREFIX: "my."}, {PREFIX: "my.", "my.job": "7"}]
)
def test_extra_metadata_neither_warns_nor_becomes_a_property(parka, options):
    write(parka, "t", FIRST, options, *DEFINITION)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        library.write(
            parka.folder / "u",
            pq.read_table(parka.folder / parka.parquet(FIRST)),
            key="id",
            options=options,
        )
    settings = "".join(f"SET '{key}' = '{value}';" for key, value in options.items())
    create = (
        "CREATE TABLE v USING hudi LOCATION 'v' TBLPROPERTIES (primaryKey = 'id') AS SELECT 1 id"
    )
    for script in [
        settings + create,
        f"INSERT INTO v /*+ OPTIONS({listed(options)}) */ VALUES (2)",
    ]:
        assert "warning" not in parka.run("sql", "-c", script).stderr.lower()
    assert not any("job" in properties(parka, table).read_text() for table in "tuv")


def test_another_prefix_leaves_the_default_one_unknown(parka):
    assert (
        "'_job' is unknown"
        in parka.write("t", FIRST, *DEFINITION, "-o_job=7", f"-o{PREFIX}=my.").text
    )


def add_property(parka, line):
    properties(parka).write_text(f"{properties(parka).read_text()}{line}\n")


def test_a_tables_property_refuses_writes_until_it_is_overridden(parka):
    write(parka, "t", FIRST, {}, *DEFINITION)
    add_property(parka, f"{CALLBACK}=true")
    message = parka.fails("write", "t", parka.parquet(SECOND))
    assert CALLBACK in message and "table's properties" in message
    assert unordered(parka.rows("t", "--where=id > 0")) == unordered(FIRST)
    write(parka, "t", SECOND, {CALLBACK: "false"})
    assert unordered(parka.rows("t")) == unordered(MERGED)


def test_a_lock_that_a_table_shares_with_java_is_not_overridden(parka):
    write(parka, "t", FIRST, {}, *DEFINITION)
    key, package = "hoodie.write.lock.provider", "org.apache.hudi.client.transaction.lock"
    add_property(parka, f"{key}=com.example.RedisLockProvider")
    other = f"-o{key}={package}.InProcessLockProvider"
    assert "Redis" in parka.fails("write", "t", parka.parquet(SECOND), other)


def test_an_older_key_in_a_tables_properties_is_followed(parka):
    write(parka, "t", FIRST[:1], {}, *DEFINITION)
    add_property(parka, "hoodie.cleaner.fileversions.retained=1")
    write(parka, "t", SECOND[:1], {})
    assert len(data_files(parka.folder / "t", "*.parquet")) == 1


def test_a_catalog_from_before_a_refusal_is_read_and_repaired(parka):
    parka.sql("CREATE TABLE t USING hudi TBLPROPERTIES (primaryKey = 'id') AS SELECT 1 id")
    path = parka.folder / "parka-warehouse/parka-catalog.json"
    catalog = json.loads(path.read_text())
    catalog["tables"]["t"]["options"][CALLBACK] = "true"
    path.write_text(json.dumps(catalog))
    assert parka.sql("SELECT id FROM t") == [(1,)]
    assert CALLBACK in parka.sql_fails("INSERT INTO t VALUES (2)")
    parka.sql(f"ALTER TABLE t UNSET TBLPROPERTIES ('{CALLBACK}'); INSERT INTO t VALUES (2)")
    assert parka.sql("SELECT id FROM t ORDER BY id") == [(1,), (2,)]


@pytest.mark.parametrize("order", [1, -1])
def test_an_older_key_yields_to_its_newer_one(parka, order):
    options = {
        "hoodie.clean.fileversions.retained": 2,
        "hoodie.cleaner.fileversions.retained": 1,
        "hoodie.index.class": "org.apache.hudi.index.simple.HoodieGlobalSimpleIndex",
        "hoodie.index.type": "BLOOM",
    }
    write(parka, "t", FIRST[:1], dict(list(options.items())[::order]), *DEFINITION)
    write(parka, "t", SECOND[:1], {})
    assert len(data_files(parka.folder / "t", "*.parquet")) == 2
    moved = [FIRST[0] | {"ts": 9, "p": "z"}]
    write(parka, "t", moved, {})
    assert parka.rows("t") == moved


@pytest.mark.parametrize(
    ("option", "value", "key", "partition"),
    [
        ("class", "org.apache.hudi.keygen.SimpleAvroKeyGenerator", "id", "p"),
        ("class", "org.apache.hudi.keygen.ComplexAvroKeyGenerator", "id,v", "p"),
        ("class", "org.apache.hudi.keygen.NonpartitionedAvroKeyGenerator", "id", ""),
        ("class", "org.apache.hudi.keygen.CustomAvroKeyGenerator", "id", "p:SIMPLE"),
        ("class", "org.apache.spark.sql.hudi.command.SqlKeyGenerator", "id,v", "p"),
        ("type", "complex_avro", "id,v", "p"),
        ("type", "SIMPLE", "id,v", "p"),
        ("type", "AUTO_RECORD", "id", ""),
    ],
)
def test_key_generators_by_javas_names(parka, option, value, key, partition):
    flags = [f"--key={key}", "-o", f"hoodie.datasource.write.partitionpath.field={partition}"]
    for _ in range(2):
        write(parka, "t", FIRST[:1], {KEY_GENERATOR + option: value}, *flags)
    (row,) = parka.rows("t", "--meta")
    assert row["_hoodie_record_key"] == ("1" if key == "id" else "id:1,v:old")
    assert row["_hoodie_partition_path"] == ("a" if partition else "")


def test_the_global_delete_key_generator_only_deletes(parka):
    write(parka, "t", FIRST, {"hoodie.index.type": "GLOBAL_BLOOM"}, *DEFINITION)
    options = {KEY_GENERATOR + "class": "org.apache.hudi.keygen.GlobalDeleteKeyGenerator"}
    assert "GLOBAL_DELETE" in parka.fails(
        "write", "t", parka.parquet(SECOND), *option_flags(options)
    )
    write(parka, "t", [{"id": 1}], options, "--op=delete")
    assert parka.rows("t") == FIRST[1:]


def moving(index, moves):
    """Only the option of that index says `moves`."""
    kinds = {"GLOBAL_BLOOM": "bloom", "GLOBAL_SIMPLE": "simple", "RECORD_INDEX": "record"}
    return {"hoodie.index.type": index} | {
        f"hoodie.{kind}.index.update.partition.path": str(moves == (name == index)).lower()
        for name, kind in kinds.items()
    }


@pytest.mark.parametrize("index", ["GLOBAL_BLOOM", "GLOBAL_SIMPLE", "RECORD_INDEX"])
@pytest.mark.parametrize("moves", [True, False])
def test_rows_move_by_the_option_of_their_index(parka, index, moves):
    write(parka, "t", FIRST[:1], moving(index, moves), *DEFINITION)
    write(parka, "t", [SECOND[0] | {"p": "z"}], {})
    (row,) = parka.rows("t", "--meta")
    assert (row["v"], row["_hoodie_partition_path"]) == ("new", "z" if moves else "a")


UNCHECKED_KEYS = {"hoodie.write.complex.keygen.validation.enable": "false"}
BARE_KEYS = {"hoodie.write.complex.keygen.new.encoding": "true"}


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({}, "1"),
        (UNCHECKED_KEYS, "id:1"),
        (UNCHECKED_KEYS | BARE_KEYS, "1"),
        (BARE_KEYS | UNCHECKED_KEYS, "1"),
    ],
)
def test_a_complex_key_of_one_field_is_spelled_as_the_jobs_release_does(parka, options, key):
    write(parka, "t", FIRST[:1], options, "--key=id", "--partition-by=p,v")
    write(parka, "t", FIRST[:1], UNCHECKED_KEYS)
    assert [row["_hoodie_record_key"] for row in parka.rows("t", "--meta")] == [key]


@pytest.mark.long
@pytest.mark.parametrize("options", [UNCHECKED_KEYS, UNCHECKED_KEYS | BARE_KEYS])
def test_java_finds_such_a_key_with_the_same_options(parka, java, options):
    write(parka, "t", FIRST, options, "--key=id", "--ordering=ts", "--partition-by=p,v")
    job = definition("cow", partition="p,v") | options
    job |= {"hoodie.write.table.version": "6", "hoodie.write.auto.upgrade": "false"}
    java.write(parka.folder / "t", [FIRST[0] | {"ts": 2}], job)
    assert unordered(parka.rows("t")) == unordered([FIRST[0] | {"ts": 2}, FIRST[1]])


# The folders of 2024-07-01 12:00 UTC, as Java names them.
ZONES = {
    "GMT+8:00": "2000",
    "GMT-330": "0830",
    "PST": "0500",
    "IST": "1730",
    "EST": "0800",
    "+05:30": "1200",
    "UTC+8": "1200",
    "Z": "1200",
}
NOON = [{"id": 1, "ts": 1, "at": 1719835200000}]


def by_time(zone):
    return {
        KEY_GENERATOR + "class": "org.apache.hudi.keygen.TimestampBasedKeyGenerator",
        "hoodie.keygen.timebased.timestamp.type": "EPOCHMILLISECONDS",
        "hoodie.keygen.timebased.output.dateformat": "HHmm",
        "hoodie.keygen.timebased.timezone": zone,
    }


@pytest.mark.parametrize("zone", ZONES)
def test_a_key_generators_zone(parka, zone):
    write(parka, "t", NOON, by_time(zone), "--key=id", "--partition-by=at")
    assert parka.rows("t", "--meta")[0]["_hoodie_partition_path"] == ZONES[zone]


@pytest.mark.parametrize(
    ("zone", "folder"), [("EST", "0700"), ("MST", "0500"), ("GMT+130", "0100")]
)
def test_a_table_of_the_first_release_keeps_its_folders(parka, zone, folder):
    options = by_time(zone) | {"primaryKey": "id"}
    parka.sql(
        "CREATE TABLE t (id BIGINT, ts BIGINT, at BIGINT) USING hudi PARTITIONED BY (at) "
        f"LOCATION 't' TBLPROPERTIES ({listed(options)})"
    )
    file = properties(parka)
    file.write_text(file.read_text().replace("parka.keys.timezone.as.joda=true\n", ""))
    for _ in range(2):
        write(parka, "t", NOON, {})
    assert [row["_hoodie_partition_path"] for row in parka.rows("t", "--meta")] == [f"at={folder}"]


@pytest.mark.parametrize("zone", ["Oslo", "GMT+24", "GMT+8:0", "+"])
def test_what_is_no_zone_is_refused(parka, zone):
    flags = ["--key=id", "--partition-by=at", *option_flags(by_time(zone))]
    assert "is not a time zone" in parka.fails("write", "t", parka.parquet(NOON), *flags)
    assert not (parka.folder / "t").exists()


def test_a_follower_takes_sparks_start_and_flinks_units(parka):
    write(parka, "t", FIRST[:1], {}, *DEFINITION)
    interval = "-oread.streaming.check-interval="
    assert "such as 2min" in parka.fails("read", "t", "--follow", interval + "2 weeks")
    flags = [
        "--format=jsonl",
        interval + "20 ms",
        "-ohoodie.datasource.streaming.startOffset=earliest",
    ]
    with running(parka.start("read", "t", "--follow", *flags)) as follower:
        assert '"old"' in follower.stdout.readline()
        write(parka, "t", SECOND[2:], {})
        assert '"new"' in follower.stdout.readline()


@pytest.mark.long
@pytest.mark.parametrize("zone", ["GMT-330", "PST", "EST", "+05:30"])
def test_java_names_the_same_folder(parka, java, zone):
    options = definition("cow", partition="at") | by_time(zone)
    twins = Twins(parka, java, options, NOON, told=by_time(zone))
    twins.write([NOON[0] | {"ts": 2}, NOON[0] | {"id": 2}])
    assert {row["_hoodie_partition_path"] for row in java.rows(twins.ours)} == {ZONES[zone]}
    assert len(java.rows(twins.theirs)) == len(parka.rows(twins.ours)) == 2


@pytest.mark.long
@pytest.mark.parametrize("moves", [True, False])
def test_java_gives_the_same_rows_for_the_same_job(parka, java, moves):
    options = definition("mor", key="id,v", partition="p") | moving("GLOBAL_SIMPLE", moves)
    options |= {
        KEY_GENERATOR + "class": "org.apache.hudi.keygen.ComplexAvroKeyGenerator",
        "hoodie.payload.ordering.field": "ts",
    }
    twins = Twins(parka, java, options, FIRST, told=options)
    twins.write([FIRST[0] | {"ts": 2, "p": "z"}, FIRST[1] | {"ts": 4}, SECOND[2]])
    twins.verify(count=3)


@pytest.mark.long
@pytest.mark.parametrize(("codec", "stored"), [("LZ4", "SNAPPY"), ("lz4_raw", "LZ4")])
def test_java_reads_either_kind_of_lz4(parka, java, codec, stored):
    rows = [{"id": i, "text": f"{i:x}" * 300, "list": [i] * 100} for i in range(3000)]
    write(parka, "t", rows, {"hoodie.parquet.compression.codec": codec}, "--key=id")
    (file,) = data_files(parka.folder / "t", "*.parquet")
    assert pq.read_metadata(file).row_group(0).column(6).compression.startswith(stored)
    assert unordered(parka.rows("t")) == unordered(rows)
    assert unordered(java.rows(parka.folder / "t")) == unordered(parka.rows("t", "--meta"))
