"""Following a table's changes."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually, json_lines, running, unordered
from java_reference import definition

KEYED = ["--key=id", "--ordering=ts"]
FAST = "-oread.streaming.check-interval=0.02"


def rows_of(ids, ts):
    return [{"id": i, "ts": ts} for i in ids]


def poll(parka, *flags, table="t"):
    """The changes since the last poll."""
    return json_lines(parka.run("read", table, "--checkpoint=at", "--format=jsonl", *flags).stdout)


def brief(changes):
    return [tuple(change.values()) for change in changes]


def replay(changes, state=None, key=("id",)):
    state = {} if state is None else state
    for change in changes:
        row = {name: value for name, value in change.items() if name != "op"}
        identity = tuple(row[name] for name in key)
        if change["op"] in ("-D", "-U"):
            assert state.pop(identity) == row
        else:
            state[identity] = row
    return state


def test_the_rows_come_first_and_then_each_change_once(parka, table_type):
    parka.write("t", rows_of([1, 2], 1), *KEYED, "--type", table_type)
    assert brief(poll(parka)) == [("+I", 1, 1), ("+I", 2, 1)]
    parka.write("t", rows_of([1], 2) + rows_of([2], 0))
    parka.write("t", rows_of([2], 0), "--op=delete")
    parka.write("t", rows_of([3], 1))
    assert brief(poll(parka)) == [("+I", 1, 2), ("-D", 2, 1), ("+I", 3, 1)]
    if table_type == "mor":
        parka.run("compact", "t")
    parka.run("cluster", "t", "--sort-by=id")
    assert poll(parka) == []
    parka.write("t", rows_of([3], 0), "--op=insert_overwrite_table")
    assert brief(poll(parka)) == [("-D", 1, 2), ("-D", 3, 1), ("+I", 3, 0)]


def test_with_change_files_an_update_is_a_pair(parka, table_type):
    parka.write("t", rows_of([1, 2], 1), *KEYED, "--type", table_type, "-ocdc.enabled=true")
    poll(parka)
    parka.write("t", rows_of([1, 2], 2))
    assert brief(poll(parka)) == [("-U", 1, 1), ("+U", 1, 2), ("-U", 2, 1), ("+U", 2, 2)]


@pytest.mark.parametrize("version", [9, 6])
def test_a_commit_that_ends_after_a_later_one_is_given_once(parka, table_type, version):
    flags = [*KEYED, "--partition-by=id", "--type", table_type]
    parka.write("t", rows_of([0], 1), *flags, f"-ohoodie.write.table.version={version}")
    poll(parka)
    slow = parka.write("t", rows_of([1], 1)).instant
    (done,) = [
        path
        for path in (parka.folder / "t/.hoodie").rglob(f"{slow}*commit")
        if path.parent.name in ("timeline", ".hoodie")
    ]
    done.rename(parka.folder / "unfinished")
    (inflight,) = done.parent.glob(f"{slow}*inflight")
    inflight.write_bytes(b"")  # As Java's, which needs no heartbeat.
    parka.write("t", rows_of([2], 1))
    assert brief(poll(parka)) == [("+I", 2, 1)]
    name = f"{slow}_21000101000000000{done.suffix}" if version == 9 else done.name
    (parka.folder / "unfinished").rename(done.with_name(name))
    assert brief(poll(parka)) == [("+I", 1, 1)]
    assert poll(parka) == []


@pytest.mark.parametrize("version", [9, 6])
def test_replaying_gives_the_snapshot_whatever_writers_and_services_do(parka, table_type, version):
    options = {
        "hoodie.write.table.version": version,
        "hoodie.index.type": "GLOBAL_BLOOM",
        "cdc.enabled": version == 9 and table_type == "cow",
        "hoodie.keep.min.commits": 3,
        "hoodie.keep.max.commits": 5,
        "hoodie.compact.inline.max.delta.commits": 3,
        "hoodie.clustering.inline": True,
    }
    flags = [*KEYED, "--partition-by=p", "--type", table_type]
    flags += [f"-o{key}={value}" for key, value in options.items()]
    parka.write("t", [{"id": 0, "ts": 0, "p": "a"}], *flags)
    lagging = replay(poll(parka))

    def write(seed):
        pick = random.Random(seed)
        rows = [
            {"id": i, "ts": pick.randrange(seed + 5), "p": pick.choice("ab")}
            | {"_hoodie_is_deleted": pick.random() < 0.3}
            for i in pick.sample(range(12), 4)
        ]
        parka.write("t", rows, "--op", "delete" if seed % 7 == 6 else "upsert")

    def saved_at():
        return [path.stat().st_mtime_ns for path in parka.folder.glob("live")]

    output = parka.folder / "changes.jsonl"
    follow = ["read", "t", "--follow", "--checkpoint=live", "--output", output, FAST]
    with ThreadPoolExecutor(3) as pool:
        writes = pool.map(write, range(30))
        for _ in range(2):
            before = saved_at()
            with running(parka.start(*follow)):
                eventually(lambda before=before: saved_at() != before)
                parka.rows("t")
        with running(parka.start(*follow)) as follower:
            list(writes)
            parka.write("t", [{"id": 99, "ts": 0, "p": "a"}])
            eventually(lambda: '"id":99' in output.read_text() or follower.poll() is not None)
    expected = unordered(parka.rows("t"))
    assert unordered(replay(json_lines(output.read_text())).values()) == expected
    assert unordered(replay(poll(parka), lagging).values()) == expected


def test_where_to_start(parka):
    first = parka.write("t", rows_of([1], 1), *KEYED).instant
    second = parka.write("t", rows_of([2], 1)).instant
    parka.write("t", rows_of([1], 2))
    for flag, expected in {
        f"--since={first}": [(2, 1), (1, 2)],
        f"-oread.streaming.start-commit={second}": [(1, 2)],
        f"-oread.start-commit={second}": [(2, 1), (1, 2)],
        f"-oread.start-commit={first}": [(1, 1), (2, 1), (1, 2)],
        "-oread.start-commit=earliest": [(1, 2), (2, 1)],
    }.items():
        assert [(row["id"], row["ts"]) for row in poll(parka, flag)] == expected
        (parka.folder / "at").unlink()
    assert brief(poll(parka, "--where=ts > 1", "--columns=id")) == [("+I", 1)]


def test_a_filtered_follower_is_told_of_the_rows_that_leave(parka, table_type):
    def low():
        return sorted(brief(poll(parka, "--where=ts % 10 < 5")))

    parka.write("t", rows_of([1, 2], 1) + rows_of([3, 4], 6), *KEYED, "--type", table_type)
    assert low() == [("+I", 1, 1), ("+I", 2, 1)]
    parka.write("t", rows_of([1, 4], 7) + rows_of([2, 3], 12))
    assert low() == [("+I", 2, 12), ("+I", 3, 12), ("-D", 1, 1)]
    parka.write("t", rows_of([1], 20))
    parka.write("t", rows_of([2], 0), "--op=delete")
    assert brief(poll(parka, "--where=op = '-D'")) == [("-D", 2, 12)]


def test_a_follower_that_cannot_go_on_says_why(parka):
    parka.write("t", rows_of([1], 1), *KEYED)
    poll(parka)
    shutil.copy(parka.folder / "at", parka.folder / "old")
    for ts in range(2, 6):
        last = parka.write("t", rows_of([1], ts)).instant
    poll(parka)
    parka.run("rollback", "t", last)
    assert "rolled back" in parka.fails("read", "t", "--checkpoint=at")
    parka.run("clean", "t", "--keep-versions=1")
    assert "the cleaner has overtaken" in parka.fails("read", "t", "--checkpoint=old")
    assert "is damaged" in parka.fails("read", "t", "--checkpoint", parka.file("bad", "{"))
    assert "no end" in parka.fails(
        "read", "t", "--follow", "--format=parquet", "--output=x", status=2
    )


def test_a_column_named_op_and_new_columns(parka):
    parka.write("t", [{"id": 1, "op": "a"}], "--key=id")
    follower = parka.start("read", "t", "--follow", "--format=jsonl", FAST)
    with running(follower):
        assert json.loads(follower.stdout.readline()) == {"_op": "+I", "id": 1, "op": "a"}
        parka.write("t", [{"id": 2, "op": "b", "n": 5}])
        assert json.loads(follower.stdout.readline()) == {"_op": "+I", "id": 2, "op": "b", "n": 5}


STREAMED = """CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, name STRING) WITH (
    'connector' = 'hudi', 'path' = 't', 'table.type' = 'MERGE_ON_READ',
    'read.streaming.enabled' = 'true', 'read.streaming.check-interval' = '0.02');
    INSERT INTO t VALUES (1, 'a'), (2, 'b')"""


def test_flinks_streaming_read(parka):
    parka.sql(STREAMED)
    query = """SELECT id, upper(name) AS big FROM t /*+ OPTIONS('read.start-commit'='earliest') */
        WHERE id > 1 LIMIT 3"""
    reader = parka.start("sql", "--format=jsonl", "-c", query)
    assert json.loads(reader.stdout.readline()) == {"op": "+I", "id": 2, "big": "B"}
    parka.sql("UPDATE t SET name = 'c'; DELETE FROM t")
    assert brief(json_lines(reader.communicate(timeout=60)[0])) == [("+I", 2, "C"), ("-D", 2, "C")]
    assert reader.returncode == 0


def test_a_streaming_query_is_told_of_the_rows_that_leave(parka):
    parka.sql(STREAMED)
    query = """SELECT * FROM t /*+ OPTIONS('read.start-commit'='earliest') */
        WHERE name = 'a' LIMIT 2"""
    reader = parka.start("sql", "--format=jsonl", "-c", query)
    assert json.loads(reader.stdout.readline()) == {"op": "+I", "id": 1, "name": "a"}
    parka.sql("UPDATE t SET name = 'c'; INSERT INTO t VALUES (3, 'a')")
    assert brief(json_lines(reader.communicate(timeout=60)[0])) == [("-D", 1, "a")]


@pytest.mark.parametrize(
    "statement",
    ["SELECT count(*) FROM t", "SELECT * FROM t, t AS u", "INSERT INTO t SELECT * FROM t"],
)
def test_what_a_streaming_read_cannot_feed_is_refused(parka, statement):
    parka.sql(STREAMED)
    assert "takes only SELECT, WHERE and LIMIT" in parka.sql_fails(statement)
    assert parka.sql("SELECT count(*) FROM t /*+ OPTIONS('read.streaming.enabled'='false') */") == [
        (2,)
    ]


@pytest.mark.long
def test_following_javas_writes(parka, java, table_type):
    table, options, state = parka.folder / "t", definition(table_type), {}
    delete = {"hoodie.datasource.write.operation": "delete"}
    for rows, more in [
        (rows_of(range(4), 5), {}),
        (rows_of([0, 9], 6) + rows_of([1], 4), {}),
        (rows_of([2], 7), delete),
        (rows_of([2], 1), {}),
    ]:
        java.write(table, rows, options | more)
        expected = [{"id": row["id"], "ts": row["ts"]} for row in java.rows(table)]
        assert unordered(replay(poll(parka), state).values()) == unordered(expected)
