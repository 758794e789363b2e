"""Java Hudi reads what our services leave, and each side finishes what the other began."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import timeline_folder
from java_reference import LOCKS, brief_java_errors, definition, skip_procedure_outside_utc
from keyed_table import NO_SERVICES, KeyedTable, values_of
from test_many_writers import start_until_inflight, wide_rows

# As docs/services.md gives them.
MULTI_WRITER = {
    "hoodie.write.concurrency.mode": "OPTIMISTIC_CONCURRENCY_CONTROL",
    "hoodie.clean.failed.writes.policy": "LAZY",
    "hoodie.write.lock.provider": f"{LOCKS}.FileSystemBasedLockProvider",
}
NAMES = (f"table{number}" for number in itertools.count())


def java_upsert(java, table, keys, options=None):
    # Java may contradict the options that Parka keeps for itself.
    upkeep = {"hoodie.compact.inline": "false", "hoodie.clean.automatic": "true"}
    usual = definition(table.type, partition="part") | upkeep
    java.write(table.path, table.next_rows(keys), usual | (options or {}))


def java_call(java, table, procedure, arguments=""):
    skip_procedure_outside_utc()
    name = next(NAMES)
    with brief_java_errors():
        java.spark.sql("SET hoodie.metadata.enable=false")
        java.spark.sql("SET hoodie.embed.timeline.server=false")
        java.spark.sql(f"CREATE TABLE {name} USING hudi LOCATION '{table.path}'")
        return java.spark.sql(f"CALL {procedure}(table => '{name}'{arguments})").collect()


def agree(java, table):
    table.verify()
    assert values_of(java.rows(table.path)) == table.model


@pytest.mark.parametrize(
    ("version", "archive"),
    [
        (6, "archived/.commits_*"),
        pytest.param(9, "timeline/history/*_1.parquet", marks=pytest.mark.long),
    ],
)
def test_java_reads_the_right_rows_after_each_service(parka, java, table_type, version, archive):
    table = KeyedTable(parka, table_type, NO_SERVICES | {"hoodie.write.table.version": version})
    table.upsert(range(8))
    table.upsert([1, 2, 9])
    table.delete([3])
    if table_type == "mor":
        table.run("compact", "--schedule")
        table.upsert([1])
        agree(java, table)
        table.run("compact")
        optimized = java.rows(table.path, {"hoodie.datasource.query.type": "read_optimized"})
        assert values_of(optimized) == table.model
    table.upsert([10, 11], "--op", "bulk_insert")
    table.run("cluster", "--sort-by", "ts")
    agree(java, table)
    table.overwrite([4])
    saved = table.upsert([1]).instant
    agree(java, table)
    table.run("savepoint")
    table.upsert([5], "--op", "insert_overwrite_table")
    assert values_of(java.rows(table.path)) == {5: table.model[5]}
    table.run("drop-partition", "p1")
    assert java.rows(table.path) == []
    table.run("restore")
    table.model = table.history[saved]
    agree(java, table)
    table.run("savepoint", saved, "--delete")
    table.run("rollback", table.upsert([4, 30]).instant)
    table.model = table.history[saved]
    for _ in range(11):
        table.upsert([4])
        table.run("clean", "--keep-commits", 1)
        table.run("archive", "--keep-commits", 2)
    assert list(table.path.glob(f".hoodie/{archive}"))
    agree(java, table)
    since = {"hoodie.datasource.read.begin.instanttime": "000"}
    # At version 6, Java leaves out archived commits unless it is told not to.
    since["hoodie.datasource.read.incr.fallback.fulltablescan.enable"] = "true"
    changed = java.rows(table.path, since | {"hoodie.datasource.query.type": "incremental"})
    assert values_of(changed) == table.model

    # Java goes on from our cleans and archive, upgrading the table if need be, and we from its.
    keep = {"hoodie.keep.min.commits": "2", "hoodie.keep.max.commits": "3"}
    commits = len(table.report("timeline", "--archived"))
    for _ in range(3):
        java_upsert(java, table, [4], keep | {"hoodie.clean.commits.retained": "1"})
    table.upsert([1])
    table.upsert([1])
    assert "Archived" in table.run("archive", "--keep-commits", 2)
    assert len(table.report("timeline", "--archived")) >= commits + 5
    java_upsert(java, table, [6], keep | {"hoodie.clean.commits.retained": "1"})
    agree(java, table)


def test_each_runs_the_others_compaction_plan(parka, java):
    table = KeyedTable(parka, "mor", NO_SERVICES)
    table.upsert(range(6))
    table.upsert([0, 1])
    table.delete([2])
    table.run("compact", "--schedule")
    planned = table.model
    table.upsert([1])
    java_call(java, table, "run_compaction", ", op => 'execute'")
    assert table.pending() == []
    assert table.values("--read-optimized") == planned
    agree(java, table)

    java_upsert(java, table, [0, 3])
    inline = {"hoodie.compact.schedule.inline": "true"}
    java_upsert(java, table, [4], inline | {"hoodie.compact.inline.max.delta.commits": "1"})
    (plan,) = table.pending()
    java_upsert(java, table, [3])
    assert f"as {plan['instant']}" in table.run("compact")
    table.verify("--read-optimized")
    agree(java, table)


def test_each_runs_the_others_clustering_plan(parka, java, table_type):
    table = KeyedTable(parka, table_type, NO_SERVICES)
    table.upsert(range(4))
    table.upsert([4, 5], "--op", "bulk_insert")
    table.upsert([0])
    table.run("cluster", "--schedule", "--sort-by", "ts")
    java_call(java, table, "run_clustering", ", op => 'execute'")
    assert table.pending() == []
    assert len(table.report("files")) == 2
    agree(java, table)

    table.upsert([6, 7], "--op", "bulk_insert")
    java_call(java, table, "run_clustering", ", op => 'schedule', order => 'id'")
    (plan,) = table.pending()
    assert f"4 file groups into 2 as {plan['instant']}" in table.run("cluster")
    agree(java, table)


@pytest.mark.parametrize("operation", ["upsert", "insert_overwrite"])
def test_java_rolls_back_our_dead_write(parka, java, table_type, operation):
    table = KeyedTable(parka, table_type)
    table.upsert([1, 3])
    source = parka.parquet(wide_rows(1))
    writer = start_until_inflight(table, "write", table.path, source, "--op", operation)
    writer.kill()
    (dead,) = table.pending()
    java_upsert(java, table, [1])
    assert "rollback" in table.actions()
    assert not any(table.path.rglob(f"*{dead['instant']}.*"))
    agree(java, table)


def test_java_finishes_our_killed_compaction(parka, java):
    table = KeyedTable(parka, "mor", NO_SERVICES)
    rows = wide_rows(2).filter([i % 400 < 60 for i in range(0, 2000, 2)])
    table.write(rows)
    table.write(rows)
    start_until_inflight(table, "compact", table.path).kill()
    java_call(java, table, "run_compaction", ", op => 'execute'")
    assert table.pending() == []
    assert len(table.rows("--read-optimized")) == len(java.rows(table.path)) == len(rows)


def test_a_write_that_java_rolled_back_is_made_again(parka, java):
    table = KeyedTable(parka, "cow")
    table.upsert([1])
    writer = start_until_inflight(table, "write", table.path, parka.parquet(wide_rows(1)))
    java_upsert(java, table, [3])
    assert table.pending() == []
    writer.send_signal(signal.SIGCONT)
    assert writer.wait(60) == 0, writer.stderr.read()
    assert table.values() == table.model | dict.fromkeys(range(0, 2000, 2), 1)
    assert table.report("check") == []


def test_each_restores_the_others_savepoint(parka, java, table_type):
    table = KeyedTable(parka, table_type, NO_SERVICES)
    table.upsert(range(4))
    saved = table.upsert([1]).instant
    table.run("savepoint")
    for _ in range(3):
        java_upsert(java, table, [1, 2], {"hoodie.clean.commits.retained": "1"})
    java_call(java, table, "rollback_to_savepoint", f", instant_time => '{saved}'")
    table.model = table.history[saved]
    agree(java, table)

    saved = table.upsert([2]).instant
    java_call(java, table, "create_savepoint", f", commit_time => '{saved}'")
    table.upsert([2, 3])
    table.run("compact")
    table.run("clean", "--keep-versions", 1)
    table.run("restore")
    table.model = table.history[saved]
    java_upsert(java, table, [0])
    agree(java, table)


@pytest.mark.parametrize("undo", ["clean", "rollback", "restore"])
def test_java_finishes_our_plan_to_delete(parka, java, undo):
    table = KeyedTable(parka, "cow", NO_SERVICES)
    table.upsert([0, 1])
    saved = table.upsert([0]).instant
    table.run("savepoint")
    last = table.upsert([0]).instant
    before = {path: path.read_bytes() for path in table.path.rglob("*") if path.is_file()}
    if undo == "rollback":
        table.uncommit(last)
        before = {path: content for path, content in before.items() if path.exists()}
    table.run(undo, *{"clean": ["--keep-versions", 1], "rollback": [last], "restore": []}[undo])
    # Back to just after the plan was stored.
    deleted = [path for path in before if not path.exists()]
    for path in deleted:
        path.write_bytes(before[path])
    (completed,) = timeline_folder(table.path).glob(f"*.{undo}")
    completed.unlink()
    if undo == "restore":
        table.model = table.history[saved]
        java_call(java, table, "rollback_to_savepoint", f", instant_time => '{saved}'")
    java_upsert(java, table, [1])
    assert table.pending() == []
    assert deleted
    assert not any(path.exists() for path in deleted)
    agree(java, table)


@pytest.mark.parametrize("version", [None, pytest.param(9, marks=pytest.mark.long)])
def test_a_java_writer_races_a_parka_writer(parka, java, table_type, version):
    table = KeyedTable(parka, table_type, version and {"hoodie.write.table.version": version})
    table.upsert(range(4))
    options = definition(table_type, partition="part") | MULTI_WRITER
    options["hoodie.compact.inline"] = "false"
    stop = threading.Event()
    written = {}

    # Mostly beside Java's file group, and now and then in it.
    def write_with_parka():
        for ts in itertools.count(10):
            key = 0 if ts % 10 == 0 else 2 * ts + 1
            parka.write(table.path, [{"id": key, "ts": ts, "part": f"p{key % 2}"}])
            written[key] = ts
            if stop.wait(0.3):
                return

    with ThreadPoolExecutor(1) as pool:
        racing = pool.submit(write_with_parka)
        successes = 0
        try:
            for ts in range(10, 60):
                try:
                    java.write(
                        table.path,
                        [{"id": 2, "ts": ts, "part": "p0"}, {"id": 2 * ts, "ts": ts, "part": "p0"}],
                        options,
                    )
                except AssertionError as error:
                    assert "HoodieWriteConflictException" in str(error)
                    continue
                table.model |= {2: ts, 2 * ts: ts}
                successes += 1
                if successes == 3:
                    break
        finally:
            stop.set()
        racing.result()
    assert successes == 3
    table.model |= written
    if version:  # Version 6 doesn't record that commits overlapped.
        commits = [c for c in table.report("timeline", "--archived") if c["completed"]]
        assert any(a["completed"] > b["instant"] for a, b in itertools.pairwise(commits))
    agree(java, table)
