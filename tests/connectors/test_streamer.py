"""Hudi Streamer's jobs, with their arguments and properties as they are."""

import datetime as dt
import hashlib
import json
import os
import re
import time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import META, json_lines, unordered
from java_reference import definition

from tools.proxy import Proxy
from tools.servers import free_ports
from tools.topics import MockTopic, Topic

UTILITIES = "org.apache.hudi.utilities"
KEY = "hoodie.datasource.write.recordkey.field=id"
ROOT = "hoodie.streamer.source.dfs.root=in"
SQL = "hoodie.streamer.transformer.sql"
SOURCE_SCHEMA = "hoodie.streamer.schemaprovider.source.schema.file"
TARGET_SCHEMA = "hoodie.streamer.schemaprovider.target.schema.file"
FILE_SCHEMAS = f"--schemaprovider-class={UTILITIES}.schema.FilebasedSchemaProvider"
EARLIEST = "auto.offset.reset=earliest"
MASK = "SELECT id, sha2(email, 256) AS email FROM <SRC>"
MASKED = [{"id": 1, "email": hashlib.sha256(b"a@b.c").hexdigest()}]


def source(name):
    return f"--source-class={UTILITIES}.sources.{name}"


def transformers(*names):
    """Each is a class, or IDENTIFIER:CLASS."""
    return "--transformer-class=" + ",".join(
        re.sub(r"(\w+)$", rf"{UTILITIES}.transform.\1Transformer", name) for name in names
    )


def job(parka, props, *flags, status=0):
    parka.file("job.properties", "\n".join(props))
    arguments = ["--target-base-path", "t", "--props", "job.properties", *flags]
    return parka.run("ingest", *arguments, status=status).stderr


def refusal(parka, props, *flags, status=1):
    message = job(parka, props, *flags, status=status)
    assert not (parka.folder / "t").exists()
    return message


def drop(parka, name, content, seconds=None):
    """Puts text, JSON rows or an Arrow table in the source's folder."""
    path = parka.folder / "in" / name
    path.parent.mkdir(exist_ok=True)
    if isinstance(content, pa.Table):
        pq.write_table(content, path)
    else:
        path.write_text(
            content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        )
    if seconds:
        os.utime(path, (seconds, seconds))


def record(name="r", **fields):
    """A field is a type, or a type and a default."""
    declared = [
        {"name": field}
        | ({"type": kind[0], "default": kind[1]} if type(kind) is tuple else {"type": kind})
        for field, kind in fields.items()
    ]
    return {"type": "record", "name": name, "fields": declared}


def schema_file(parka, name, **fields):
    return parka.file(name, json.dumps(record(**fields)))


def rows(parka):
    return sorted(parka.rows("t"), key=lambda row: next(iter(row.values())))


def ids(parka):
    return sorted(row["id"] for row in parka.rows("t"))


def stored_bytes(parka):
    return b"".join(path.read_bytes() for path in (parka.folder / "t").rglob("*") if path.is_file())


def topic_keys(topic):
    servers = topic.uri.split("/")[2]
    return [KEY, f"bootstrap.servers={servers}", f"hoodie.streamer.source.kafka.topic={topic.name}"]


@pytest.fixture
def mock_topic():
    return MockTopic()


@pytest.mark.parametrize("version", [6, 8, 9])
def test_a_pasted_job(parka, table_type, version):
    kind = {"cow": "COPY_ON_WRITE", "mor": "MERGE_ON_READ"}[table_type]
    props = [
        KEY,
        ROOT,
        f"hoodie.write.table.version={version}",
        f"{SQL}={MASK}".replace("id", "id, ts"),
    ]
    # Streamer goes by --op, and a folder's job has no use for a shared file's Kafka keys.
    props += ["hoodie.datasource.write.operation=bulk_insert", "bootstrap.servers=x", "group.id=g"]
    flags = [source("JsonDFSSource"), transformers("SqlQueryBased"), "--table-type", kind]
    flags += ["--target-table", "people", "--source-ordering-field", "ts", "--spark-master", "yarn"]
    drop(parka, "1.json", [{"id": 1, "ts": 5, "email": "a@b.c"}])
    assert "warning" not in job(parka, props, *flags, "--op", "UPSERT")
    drop(parka, "2.json", [{"id": 1, "ts": 4, "email": "late"}])
    assert "1 stale" in job(parka, props, *flags)
    assert rows(parka) == [MASKED[0] | {"ts": 5}]
    properties = (parka.folder / "t/.hoodie/hoodie.properties").read_text()
    assert "hoodie.table.name=people" in properties and kind in properties


def test_includes_and_overrides(parka):
    (parka.folder / "conf").mkdir()
    parka.file("conf/key.properties", "hoodie.datasource.write.recordkey.field id\r\n")
    parka.file(
        "conf/base.properties",
        "# A comment\ninclude = key.properties\nhoodie.deltastreamer.source.dfs.root=elsewhere\n"
        f"{SQL}=SELECT 0 AS id",
    )
    query = f"{SQL}=SELECT id, \\\n    regexp_replace(v, '\\\\d', 'é  #') AS v FROM <SRC>"
    props = ["include=conf/base.properties", query, "hoodie.table.name=a"]
    drop(parka, "1.json", [{"id": 1, "v": "x7"}])
    confs = ["--hoodie-conf", "hoodie.deltastreamer.source.dfs.root=in"]
    job(parka, props, "-ohoodie.table.name=c", *confs, "--hoodie-conf", "hoodie.table.name=b")
    assert rows(parka) == [{"id": 1, "v": "xé #"}]
    assert "hoodie.table.name=c" in (parka.folder / "t/.hoodie/hoodie.properties").read_text()


def test_props_on_s3(parka, s3):
    folder = s3.new_folder()
    files = {
        "job.properties": f"include=key.properties\n{ROOT}\n{SQL}.file={folder}/mask.sql",
        "key.properties": KEY,
        "mask.sql": MASK,
    }
    for name, text in files.items():
        with s3.files.open_output_stream(f"{folder.removeprefix('s3a://')}/{name}") as stream:
            stream.write(text.encode())
    drop(parka, "1.json", [{"id": 1, "email": "a@b.c"}])
    settings = [f"--hoodie-conf={key}={value}" for key, value in s3.settings().items()]
    parka.run("ingest", "t", "--props", f"{folder}/job.properties", *settings)
    assert rows(parka) == MASKED
    assert s3.settings()["fs.s3a.secret.key"].encode() not in stored_bytes(parka)


@pytest.mark.parametrize("key", [SQL, "hoodie.deltastreamer.transformer.sql"])
def test_a_masking_query_is_run_without_its_class(parka, key):
    drop(parka, "1.json", [{"id": 1, "email": "a@b.c"}])
    parka.run("ingest", "t", "--from=in", "--key=id", "-o", f"{key}={MASK}")
    assert rows(parka) == MASKED


@pytest.mark.parametrize(
    "props, flags, status, expected",
    [
        ([f"{SQL}={MASK}"], [source("JsonDFSSource")], 2, "no transformer runs the SQL"),
        ([f"{SQL}={MASK}"], [transformers("Flattening")], 2, "no transformer runs the SQL"),
        ([f"{SQL}={MASK}", f"{SQL}.file=a.sql"], [], 2, f"no transformer runs the SQL of {SQL}.f"),
        ([f"{SQL}.a={MASK}"], [], 2, "no transformer runs the SQL"),
        ([f"{SQL}={MASK}"], ["--transform=SELECT * FROM source"], 2, "Leave --transform out"),
        ([f"{SQL}={MASK}", "hoodie.deltastreamer.transformer.sql=x"], [], 1, "different values"),
        ([], [transformers("a:SqlQueryBased")], 2, f"Set {SQL}.a"),
        ([], ["--transformer-class=com.acme.Masker"], 1, "no transformer 'com.acme.Masker'"),
        (["hoodie.streamer.transformer.class=com.acme.Masker"], [], 1, "com.acme.Masker"),
        ([f"{SQL}.file=set.sql"], [], 1, "line 1: before the last query"),
        ([f"{SQL}.file=gone.sql"], [], 1, "no file at"),
        ([f"{SQL}=SELECT nothing FROM <SRC>"], [], 1, "the transformer failed"),
        ([f"{SQL}={MASK}".replace("sha2", "java_method")], [], 1, "java_method"),
        ([], [source("JdbcSource")], 1, "JsonKafkaSource"),
        ([], [source("JsonKafkaSource")], 2, "needs bootstrap.servers"),
        (["hoodie.streamer.source.kafka.topic=a"], [], 2, "more than one source"),
        ([], ["--schemaprovider-class=com.acme.Schemas"], 1, "FilebasedSchemaProvider"),
        ([], [FILE_SCHEMAS], 2, f"Set {SOURCE_SCHEMA}"),
        ([f"{SOURCE_SCHEMA}=set.sql"], [], 1, "is not an Avro schema"),
        (["include=job.properties"], [], 1, "includes itself"),
        (["include=gone.properties"], [], 1, "an include of"),
        ([], ["--run-bootstrap"], 2, "--run-bootstrap isn't"),
        ([], ["--ignore-checkpoint=1"], 2, "--checkpoint instead"),
        ([], ["--checkpoint=yesterday"], 2, "milliseconds"),
        (["hoodie.streamer.csv.comment=#"], [], 1, "hoodie.streamer.csv.comment"),
        (["hoodie.streamer.csv.sep=||"], [], 1, "one ASCII character"),
        (["hoodie.streamer.csv.mode=DROPMALFORMED"], [], 1, "--bad-records"),
    ],
)
def test_refusals(parka, props, flags, status, expected):
    drop(parka, "1.json", [{"id": 1, "email": "a@b.c"}])
    parka.file("set.sql", "SET a=b; SELECT * FROM <SRC>")
    assert expected in refusal(parka, [KEY, ROOT, *props], *flags, status=status)


def test_a_query_may_have_a_source_of_its_own(parka):
    drop(parka, "a.json", [{"id": 1}, {"id": 2}])
    query = (
        "WITH source AS (SELECT <SRC>.* FROM <SRC> WHERE <SRC>.id = 1) "
        "SELECT id FROM <SRC> WHERE id NOT IN (SELECT id FROM source)"
    )
    job(
        parka, [KEY, ROOT, f"{SQL}={query}"], source("JsonDFSSource"), transformers("SqlQueryBased")
    )
    assert rows(parka) == [{"id": 2}]


def test_only_the_usual_path_selector_is_taken(parka):
    drop(parka, "a.json", [{"id": 1}])
    selector = f"hoodie.deltastreamer.source.input.selector={UTILITIES}.sources.helpers."
    assert "selector" in refusal(parka, [KEY, ROOT, selector + "DatePartitionPathSelector"])
    job(parka, [KEY, ROOT, selector + "DFSPathSelector"])
    assert ids(parka) == [1]


def test_a_chain_of_transformers(parka):
    parka.file(
        "a.sql",
        """-- A semicolon; in a comment.
        CACHE TABLE adults AS SELECT * FROM <SRC> WHERE who_age >= 18;
        CREATE OR REPLACE TEMP VIEW `with zip` AS SELECT id, who_home_zip || ';' AS zip FROM adults;
        SELECT * FROM `with zip`;""",
    )
    people = [
        (1, {"age": 30, "home": {"zip": "007"}}),
        (2, {"age": 3}),
        (3, None),
        (4, {"age": 40}),
    ]
    drop(parka, "1.json", [{"id": key, "who": who} for key, who in people])
    last = "SELECT a.id, a.zip, count(*) AS n FROM <SRC> a CROSS JOIN <SRC> b GROUP BY a.id, a.zip"
    chain = transformers("f:Flattening", "a:SqlFileBased", "b:SqlQueryBased")
    job(parka, [KEY, ROOT, f"{SQL}.file.a=a.sql", f"{SQL}.b={last}"], chain)
    assert rows(parka) == [{"id": 1, "zip": "007;", "n": 2}, {"id": 4, "zip": None, "n": 2}]


def test_dms_files(parka, table_type):
    flags = [source("ParquetDFSSource"), transformers("AWSDms"), "--source-ordering-field=ts"]
    flags += ["--payload-class=org.apache.hudi.payload.AWSDmsAvroPayload", f"--type={table_type}"]
    drop(parka, "LOAD00000001.parquet", pa.table({"id": [1, 2, 3], "ts": [1, 1, 1]}))
    job(parka, [KEY, ROOT], *flags)
    drop(parka, "changes.parquet", pa.table({"Op": ["D", "U"], "id": [1, 2], "ts": [2, 2]}))
    drop(parka, "LOAD00000002.parquet", pa.table({"id": [4], "ts": [1]}))
    job(parka, [KEY, ROOT], *flags)
    assert [(row["id"], row["Op"]) for row in rows(parka)] == [(2, "U"), (3, ""), (4, "")]


def test_a_source_schema_chooses_and_types_the_columns(parka):
    schema = schema_file(
        parka,
        "source.avsc",
        id="int",
        at=["null", {"type": "long", "logicalType": "timestamp-millis"}],
        price=["null", {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}],
        homes=["null", {"type": "array", "items": record("home", zip="string")}],
        tier=("string", "basic"),
        _hoodie_is_deleted=("boolean", False),
    )
    props, flags = [KEY, ROOT, f"{SOURCE_SCHEMA}={schema}"], [source("JsonDFSSource"), FILE_SCHEMAS]
    first = {"id": 1, "at": 1500, "price": 1.5, "homes": [{"street": "hush", "zip": "007"}]}
    drop(parka, "1.json", [first | {"ssn": "hush"}, {"id": 2, "tier": "gold"}, {"id": 3}])
    job(parka, props, *flags)
    assert parka.arrow("t").schema.field("id").type == pa.int32()
    drop(parka, "2.json", [{"id": 3, "_hoodie_is_deleted": True}, {"id": "four"}])
    assert "2.json, row 2 (line 2), column id" in job(parka, props, *flags, status=1)
    job(parka, props, *flags, "--bad-records=bad.jsonl")
    assert json_lines((parka.folder / "bad.jsonl").read_text())[0]["record"] == '{"id": "four"}'
    moment = dt.datetime(1970, 1, 1, 0, 0, 1, 500_000, dt.UTC)
    assert [tuple(row.values()) for row in rows(parka)] == [
        (1, moment, Decimal("1.50"), [{"zip": "007"}], "basic", False),
        (2, None, None, None, "gold", False),
    ]


@pytest.mark.parametrize("has_target", [False, True])
def test_a_transformers_result_gets_the_target_schema(parka, has_target):
    props = [KEY, ROOT, f"{SQL}=SELECT id, upper(v) AS v, length(secret) AS n FROM <SRC>"]
    props.append(f"{SOURCE_SCHEMA}={schema_file(parka, 's.avsc', id='long', v='string')}")
    if has_target:
        fields = {"id": "long", "n": "long", "origin": (["string", "null"], "files")}
        props.append(f"{TARGET_SCHEMA}={schema_file(parka, 't.avsc', **fields)}")
    drop(parka, "1.parquet", pa.table({"id": [1], "v": ["a"], "secret": ["hush"]}))
    job(parka, props, source("ParquetDFSSource"), FILE_SCHEMAS, transformers("SqlQueryBased"))
    assert rows(parka) == [{"id": 1} | ({"n": 4, "origin": "files"} if has_target else {"v": "A"})]


def test_csv_has_no_header_unless_it_is_told(parka):
    drop(parka, "1.csv", 'a,,\n"b,c", x,""\nd,y,z\n')
    job(parka, [ROOT], source("CsvDFSSource"), "--op=INSERT")
    assert rows(parka) == [
        {"_c0": "a", "_c1": None, "_c2": None},
        {"_c0": "b,c", "_c1": " x", "_c2": None},
        {"_c0": "d", "_c1": "y", "_c2": "z"},
    ]


CSV_JOBS = [
    ({}, '1,007,2024-02-01\n2,"a,b",\n3,"",\n'),
    ({"header": "true", "sep": "\\t"}, "Key\tText\tDay\n1\t NA\t2024-02-01\n"),
    ({"sep": ";", "nullValue": "-", "dateFormat": "dd/MM/yyyy"}, "1;-;01/02/2024\n2;x;-\n"),
    ({}, '1,"a\\"b\\\\",\n'),
    ({"escape": '"', "encoding": "UTF-8", "mode": "FAILFAST"}, '1,"a""b\\",\n'),
]


@pytest.mark.long
@pytest.mark.parametrize("options, text", CSV_JOBS)
def test_csv_is_read_as_spark_reads_it(parka, java, options, text):
    day = ["null", {"type": "int", "logicalType": "date"}]
    schema = schema_file(parka, "s.avsc", id="int", v=["null", "string"], day=day)
    drop(parka, "1.csv", text)
    props = [f"hoodie.deltastreamer.csv.{name}={value}" for name, value in options.items()]
    job(
        parka,
        [KEY, ROOT, f"{SOURCE_SCHEMA}={schema}", *props],
        source("CsvDFSSource"),
        FILE_SCHEMAS,
    )
    given = options | {"path": str(parka.folder / "in")}
    listed = ", ".join(f"{name} {json.dumps(value)}" for name, value in given.items())
    java.sql(
        "CREATE OR REPLACE TEMPORARY VIEW streamer_csv (id INT, v STRING, day DATE) "
        f"USING csv OPTIONS ({listed})"
    )
    assert unordered(parka.rows("t")) == unordered(java.sql("SELECT * FROM streamer_csv"))


def test_a_transformer_gives_what_spark_gives(parka, java):
    query = (
        "SELECT id, sha2(who.email, 256) AS email, concat(substr(card, 1, 2), '**') AS card, "
        "regexp_replace(card, '\\\\d', '#') AS shape FROM <SRC> a WHERE a.id <> 2"
    )
    people = [{"id": i, "who": {"email": f"{i}@b.c"}, "card": f"4{i}-11"} for i in range(3)]
    drop(parka, "1.parquet", pa.Table.from_pylist([*people, {"id": 3}]))
    job(
        parka,
        [KEY, ROOT, f"{SQL}={query}"],
        source("ParquetDFSSource"),
        transformers("SqlQueryBased"),
    )
    theirs = java.sql(query.replace("<SRC>", f"parquet.`{parka.folder / 'in'}`"))
    stored = [
        {k: v for k, v in row.items() if k not in META} for row in java.rows(parka.folder / "t")
    ]
    assert len(theirs) == 3 and unordered(stored) == unordered(theirs)


def test_avro_files(parka):
    schema, sync = json.dumps(record(id="int"), separators=(",", ":")).encode(), bytes(range(16))
    size = bytes([2 * len(schema) & 127 | 128, 2 * len(schema) >> 7])
    header = b"Obj\x01\x02\x16avro.schema" + size + schema + b"\x00" + sync
    (parka.folder / "in").mkdir()
    parka.file("in/part", header + bytes([2, 2, 14]) + sync)
    job(parka, [KEY, ROOT], source("AvroDFSSource"))
    assert ids(parka) == [7]


def test_a_folders_checkpoint_is_obeyed_once(parka):
    def run(*flags):
        return job(parka, [KEY, ROOT], source("JsonDFSSource"), "--op=INSERT", *flags)

    for key in (1, 2, 3):
        drop(parka, f"{key}.json", [{"id": key}], seconds=key)
    assert run("--checkpoint=1000", "--source-limit=1").count("Committed") == 2
    assert "Nothing new" in run("--checkpoint=1000") and "Nothing new" in run()
    run("--checkpoint=2000")
    assert ids(parka) == [2, 3, 3]


def streamers_commit(java, parka, version, rows, position):
    key = "deltastreamer.checkpoint.key" if version == 6 else "streamer.checkpoint.key.v2"
    options = {key: position, "hoodie.datasource.write.commitmeta.key.prefix": key}
    options |= {"hoodie.write.table.version": str(version), "hoodie.write.auto.upgrade": "false"}
    java.write(parka.folder / "t", rows, definition("cow", ordering=None) | options)


@pytest.mark.long
@pytest.mark.parametrize("version", [6, 9])
def test_a_folder_is_taken_over(parka, java, version):
    streamers_commit(java, parka, version, [{"id": 1}], "1000")
    for key in (1, 2, 3):
        drop(parka, f"{key}.json", [{"id": key}], seconds=key)
        job(parka, [KEY, ROOT], source("JsonDFSSource"), "--op=INSERT")
    assert ids(parka) == [1, 2, 3]


INCREMENTAL = [KEY, "hoodie.streamer.source.hoodieincr.path=s"]


@pytest.mark.long
def test_a_table_is_taken_over(parka, java):
    first = parka.write("s", [{"id": 1}], "--key=id", "-ohoodie.write.table.version=6").instant
    parka.write("s", [{"id": 2}])
    streamers_commit(java, parka, 6, [{"id": 1}], first)
    job(parka, INCREMENTAL, source("HoodieIncrSource"), "--op=INSERT")
    assert ids(parka) == [1, 2]


@pytest.mark.parametrize("version", [6, 9])
def test_the_incremental_source_passes_over_deletes(parka, version):
    pinned = f"-ohoodie.write.table.version={version}"
    first = parka.write("s", [{"id": 1, "v": "a"}], "--key=id", pinned).instant
    parka.write("s", [{"id": 2, "v": "b"}, {"id": 3, "v": "c"}])
    props = [*INCREMENTAL, f"{SQL}=SELECT id, upper(v) AS v FROM <SRC>"]
    props.append("hoodie.streamer.source.hoodieincr.missing.checkpoint.strategy=READ_LATEST")
    flags = [source("HoodieIncrSource"), transformers("SqlQueryBased")]
    assert "--checkpoint" in refusal(parka, props, *flags)
    job(parka, props, *flags, "--checkpoint", first)
    parka.write("s", [{"id": 2}], "--op=delete")
    parka.write("s", [{"id": 3, "v": "d"}])
    job(parka, props, *flags, "--checkpoint", first)
    assert "Nothing new" in job(parka, props, *flags, "--checkpoint", first)
    assert rows(parka) == [{"id": 2, "v": "B"}, {"id": 3, "v": "D"}]


def test_filter_dupes(parka):
    drop(parka, "1.json", [{"id": 1, "v": "old"}])
    assert "--op INSERT" in refusal(parka, [KEY, ROOT], "--filter-dupes", status=2)
    job(parka, [KEY, ROOT])
    drop(parka, "2.json", [{"id": 1, "v": "new"}, {"id": 2, "v": "new"}, {"id": 2, "v": "new"}])
    job(parka, [KEY, ROOT], "--filter-dupes", "--op=BULK_INSERT")
    assert rows(parka) == [{"id": 1, "v": "old"}, {"id": 2, "v": "new"}]


def test_streamer_passes_over_the_duplicate_policies_of_sparks_writer(parka):
    props = [KEY, ROOT, "hoodie.datasource.insert.dup.policy=drop"]
    props += ["hoodie.datasource.write.insert.drop.duplicates=true"]
    for value in ("first", "second"):
        drop(parka, f"{value}.json", [{"id": 1, "v": value}])
        job(parka, props, source("JsonDFSSource"))
    assert rows(parka) == [{"id": 1, "v": "second"}]


def test_a_json_topic(parka, mock_topic):
    props = [*topic_keys(mock_topic), "group.id=g", "max.poll.records=5", "client.id=job"]
    props += ["hoodie.streamer.source.kafka.append.offsets=true"]
    props += ["hoodie.deltastreamer.kafka.source.maxEvents=2"]
    props += [f"{SOURCE_SCHEMA}={schema_file(parka, 's.avsc', id='int')}"]
    flags = [source("JsonKafkaSource"), FILE_SCHEMAS]
    before = time.time() * 1000 - 1
    mock_topic.send([("1", {"id": 1, "more": 1}), {"id": 2}, ("1", None), (b"\xffk", {"id": 3})])
    assert "needs --follow" in refusal(parka, props, *flags, status=2)
    messages = job(parka, [*props, EARLIEST], *flags)
    assert messages.count("Committed") == 2 and "unknown" not in messages
    mock_topic.send([{"id": 4}], partition=1)
    job(parka, props, *flags)
    stored = rows(parka)
    assert all(before < row.pop("_hoodie_kafka_source_timestamp") for row in stored)
    names = ["id", *(f"_hoodie_kafka_source_{name}" for name in ("offset", "partition", "key"))]
    expected = [(1, 0, 0, "1"), (2, 1, 0, None), (3, 3, 0, "\ufffdk"), (4, 0, 1, None)]
    assert stored == [dict(zip(names, row, strict=True)) for row in expected]


@pytest.mark.parametrize("version, key", [(6, "reset_key"), (9, "reset.key.v2")])
def test_a_topics_checkpoint_is_obeyed_once(parka, mock_topic, version, key):
    def run(checkpoint, status=0):
        props = [*topic_keys(mock_topic), f"hoodie.write.table.version={version}"]
        flags = [source("JsonKafkaSource"), "--op=INSERT", "--checkpoint", checkpoint]
        return job(parka, props, *flags, status=status)

    mock_topic.send([{"id": i} for i in range(3)])
    assert "is not a place in events" in run("other,0:1", status=2)
    run("events,0:1")
    assert "Nothing new" in run("events,0:1")
    run("events,0:2")
    assert ids(parka) == [1, 2, 2]
    assert f"checkpoint.{key}".encode() in stored_bytes(parka)


def test_avro_with_a_registry(parka, mock_topic):
    schemas = [record(id="int"), record(id="int", v=(["null", "string"], None))]
    latest = [0]

    def answer(request):
        if request.headers["Authorization"] != "Basic bWU6aHVzaA==":
            return 401, b"{}"
        last = request.target.split("/")[-1]
        schema = schemas[latest[0] if last == "latest" else int(last)]
        return 200, json.dumps({"schema": json.dumps(schema)}).encode()

    with Proxy(f"127.0.0.1:{free_ports(1)[0]}", answer) as server:
        url = f"http://{server.address}"
        props = [*topic_keys(mock_topic), EARLIEST, f"schema.registry.url={url}"]
        props += [f"hoodie.streamer.schemaprovider.registry.url={url}/subjects/e/versions/latest"]
        props += ["basic.auth.credentials.source=USER_INFO", "basic.auth.user.info=me:hush"]
        flags = [source("AvroKafkaSource")]
        flags += [f"--schemaprovider-class={UTILITIES}.schema.SchemaRegistryProvider"]
        mock_topic.send([bytes([0, 0, 0, 0, 0, 2])])
        wrong = refusal(parka, [*props, "basic.auth.user.info=me:other"], *flags)
        assert "status 401" in wrong and "me:other" not in wrong
        said = job(parka, props, *flags)
        latest[0] = 1
        mock_topic.send([bytes([0, 0, 0, 0, 1, 4, 2, 2]) + b"x"])
        said += job(parka, props, *flags)
    assert rows(parka) == [{"id": 1, "v": None}, {"id": 2, "v": "x"}]
    assert "hush" not in said and b"hush" not in stored_bytes(parka)


def deserializer(name):
    return (
        "hoodie.streamer.source.kafka.value.deserializer.class="
        f"org.apache.kafka.common.serialization.{name}Deserializer"
    )


def test_bare_avro(parka, mock_topic):
    mock_topic.send([bytes([14])])
    props = [*topic_keys(mock_topic), EARLIEST, deserializer("ByteArray")]
    props.append(f"{SOURCE_SCHEMA}={schema_file(parka, 's.avsc', id='int')}")
    job(parka, props, source("AvroKafkaSource"), FILE_SCHEMAS)
    assert ids(parka) == [7]


@pytest.mark.parametrize("version", [6, 9])
@pytest.mark.parametrize(
    "name, payload, ordering",
    [("Postgres", "Postgres", "_event_lsn"), ("Mysql", "MySql", "_event_seq")],
)
def test_debezium(parka, mock_topic, version, name, payload, ordering):
    def event(op, position, key):
        origin = {"name": "db", "lsn": position, "file": "bin.000003", "pos": position}
        return {"op": op, "source": origin, "before" if op == "d" else "after": {"id": key}}

    props = [*topic_keys(mock_topic), EARLIEST, deserializer("String")]
    props += [f"hoodie.write.table.version={version}"]
    flags = [source(f"debezium.{name}DebeziumSource"), "--source-ordering-field", ordering]
    flags += [f"--payload-class=org.apache.hudi.common.model.debezium.{payload}DebeziumAvroPayload"]
    for events in ([event("c", 1, 1), event("c", 2, 2)], [event("d", 3, 1)]):
        mock_topic.send(events)
        job(parka, props, *flags)
    assert ids(parka) == [2]


PLAIN = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required"


@pytest.mark.parametrize(
    "props, expected",
    [
        (["ssl.truststore.location=a.jks", "ssl.truststore.password=hush"], "keytool -list"),
        (["ssl.keystore.location=a.jks", "ssl.keystore.password=hush"], "keytool -importkeystore"),
        ([f'{PLAIN} username="me" password="hush;'], "is not of the form"),
        (['sasl.jaas.config=a.IAMLoginModule required key="hush";'], "only Java has"),
        (["sasl.client.callback.handler.class=hush"], "can't translate"),
        (["ssl.keystore.key=hush"], "can't translate"),
        (["auto.offset.reset=group"], "--checkpoint events,0:OFFSET"),
    ],
)
def test_kafka_settings_that_are_refused(parka, mock_topic, props, expected):
    message = refusal(parka, [*topic_keys(mock_topic), *props], source("JsonKafkaSource"))
    assert expected in message and "hush" not in message


def test_a_jaas_login_reaches_librdkafka(parka, mock_topic):
    """The broker has no SASL, so this reads the settings that librdkafka logs."""
    mock_topic.send([{"id": 1}])
    props = [*topic_keys(mock_topic), EARLIEST, "sasl.mechanism=SCRAM-SHA-512"]
    props += [f"{PLAIN} \\", '  username=\'me\' password="hush\\" ;";', "ssl.protocol=TLS"]
    props += ["ssl.truststore.location=a.jks", "ssl.endpoint.identification.algorithm="]
    said = job(parka, props, "-okafka.debug=conf", "-okafka.ssl.ca.location=probe")
    for setting in ("sasl.mechanisms = SCRAM-SHA-512", "sasl.username =", "sasl.password ="):
        assert setting in said
    assert "ssl.endpoint.identification.algorithm = none" in said
    assert "hush" not in said and b"hush" not in stored_bytes(parka)


def test_timestamps_and_expired_offsets(parka, broker):
    topic = Topic(broker.address, partitions=2)
    for key, partition in ((0, 1), (1, 0), (2, 0)):
        stamp = int(time.time()) * 1000 if key == 2 else int(time.time() - 600) * 1000
        topic.producer.produce(
            topic.name, json.dumps({"id": key}), None, partition, timestamp=stamp
        )
    topic.producer.flush()
    kafka = "hoodie.streamer.source.kafka"
    props = [*topic_keys(topic), f"{kafka}.checkpoint.type=timestamp"]
    flags = [source("JsonKafkaSource"), "--checkpoint", int(time.time() - 300) * 1000]
    job(parka, props, *flags)
    topic.send([{"id": 3}, {"id": 4}])
    topic.expire_before(3)
    assert "expired" in job(parka, props, *flags, status=1)
    job(parka, [*props, f"{kafka}.enable.failOnDataLoss=false"], *flags)
    assert ids(parka) == [2, 4]
