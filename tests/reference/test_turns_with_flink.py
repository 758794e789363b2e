"""Flink 1.16 with Hudi 0.13 and Parka share a partitioned merge-on-read table on HDFS."""

import pytest
from flink import ChangeFiles, DeletedBaseRowError, Flink, Job, StreamingRead, declaration
from harness import eventually, json_lines, running, unordered
from hudi0 import SparkHudi0
from turns import SCHEMA, Turns

pytestmark = pytest.mark.long

COLUMNS = "id BIGINT, ts BIGINT, fare DOUBLE, note STRING, region STRING"
KEYED = f"{COLUMNS}, PRIMARY KEY (id) NOT ENFORCED"
HUDI = {
    "connector": "hudi",
    "table.type": "MERGE_ON_READ",
    "precombine.field": "ts",
    "compaction.async.enabled": "false",
    "compaction.schedule.enabled": "false",
    "write.tasks": 1,
    "read.tasks": 1,
    "compaction.tasks": 1,
    "clean.retain_commits": 30,
    "hoodie.embed.timeline.server": "false",
    # What Flink needs beside any other writer.
    "hoodie.write.concurrency.mode": "optimistic_concurrency_control",
    "hoodie.cleaner.policy.failed.writes": "LAZY",
    "hoodie.write.lock.provider": (
        "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider"
    ),
    "hoodie.write.lock.wait_time_ms_between_retry": 100,
    "hoodie.write.lock.client.wait_time_ms_between_retry": 100,
}
INDEXES = {
    "bucket": {"index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 2},
    "state": {"index.type": "FLINK_STATE", "index.bootstrap.enabled": "true"},
}
COMPACTING = {
    "compaction.async.enabled": "true",
    "compaction.schedule.enabled": "true",
    "compaction.delta_commits": 1,
}
STREAMING = {
    "read.streaming.enabled": "true",
    "read.start-commit": "earliest",
    "read.streaming.check-interval": 1,
    "read.streaming.skip_compaction": "true",
}
STOPPED = {"index.bootstrap.enabled": "true"}
CHANGELOG = {"changelog.enabled": "true"}


@pytest.fixture(scope="module")
def flink(tmp_path_factory, hdfs):
    jvm = Flink(tmp_path_factory.mktemp("flink"), hdfs.settings())
    jvm.hdfs = hdfs
    jvm.spark = SparkHudi0(tmp_path_factory.mktemp("spark"), "0.13.1", hdfs.settings())
    yield jvm
    jvm.spark.stop()
    jvm.stop()


@pytest.fixture(params=INDEXES)
def index(request):
    return request.param


class FlinkTurns(Turns):
    def __init__(self, parka, flink, index, options=None, is_stopped=True):
        parka.configure(flink.hdfs.settings())
        ours = {"hoodie.bucket.index.num.buckets": 2} if index == "bucket" else {}
        super().__init__(parka, flink.hdfs.new_folder(), ours | (STOPPED if is_stopped else {}))
        self.flink = flink
        self.clusters = index != "bucket"
        self.options = HUDI | INDEXES[index] | {"path": self.table} | (options or {})
        self.known = {}

    def declared(self, options=None):
        return declaration("t", KEYED, self.options | (options or {}), "PARTITIONED BY (region)")

    def next_rows(self, step):
        self.known = dict(self.model)
        return super().next_rows(step)

    def events(self, rows, step):
        if step == "delete":
            return [(self.known[row["id"]], None) for row in rows]
        if "changelog.enabled" not in self.options:
            return [(None, row) for row in rows]
        return [(self.known.get(row["id"]), row) for row in rows]

    def inserting(self, changes, options=None):
        return [self.declared(options), changes.declaration, "INSERT INTO t SELECT * FROM changes"]

    def write_theirs(self, rows, step="upsert"):
        changes = ChangeFiles(self.flink, COLUMNS)
        changes.add(self.events(rows, step))
        self.flink.run(self.inserting(changes, COMPACTING if step == "services" else None))

    def read_theirs(self):
        try:
            return self.flink.query([self.declared(), "SELECT * FROM t"])
        except DeletedBaseRowError:
            assert "changelog.enabled" not in self.options
            return self.flink.spark.rows(self.table)

    def is_stored(self):
        return unordered(self.parka.rows(self.table)) == unordered(self.model.values())


@pytest.mark.parametrize("options", [{}, CHANGELOG], ids=["plain", "changelog"])
def test_turns(parka, flink, index, options):
    game = FlinkTurns(parka, flink, index, options)
    game.play_all()
    assert parka.report("info", game.table)["version"] == 5
    assert game.actions() >= {"clean", "rollback", "commit"}


def test_a_streaming_job_stays_up_and_is_resumed_while_parka_writes(parka, flink, index):
    game = FlinkTurns(parka, flink, index, {"index.bootstrap.enabled": "false"}, is_stopped=False)
    game.flags.append("-oparka.flink.streaming.reads=false")
    changes = ChangeFiles(flink, COLUMNS, is_watched=True)
    job = Job(flink, game.inserting(changes, COMPACTING | {"compaction.delta_commits": 4}))
    try:
        for game.turn in range(20):
            step = "delete" if game.turn // 2 % 3 == 2 else "upsert"
            rows = game.next_rows(step)
            if game.turn % 2 == 0:
                changes.add(game.events(rows, step))
                job.wait_until(lambda: game.turn > 0 or job.completed_checkpoints())
                job.wait_until(game.is_stored)
            else:
                if game.turn in (7, 13):
                    job.cancel()
                new = [row for row in rows if row["id"] not in game.known]
                if index == "state" and new:
                    source = parka.parquet(rows, SCHEMA)
                    assert "Stop the job" in parka.fails("write", game.table, source)
                    rows = [row for row in rows if row not in new]
                    game.model = game.known | {row["id"]: row for row in rows}
                game.write_ours(rows, step)
                if game.turn in (7, 13):
                    job.start()
            game.verify()
        job.check_is_running()
    finally:
        job.cancel()
    game.verify()


def apply_change(state, kind, row):
    if kind in ("+I", "+U"):
        state[row["id"]] = row
    else:
        assert kind in ("-U", "-D"), row
        state.pop(row["id"], None)


@pytest.mark.parametrize("options", [{}, CHANGELOG], ids=["plain", "changelog"])
def test_each_follows_the_other(parka, flink, index, options):
    game = FlinkTurns(parka, flink, index, options)
    game.play_all(1)
    output = parka.folder / "changes.jsonl"
    follower = parka.start(
        "read", game.table, "--follow", "--output", output, "-oread.streaming.check-interval=1"
    )
    reader = StreamingRead(flink, [game.declared(STREAMING), "SELECT * FROM t"])
    theirs = []

    def is_model(changes):
        state = {}
        for change in changes:
            apply_change(state, *change)
        return unordered(state.values()) == unordered(game.model.values())

    def ours():
        text = output.read_text() if output.exists() else ""
        rows = json_lines(text[: text.rfind("\n") + 1])
        return [(row.pop("op"), row | {"fare": float(row["fare"])}) for row in rows]

    try:
        with running(follower):
            for _ in range(6):
                reader.wait_until(lambda: theirs.extend(reader.take()) or is_model(theirs))
                eventually(lambda: is_model(ours()))
                first = len(theirs), len(ours())
                game.play()
                reader.wait_until(lambda: theirs.extend(reader.take()) or is_model(theirs))
                eventually(lambda: is_model(ours()))
                if options:
                    expected = changelog_of(game.known, game.model)
                    assert sorted(map(repr, theirs[first[0] :])) == expected
                    assert sorted(map(repr, ours()[first[1] :])) == expected
    finally:
        reader.cancel()
    game.run("compact")
    game.verify()


def changelog_of(before, after):
    changes = []
    for key in before.keys() | after.keys():
        old, new = before.get(key), after.get(key)
        if old != new:
            changes += (
                [("-U", old), ("+U", new)] if old and new else [("+I", new) if new else ("-D", old)]
            )
    return sorted(map(repr, changes))


def test_flink_takes_over_a_changelog_table_that_parka_made(parka, flink):
    game = FlinkTurns(parka, flink, "bucket", CHANGELOG)
    definition = ["--key", "id", "--ordering", "ts", "--partition-by", "region", "--type", "mor"]
    options = ["-ohoodie.write.table.version=5", "-ochangelog.enabled=true", "-oindex.type=BUCKET"]
    game.write_ours(game.next_rows("upsert"), "upsert", *definition, *options)
    game.turn = 2
    game.verify()
    game.play_all(4)


def test_dates_and_times_in_keys_and_folders_are_spelled_as_flink_does(parka, flink):
    parka.configure(flink.hdfs.settings())
    table = flink.hdfs.new_folder()
    columns = "d DATE, t TIMESTAMP(3), n INT, p DATE, PRIMARY KEY (d, t) NOT ENFORCED"
    options = HUDI | INDEXES["bucket"] | {"path": table, "precombine.field": "n"}
    declared = declaration("t", columns, options, "PARTITIONED BY (p)")
    row = (
        "(DATE '2024-03-0{0}', TIMESTAMP '2024-03-01 01:02:03.456', {1}, DATE '2024-01-02')".format
    )

    def insert(*rows):
        return "INSERT INTO t VALUES " + ", ".join(rows)

    flink.run([declared, insert(row(1, 1), row(2, 1))])
    parka.sql(
        f"CREATE TABLE t USING hudi LOCATION '{table}'; SET index.bootstrap.enabled=true;"
        "SET hoodie.bucket.index.num.buckets=2; SET hoodie.datasource.write.operation=upsert;"
        + insert(row(2, 2), row(3, 2))
    )
    flink.run([declared, insert(row(3, 3))])
    found = flink.query([declared, "SELECT CAST(d AS STRING) AS d, n FROM t"])
    assert sorted(tuple(row.values()) for row in found) == [(f"2024-03-0{n}", n) for n in (1, 2, 3)]
