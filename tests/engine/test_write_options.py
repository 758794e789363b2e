"""Hudi's options for what a write does with its rows."""

import json
import shutil
import signal

import pyarrow as pa
import pytest
from harness import data_files
from java_reference import definition
from keyed_table import KeyedTable, option_flags
from test_many_writers import start_until_inflight, wide_rows
from write_options import (
    FIRST,
    OPERATION,
    POLICY,
    SCHEMA,
    WRITE,
    SmallTable,
    as_arrow,
    as_dicts,
    as_tuples,
    every_layout,
)

import parka as library

MODEL = "org.apache.hudi.common.model."
PAYLOAD = WRITE + "payload.class"
EMPTY = {PAYLOAD: MODEL + "EmptyHoodieRecordPayload"}
MARKER = {"hoodie.payload.delete.field": "v", "hoodie.payload.delete.marker": "d"}
PARTITIONS = WRITE + "partitions.to.delete"
MODE = "hoodie.sql.insert.mode"
BULK = "hoodie.sql.bulk.insert.enable"
# A stored key, one of another partition, and a new key twice.
MIXED = [(1, 9, "b", "x"), (3, 9, "b", "x"), (4, 2, "b", "y"), (4, 1, "c", "y")]
# A delete that wins, a stale one, one of no row, and an update.
MARKED = [(1, 6, "d", "x"), (2, 4, "d", "x"), (7, 1, "d", "x"), (3, 6, "b", "y")]
AFTER_MARKED = [FIRST[1], MARKED[3]]


def plus(*rows):
    return sorted([*FIRST, *rows], key=repr)


@every_layout
def test_drop_leaves_out_the_keys_that_are_stored(parka, layout):
    table = SmallTable(parka, layout)
    table.write([FIRST[1]], {OPERATION: "delete"})
    summary = table.write([*MIXED, MIXED[0], FIRST[1]], {POLICY: "drop"})
    assert "4 inserted, 0 updated" in summary and "2 duplicates dropped" in summary
    assert table.rows() == plus(*MIXED[1:])


@pytest.mark.parametrize(
    "options, added",
    [
        ({}, MIXED[1:3]),
        ({"hoodie.index.type": "GLOBAL_BLOOM"}, MIXED[2:3]),
        ({"hoodie.index.type": "RECORD_INDEX"}, MIXED[2:3]),
        ({"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 2}, MIXED[1:3]),
    ],
)
def test_the_older_option_combines_too_under_any_index(parka, options, added):
    table = SmallTable(parka, ("mor", 9), options)
    table.write(MIXED, {WRITE + "insert.drop.duplicates": "true"})
    assert table.rows() == plus(*added)


def test_flinks_option_of_that_name_only_combines(parka):
    table = SmallTable(parka)
    table.write(MIXED[:1], {"write.insert.drop.duplicates": "true"})
    assert table.rows() == [MIXED[0], *FIRST[1:]]


def test_fail_names_the_stored_key(parka):
    table = SmallTable(parka)
    assert "the table has '1' already" in table.fails(MIXED, {POLICY: "fail"})
    table.write(MIXED[1:], {POLICY: "FAIL"})
    assert table.rows() == plus(*MIXED[1:])


def test_a_distinct_key_with_the_same_text_is_not_dropped(parka):
    parka.write("t", [{"a": "1,b:2", "b": "3"}], "--key", "a,b")
    source = parka.parquet([{"a": "1", "b": "2,b:3"}])
    assert "a:1,b:2,b:3" in parka.fails("write", "t", source, "-o", f"{POLICY}=drop")


@pytest.mark.parametrize("policy", ["drop", pytest.param("fail", marks=pytest.mark.long)])
def test_a_policy_holds_against_a_concurrent_insert(parka, policy):
    table = KeyedTable(parka, "cow")
    table.upsert([1])
    source = parka.parquet(wide_rows(2).slice(0, 150))
    writer = start_until_inflight(table, "write", table.path, source, "-o", f"{POLICY}={policy}")
    parka.write(table.path, wide_rows(1).slice(0, 1), "--op", "bulk_insert")
    writer.send_signal(signal.SIGCONT)
    assert writer.wait(120) == (policy == "fail"), writer.stderr.read()
    values = table.values()
    assert values[0] == 1 and len(values) == (151 if policy == "drop" else 2)


def test_sql_insert_modes(parka):
    table = SmallTable(parka)
    insert = "INSERT INTO t VALUES (1, 9, 'b', 'x')"
    assert "duplicate key" in table.sql(f"SET {MODE}=strict; {insert}", status=1)
    assert BULK in table.sql(insert, {MODE: "upsert", BULK: "true"}, status=1)
    table.sql(insert, {POLICY: "drop"})
    table.sql("INSERT INTO t VALUES (4, 2, 'b', 'y'), (4, 1, 'c', 'y')", {MODE: "strict"})
    assert table.rows() == plus(MIXED[2])
    table.sql(insert, {MODE: "non-strict"})
    table.sql(insert, {MODE: "non-strict", BULK: "true"})
    assert table.rows() == plus(MIXED[0], MIXED[0], MIXED[2])
    assert [i["operation"] for i in table.instants()[-2:]] == ["insert", "bulk_insert"]
    # A policy is for inserts alone.
    table.sql("UPDATE t SET v = 'c' WHERE id = 2", {POLICY: "drop", MODE: "strict"})
    assert (2, 5, "c", "x") in table.rows()


@every_layout
@pytest.mark.parametrize("is_stored", [True, False])
def test_a_marker_deletes_by_the_ordering_field(parka, layout, is_stored):
    options = MARKER | {PAYLOAD: MODEL + "DefaultHoodieRecordPayload"}
    table = SmallTable(parka, layout, options if is_stored else {})
    assert "1 updated, 1 deleted, 1 stale" in table.write(MARKED, options)
    assert table.rows() == AFTER_MARKED
    table.write([(2, 6, "d", "x"), (7, 0, "late", "x")])
    assert table.rows() == [(2, 6, "d", "x")] * (not is_stored) + [MARKED[3]]


def test_a_marker_works_beside_the_deleted_column_and_in_sql(parka):
    rows = [{"id": i, "gone": False, "_hoodie_is_deleted": None} for i in range(4)]
    schema = pa.schema({"id": pa.int64(), "gone": pa.bool_(), "_hoodie_is_deleted": pa.bool_()})
    parka.write("t", rows, "--key", "id", schema=schema)
    parka.sql("""CREATE TABLE u USING hudi LOCATION 't';
        SET hoodie.payload.delete.field=GONE; SET hoodie.payload.delete.marker=true;
        INSERT INTO u VALUES (0, true, null), (1, false, true), (2, false, null)""")
    assert sorted(parka.rows("t"), key=repr) == rows[2:]


def test_bad_markers_are_refused(parka):
    table = SmallTable(parka, rows=None)
    field, marker = MARKER
    for is_new in (True, False):
        assert "go together" in table.fails(FIRST, {field: "v"})
        assert "'op', which is not among" in table.fails(FIRST, MARKER | {field: "op"})
        assert "bigint column ts" in table.fails(FIRST, MARKER | {field: "ts"})
        if is_new:
            table.write(FIRST)
    shutil.rmtree(table.path)
    table.write(FIRST, MARKER)
    assert "marks deletes with v = 'd'" in table.fails(FIRST, MARKER | {marker: "D"})
    drop = "SET hoodie.schema.on.read.enable=true; ALTER TABLE t DROP COLUMN v"
    assert "it marks deletes" in table.sql(drop, status=1)


def test_the_empty_payload_deletes_whatever_the_ordering(parka):
    table = SmallTable(parka, rows=None)
    assert "no table" in table.fails(FIRST, EMPTY)
    table.write(FIRST)
    assert "insert can't write" in table.fails(FIRST, EMPTY | {OPERATION: "insert"})
    assert "use DELETE" in table.sql("UPDATE t SET v = 'b'", EMPTY, status=1)
    parka.write(table.path, [{"id": 1, "p": "x"}], *option_flags(EMPTY))
    assert library.write(table.path, as_arrow([(2, 0, "a", "x")]), options=EMPTY).deleted == 1
    assert table.rows() == FIRST[2:]


def test_payload_and_merge_mode_values(parka):
    table = SmallTable(parka, rows=None)
    custom = {"hoodie.record.merge.mode": "CUSTOM"}
    assert "needs one of Hudi's own" in table.fails(FIRST, custom)
    options = custom | {PAYLOAD: MODEL + "PartialUpdateAvroPayload"}
    table.write(FIRST, options)
    table.write([(1, 6, None, "x")], options)
    assert table.rows()[0] == (1, 6, "a", "x")
    shutil.rmtree(table.path)
    table.write(FIRST, custom | {PAYLOAD: MODEL + "HoodieAvroPayload"})
    table.write([(1, 0, "b", "x")])
    assert table.rows()[0] == (1, 0, "b", "x")


@every_layout
def test_delete_partition_takes_names_with_wildcards_or_rows(parka, layout):
    names = ["2023/01", "2023/02", "2024/01", "a?", "ab", "z"]
    table = SmallTable(parka, layout, rows=[(1, 1, "a", name) for name in names])

    def delete(patterns):
        flags = ["--op", "delete_partition", "-o", f"{PARTITIONS}={patterns}"]
        return parka.run("write", table.path, *flags).stderr

    assert "no partition matches '2024'" in delete("2023*,a?,2024")
    table.write([(1, 1, "a", "z")], {OPERATION: "delete_partition", PARTITIONS: ""})
    assert [row[3] for row in table.rows()] == ["2024/01", "ab", "z"]
    parka.write(table.path, [{"p": "z"}, {"p": "none"}], "--op", "delete_partition")
    assert [row[3] for row in table.rows()] == ["2024/01", "ab"]
    assert table.instants()[-1]["operation"] == "delete_partition"


def test_operations_that_write_no_rows_are_refused(parka):
    table = SmallTable(parka, rows=None)
    assert "no table" in table.fails(FIRST, {OPERATION: "delete_partition"})
    table.write(FIRST, {OPERATION: "bulk_insert_prepped"})
    table.write(MIXED[:1], {OPERATION: "upsert_prepped"})
    assert table.rows() == [MIXED[0], *FIRST[1:]]
    for operation in ("compact", "cluster", "bootstrap", "index", "alter_schema", "unknown"):
        assert f"can't be '{operation}'" in table.fails(FIRST, {OPERATION: operation})
    assert "FILE is required" in parka.fails("write", table.path, status=2)
    parka.write("flat", [{"id": 1}], "--key", "id")
    flags = ["--op", "delete_partition", "-o", f"{PARTITIONS}=*"]
    assert "has no partitions" in parka.fails("write", "flat", *flags)


def test_an_empty_commit_can_be_left_out(parka):
    table = SmallTable(parka)
    options = {"hoodie.allow.empty.commit": "false"}
    before = table.files()
    assert "Nothing to commit" in table.write([(1, 0, "stale", "x")], options)
    assert library.write(table.path, as_arrow([]), options=options).instant is None
    assert table.files() == before
    table.write([])
    table.write([], options | {OPERATION: "insert_overwrite_table"})
    assert len(table.instants()) == 3 and table.rows() == []


def test_extra_metadata_is_taken_by_prefix(parka):
    table = SmallTable(parka)
    prefix = WRITE + "commitmeta.key.prefix"

    def extra():
        newest = max((table.path / ".hoodie").glob("*commit"))
        stored = json.loads(newest.read_text())["extraMetadata"]
        return {k: v for k, v in stored.items() if k != "schema" and not k.startswith("parka.")}

    table.write(FIRST, {"_source": "a=b é"})
    assert extra() == {"_source": "a=b é"}
    table.write(FIRST, {"job.run": "7", prefix: "job.", "_other": "1"})
    assert extra() == {"job.run": "7"}
    table.sql("SET _job.by=sql; ALTER TABLE t DROP PARTITION (p = 'y')")
    assert extra() == {"_job.by": "sql"}
    for key in ("schema", "latest_schema", "parka.previous.commit"):
        assert "its own use for that key" in table.fails(FIRST, {prefix: key[:3], key: "x"})


@every_layout
def test_null_ordering_values_are_taken_where_nothing_is_compared(parka, layout):
    rows = [(1, None, "a", "x"), (2, None, "a", "x")]
    table = SmallTable(parka, layout, {OPERATION: "bulk_insert"}, rows[:1])
    table.write(rows[1:], {OPERATION: "insert"})
    combining = {OPERATION: "insert", "hoodie.combine.before.insert": "true"}
    assert "ordering value is null" in table.fails(rows, combining)
    table.write([(1, -3, "b", "x")])
    assert table.rows() == [(1, -3, "b", "x"), rows[1]]
    assert not data_files(table.path, "*.log.*"), "Java couldn't merge a log with the null"


def test_an_ingester_follows_the_options(parka):
    table = SmallTable(parka)
    (parka.folder / "in").mkdir()
    for name, rows, options in (
        ("a", "1,9,b,x\n4,2,b,y", {POLICY: "drop"}),
        ("b", "1,9,b,x", {POLICY: "drop", "hoodie.allow.empty.commit": "false"}),
        ("c", "2,9,d,x", MARKER),
        ("d", "3,0,a,y", EMPTY),
    ):
        parka.file(f"in/{name}.csv", f"id,ts,v,p\n{rows}\n")
        parka.run("ingest", table.path, "--from", "in", *option_flags(options))
    assert table.rows() == [FIRST[0], MIXED[2]]


def test_the_distributed_driver_follows_the_options(parka, monkeypatch):
    table = SmallTable(parka, ("mor", 6))

    def write(rows, options):
        return table.write_as_spark(monkeypatch, rows, options)

    assert write(MARKED, MARKER).deleted == 1
    assert table.rows() == AFTER_MARKED
    rows = [(2, 9, "b", "x"), (5, None, "b", "z"), (5, None, "c", "z"), (6, 1, "b", "w")]
    with pytest.raises(library.ParkaError, match="duplicate key"):
        write(rows, {POLICY: "fail"})
    result = write(rows, {POLICY: "drop"})
    assert (result.inserted, result.duplicates) == (3, 1)
    assert write(rows[:1], {POLICY: "drop", "hoodie.allow.empty.commit": "false"}).instant is None
    write(rows[:1], EMPTY)
    write(rows[3:], {OPERATION: "delete_partition"})
    write(rows, {OPERATION: "delete_partition", PARTITIONS: "y*"})
    assert table.rows() == rows[1:3]


def java_options(table_type, version):
    return definition(table_type, partition="p") | {"hoodie.write.table.version": str(version)}


def compare_jobs(parka, java, common, jobs):
    """Each side makes a table by the same jobs. Java must read the same rows from both."""
    theirs, ours = parka.folder / "theirs", parka.folder / "ours"
    for rows, options in jobs:
        java.write(theirs, as_dicts(rows), common | options, SCHEMA)
        parka.write(ours, as_arrow(rows), *option_flags(common | options))
        assert as_tuples(parka.rows(ours)) == as_tuples(parka.rows(theirs)), options
    assert as_tuples(java.rows(ours)) == as_tuples(java.rows(theirs)) == as_tuples(parka.rows(ours))


@pytest.mark.long
def test_java_inserts_the_same_rows(parka, java):
    jobs = [
        ([*FIRST, (9, None, "a", "z")], {OPERATION: "insert"}),
        (MIXED, {POLICY: "drop"}),
        (
            [(2, 9, "b", "x"), (5, 2, "b", "x"), (5, 1, "c", "x")],
            {WRITE + "insert.drop.duplicates": "true"},
        ),
        ([(6, 2, "b", "w"), (6, 1, "c", "w")], {POLICY: "fail"}),
        ([(2, 8, "b", "x"), (2, 7, "c", "x")], {"hoodie.combine.before.upsert": "false"}),
    ]
    compare_jobs(parka, java, java_options("cow", 9), jobs)
    with pytest.raises(AssertionError, match="Duplicate"):
        java.write(parka.folder / "ours", as_dicts(FIRST), {POLICY: "fail"}, SCHEMA)


@pytest.mark.parametrize(
    "version, is_stored",
    [(6, True), *(pytest.param(*case, marks=pytest.mark.long) for case in [(6, False), (9, True)])],
)
def test_java_deletes_the_same_marked_rows(parka, java, version, is_stored):
    jobs = [(FIRST, MARKER if is_stored else {}), (MARKED, {} if is_stored else MARKER)]
    compare_jobs(parka, java, java_options("mor", version), jobs)
    if is_stored:
        java.write(
            parka.folder / "ours",
            as_dicts([(2, 6, "d", "x")]),
            java_options("mor", version),
            SCHEMA,
        )
        assert as_tuples(parka.rows("ours")) == [MARKED[3]]


@pytest.mark.long
def test_java_deletes_the_same_keys_and_partitions(parka, java):
    """From table version 9, Java itself refuses the empty payload."""
    jobs = [
        ([*FIRST, (4, 1, "a", "z1"), (5, 1, "a", "z2")], {}),
        ([(1, 0, "a", "x")], EMPTY),
        (FIRST, {OPERATION: "delete_partition", PARTITIONS: "z*,none"}),
        (FIRST[2:], {OPERATION: "delete_partition"}),
    ]
    compare_jobs(parka, java, java_options("cow", 6), jobs)


@pytest.mark.long
def test_java_stores_the_same_metadata_and_leaves_out_the_same_commit(parka, java):
    options = java_options("cow", 6) | {"_run": "7", "hoodie.allow.empty.commit": "false"}
    compare_jobs(parka, java, options, [(FIRST, {})])
    java.write(parka.folder / "theirs", [], options, SCHEMA)
    parka.run("write", "ours", parka.parquet(as_arrow([])), *option_flags(options))
    for name in ("theirs", "ours"):
        (commit,) = (parka.folder / name / ".hoodie").glob("[0-9]*.commit")
        assert json.loads(commit.read_text())["extraMetadata"]["_run"] == "7"


@pytest.mark.long
@pytest.mark.parametrize("release, version", [("0.15.0", 6), ("1.2.0", 6), ("1.2.0", 9)])
def test_java_reads_changes_to_rows_without_ordering_values(parka, java_release, release, version):
    rows = [(i, None, "a", "x") for i in range(4)]
    table = SmallTable(parka, ("mor", version), {OPERATION: "bulk_insert"}, rows)
    table.write([(0, -3, "b", "x"), (1, -3, "d", "x")], MARKER)
    table.write(rows[3:], {OPERATION: "delete"})
    assert as_tuples(java_release(release).rows(table.path)) == [(0, -3, "b", "x"), rows[2]]


@pytest.mark.long
def test_sql_insert_modes_agree_with_the_release_that_has_them(parka, java_release):
    java = java_release("0.15.0")
    table = SmallTable(parka)
    theirs = parka.folder / "theirs"
    shutil.copytree(table.path, theirs)
    name = java.attach(theirs)
    for values, options in (
        ("(1, 9, 'b', 'x')", {MODE: "upsert"}),
        ("(4, 2, 'b', 'y'), (4, 1, 'c', 'y')", {MODE: "strict"}),
        ("(2, 9, 'b', 'x')", {MODE: "non-strict"}),
        ("(3, 9, 'b', 'y')", {MODE: "non-strict", BULK: "true"}),
    ):
        settings = options | {"hoodie.metadata.enable": "false"}
        java.sql(f"INSERT INTO {name} VALUES {values}", settings)
        table.sql(f"INSERT INTO t VALUES {values}", options)
        assert table.rows() == as_tuples(parka.rows(theirs)), options
    with pytest.raises(AssertionError, match="Duplicate"):
        java.sql(
            f"INSERT INTO {name} VALUES (1, 10, 'c', 'x')",
            settings | {MODE: "strict", BULK: "false"},
        )


def test_an_insert_that_would_merge_with_small_files_is_refused(parka):
    option = "-ohoodie.merge.allow.duplicate.on.inserts=false"
    parka.write("t", [{"id": 1}], "--key=id", option)
    source = parka.parquet([{"id": 1}, {"id": 2}])
    assert "small files" in parka.fails("write", "t", source, "--op=insert", option)
    parka.write("t", source, "--op=insert", option, "-ohoodie.datasource.insert.dup.policy=drop")
    assert sorted(row["id"] for row in parka.rows("t")) == [1, 2]
