"""Changing a table's version, up and down."""

import itertools
import json
import os
import shutil
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from harness import data_files, json_lines, unordered
from java_reference import TYPES
from keyed_table import NO_SERVICES, KeyedTable, option_flags, values_of

RELEASES = {6: "0.15.0", 8: "1.0.2", 9: "1.2.0"}
# From 6, this takes every way between the versions once.
TOUR = [8, 9, 8, 6, 9, 6]
INDEXES = ["bloom_filters", "column_stats", "files", "record_index"]
MODELS = "org.apache.hudi.common.model"


def at_version(version):
    return f"-ohoodie.write.table.version={version}"


def properties_of(table):
    lines = (table / ".hoodie" / "hoodie.properties").read_text().replace("\\", "").splitlines()
    return dict(line.split("=", 1) for line in lines if not line.startswith("#"))


def files_of(table):
    return {path: path.read_bytes() for path in table.rglob("*") if path.is_file()}


def new_table(parka, table_type, version, options=None):
    options = {"hoodie.write.table.version": version} | NO_SERVICES | (options or {})
    return KeyedTable(parka, table_type, options)


def table_with_history(parka, table_type, version):
    """It has archived commits, a clustering, logs on both sides of a compaction, and indexes."""
    table = new_table(parka, table_type, version)
    table.upsert(range(8))
    table.upsert([0, 1])
    table.delete([2])
    table.run("compact")
    table.run("archive", "--keep-commits=2")
    table.upsert([3, 4])
    table.run("cluster", "--sort-by=ts")
    table.run("index", "--build", ",".join(INDEXES))
    table.upsert([0, 5])
    table.delete([1])
    return table


def completion_times(table):
    instants = table.report("timeline", "--archived")
    return {one["instant"]: one.get("completed") or one["instant"] for one in instants}


def past_of(table):
    """What time travel and the reads of changes give, with the rows' commit times."""
    kept = "--columns=_hoodie_commit_time,id,ts"
    completed = completion_times(table)
    times = list(table.history)
    past = {time: unordered(table.rows("--as-of", time, kept)) for time in times}
    past["since"] = unordered(table.rows("--since", completed[times[1]], kept))
    past["changes"] = unordered(table.rows("--changes"))
    return past


@pytest.mark.parametrize(
    ("start", "end"),
    [(6, 9), (9, 6)]
    + [pytest.param(*way, marks=pytest.mark.long) for way in [(6, 8), (8, 9), (9, 8), (8, 6)]],
)
def test_rows_history_and_indexes_stay(parka, table_type, start, end):
    table = table_with_history(parka, table_type, start)
    past, instants = past_of(table), completion_times(table)
    before = files_of(table.path)
    assert f"from version {start} to {end}" in table.run("upgrade", "--to", end, "--dry-run")
    assert files_of(table.path) == before

    table.run("upgrade", "--to", end)
    for folder in (table.path, table.path / ".hoodie" / "metadata"):
        assert properties_of(folder)["hoodie.table.version"] == str(end)
    assert properties_of(table.path)["hoodie.table.metadata.partitions"] == ",".join(INDEXES)
    assert (table.path / ".hoodie" / "timeline").exists() == (end > 6)
    assert bool(list(table.path.glob(".hoodie/2*"))) == (end == 6)
    assert set(completion_times(table)) >= set(instants)
    assert past_of(table) == past
    table.upsert([0, 2, 9])
    table.verify()
    table.run("check")
    assert "already" in table.run("upgrade", "--to", end)


def test_a_follower_and_an_incremental_reader_get_each_change_once(parka):
    table = new_table(parka, "mor", 6)

    def poll():
        output = parka.run("read", table.path, "--checkpoint=at", "--format=jsonl").stdout
        return [(row["op"], row["id"]) for row in json_lines(output)]

    last = table.upsert([0, 1, 2]).instant
    assert len(poll()) == 3
    for version in (9, 6):
        since = completion_times(table)[last]
        table.upsert([0])
        table.run("upgrade", "--to", version)
        last = table.upsert([1]).instant
        assert poll() == [("+I", 0), ("+I", 1)]
        assert sorted(table.values("--since", since)) == [0, 1]


def test_a_completion_time_that_would_skip_a_commit_is_refused_after_a_downgrade(parka):
    table = new_table(parka, "cow", 9)
    slow, quick = table.upsert([0]).instant, table.upsert([1]).instant
    since = completion_times(table)[quick]
    (completed,) = table.path.glob(f".hoodie/timeline/{slow}_*")
    completed.rename(completed.with_name(f"{slow}_{int(since) + 1}.commit"))
    assert list(table.values("--since", since)) == [0]
    table.run("upgrade", "--to=6")
    assert f"Commit {slow} began before" in parka.fails("read", table.path, "--since", since)
    assert list(table.values("--since", slow)) == [1]


@pytest.mark.parametrize(("start", "end"), [(6, 9), (9, 6)])
def test_a_savepoint_from_before_can_be_restored(parka, start, end):
    table = new_table(parka, "mor", start)
    table.upsert([0, 1, 2])
    saved = table.upsert([0]).instant
    table.run("savepoint")
    table.upsert([0, 2])
    table.run("upgrade", "--to", end)
    table.run("clean", "--keep-versions=1")
    table.run("restore")
    table.model = table.history[saved]
    # Once the undone commit precedes the active timeline, its blocks would count again.
    table.run("savepoint", saved, "--delete")
    for _ in range(3):
        table.upsert([1])
    assert "Archived" in table.run("archive", "--keep-commits=2")
    table.verify()


def test_a_delete_stays_remembered(parka):
    def write(ts, is_deleted, *flags):
        return parka.write("t", [{"id": 1, "ts": ts, "_hoodie_is_deleted": is_deleted}], *flags)

    write(1, False, "--key=id", "--ordering=ts", "--type=mor", at_version(6))
    write(3, True)
    for version in (9, 6):
        parka.run("upgrade", "t", "--to", version)
        assert write(2, False).counts == {"stale": 1}


def test_waiting_plans_are_run(parka):
    table = new_table(parka, "mor", 6)
    table.upsert([0, 1, 2])
    table.delete([0])
    table.run("compact", "--schedule")
    table.upsert([2])
    table.run("upgrade", "--to=8")
    table.run("cluster", "--schedule", "--sort-by=ts")
    table.run("upgrade", "--to=6")
    assert not table.pending() and "replacecommit" in table.actions()
    table.verify()


def test_a_commit_of_javas_that_a_compaction_overlapped_goes_down_and_up(parka, corpus):
    source = corpus / "tables" / "gen__1.2.0_mor_pending_compaction"
    table = shutil.copytree(source, parka.folder / "t")
    for version in (6, 9):
        parka.run("upgrade", table, "--to", version)
        assert unordered(parka.rows(table)) == unordered(parka.rows(source))


def test_an_ingester_goes_on_from_its_checkpoint(parka):
    (parka.folder / "inbox").mkdir()
    for number, version in enumerate((6, 9)):
        name = parka.file(f"inbox/{number}.csv", f"id\n{number}\n")
        os.utime(parka.folder / name, (number + 1, number + 1))
        definition = ["--no-key", at_version(9)] if number == 0 else []
        parka.run("ingest", "t", "--from=inbox", *definition)
        parka.run("upgrade", "t", "--to", version)
    parka.run("ingest", "t", "--from=inbox")
    assert sorted(row["id"] for row in parka.rows("t")) == [0, 1]


def test_renamed_columns_keep_their_history(parka):
    parka.sql(
        """SET hoodie.schema.on.read.enable=true;
        CREATE TABLE t (id INT, a STRING) USING hudi
          TBLPROPERTIES (primaryKey='id', type='mor', 'hoodie.write.table.version'='6');
        INSERT INTO t VALUES (1, 'x'); ALTER TABLE t RENAME COLUMN a TO b"""
    )
    (folder,) = parka.folder.rglob(".schema")
    for call, has_completion in [
        ("upgrade_table(table => 't', to_version => 'NINE')", True),
        ("downgrade_table('t', 'SIX')", False),
    ]:
        assert parka.sql(f"CALL {call}; SELECT id, b FROM t") == [(True,), (1, "x")]
        assert {"_" in path.name for path in folder.glob("*.schemacommit")} == {has_completion}
    assert "Give 2 to 6, 8 or 9" in parka.sql_fails("CALL upgrade_table('t', 'SEVEN')")


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--ordering=ts", "--partition-by=a,b", "--key=id,a"],
        ["--ordering=ts", "-ohoodie.record.merge.mode=COMMIT_TIME_ORDERING"],
        ["--ordering=ts", f"-ohoodie.compaction.payload.class={MODELS}.PartialUpdateAvroPayload"],
        [f"-ohoodie.compaction.payload.class={MODELS}.AWSDmsAvroPayload"],
        ["--partition-by=a:SIMPLE,b:SIMPLE"],
    ],
)
def test_the_properties_are_those_of_a_new_table_of_that_version(parka, flags):
    def essence(name):
        left_out = ("checksum", ".name", "create.schema", "initial.version", "rewritten")
        properties = properties_of(parka.folder / name)
        # An upgrade keeps these for the way back.
        if "hoodie.table.keygenerator.type" in properties:
            properties.pop("hoodie.table.keygenerator.class", None)
        if properties.get("hoodie.table.legacy.payload.class", "").endswith(
            ("DefaultHoodieRecordPayload", "OverwriteWithLatestAvroPayload")
        ):
            del properties["hoodie.table.legacy.payload.class"]
        return {key: value for key, value in properties.items() if not key.endswith(left_out)}

    source = parka.parquet([{"id": 1, "ts": 1, "a": "x", "b": "y", "Op": "I"}])
    key = [] if any(flag.startswith("--key") for flag in flags) else ["--key=id"]
    for name, version in [("t", 9), ("t6", 6), ("t8", 8), ("t9", 9)]:
        parka.write(name, source, *key, *flags, at_version(version))
    for version in (8, 6, 8, 9):
        parka.run("upgrade", "t", "--to", version)
        assert essence("t") == essence(f"t{version}")


def refusal(parka, version, *flags):
    before = files_of(parka.folder / "t")
    message = parka.fails("upgrade", "t", "--to", version, *flags)
    assert files_of(parka.folder / "t") == before
    return message


def test_a_record_index_that_could_not_be_built_again_is_refused(parka, corpus):
    source = corpus / "tables" / "hudirs__cow_v9_timebasedkeygen_epochmillis"
    shutil.copytree(source, parka.folder / "t")
    assert "'TXN-001'" in refusal(parka, 8)
    parka.run("index", "t", "--drop", "record_index")
    parka.run("upgrade", "t", "--to", 8)


NON_BLOCKING = [
    "--type=mor",
    "-ohoodie.index.type=BUCKET",
    "-ohoodie.bucket.index.num.buckets=2",
    "-ohoodie.write.concurrency.mode=NON_BLOCKING_CONCURRENCY_CONTROL",
]


@pytest.mark.parametrize(
    ("flags", "index", "version", "feature"),
    [
        (["--ordering=ts,a"], [], 8, "several ordering fields ts,a"),
        (NON_BLOCKING, [], 6, "non-blocking concurrency"),
        ([], ["--build=secondary_index_a", "--columns=a"], 6, "--drop secondary_index_a"),
        (["--partition-by=a"], ["--build=partition_stats"], 6, "--drop partition_stats"),
        (["--partition-by=a", "-ohoodie.index.type=RECORD_LEVEL_INDEX"], [], 8, "partitioned"),
        (["--partition-by=a,ts"], [], 8, "keys that are spelled id:VALUE"),
    ],
)
def test_a_downgrade_that_would_lose_a_feature_names_it(parka, flags, index, version, feature):
    parka.write("t", [{"id": 1, "ts": 1, "a": "x"}], "--key=id", at_version(9), *flags)
    if index:
        parka.run("index", "t", *index)
    assert feature in refusal(parka, version)
    assert feature in refusal(parka, version, "--dry-run")
    if version == 6:
        parka.run("upgrade", "t", "--to=8")


def test_a_delete_marker_goes_back_only_to_where_it_began(parka):
    marker = ["-ohoodie.payload.delete.field=op", "-ohoodie.payload.delete.marker=D"]
    rows = [{"id": key, "op": "I"} for key in (9, 8, 6, 0)]
    parka.write("old", rows, "--key=id", *marker, at_version(6))
    for version in (9, 8, 6):
        parka.run("upgrade", "old", "--to", version)
        assert parka.write("old", [{"id": version, "op": "D"}]).counts == {"deleted": 1}
    parka.write("t", rows, "--key=id", *marker, at_version(9))
    assert "hoodie.payload.delete.field" in refusal(parka, 8)


def test_a_partitioned_record_index_can_be_given_up(parka):
    definition = ["--key=id", "--partition-by=a", "-ohoodie.index.type=RECORD_LEVEL_INDEX"]
    parka.write("t", [{"id": 1, "a": "x"}], *definition)
    parka.run("index", "t", "--drop=record_index")
    assert "becomes BLOOM" in parka.run("upgrade", "t", "--to=6").stderr
    rows = [{"id": 1, "a": "x"}, {"id": 1, "a": "y"}]
    assert parka.write("t", rows).counts == {"updated": 1, "inserted": 1}


def test_non_blocking_concurrency_can_be_given_up(parka):
    parka.write("t", [{"id": 1}], "--key=id", at_version(8), *NON_BLOCKING)
    mode = "hoodie.write.concurrency.mode"
    parka.run("upgrade", "t", "--to=6", f"-o{mode}=OPTIMISTIC_CONCURRENCY_CONTROL")
    assert properties_of(parka.folder / "t")[mode] == "OPTIMISTIC_CONCURRENCY_CONTROL"
    assert parka.write("t", [{"id": 1}]).counts == {"updated": 1}


@pytest.mark.parametrize("start", [6, 8])
def test_the_zone_of_javas_writers_outlasts_the_times_of_their_files(parka, start):
    """Ninety minutes ago, a writer in India made the one commit, and only its files show that."""
    table = new_table(parka, "cow", start)
    table.upsert([0])
    table.disown()
    meta = table.path / ".hoodie"
    properties = meta / "hoodie.properties"
    lines = properties.read_text().splitlines(keepends=True)
    properties.write_text("".join(line for line in lines[1:] if "timezone" not in line))
    written = datetime.now(UTC) - timedelta(minutes=90)
    ahead = timedelta(hours=5, minutes=30)
    (old,) = table.history
    new = (written + ahead).strftime("%Y%m%d%H%M%S000")
    for path in list(table.path.rglob(f"*{old}*")):
        if path.suffix == ".parquet":
            path.rename(path.with_name(path.name.replace(old, new)))
            continue
        path.unlink()
    folder = meta if start == 6 else meta / "timeline"
    for name in (f"{new}.commit.requested", f"{new}{'' if start == 6 else '_' + new}.commit"):
        (folder / name).touch()
        os.utime(folder / name, (written.timestamp(),) * 2)
    zone = "-ohoodie.table.timeline.timezone=Asia/Kolkata"
    table.run("upgrade", "--to", 14 - start, zone)
    instant = datetime.strptime(table.upsert([1]).instant[:14] + "Z", "%Y%m%d%H%M%S%z")
    assert abs(instant - datetime.now(UTC) - ahead) < timedelta(minutes=5)


def test_streamers_checkpoint_gets_the_key_of_version_6(parka):
    table = new_table(parka, "cow", 6)
    commit = table.path / ".hoodie" / f"{table.upsert([0]).instant}.commit"
    record = json.loads(commit.read_text())
    del record["parkaCrc32"]
    record["extraMetadata"]["streamer.checkpoint.key.v2"] = "topic,0:7"
    record["partitionToWriteStats"]["p0"][0]["maxEventTime"] = 12
    commit.write_text(json.dumps(record))
    table.run("upgrade", "--to=9")
    table.run("upgrade", "--to=6")
    record = json.loads(commit.read_text())
    assert record["extraMetadata"]["deltastreamer.checkpoint.key"] == "topic,0:7"
    assert record["partitionToWriteStats"]["p0"][0]["maxEventTime"] == 12


def test_a_write_that_may_be_live_stops_it(parka):
    table = new_table(parka, "mor", 9)
    table.upsert([0])
    instant = table.upsert([0]).instant
    table.uncommit(instant)
    assert f"`parka rollback TABLE {instant}`" in refusal(parka, 6)
    table.run("rollback", instant)
    table.run("upgrade", "--to=6")
    table.verify()


def test_the_instants_of_an_interrupted_upgrade_by_java_are_left_alone(parka):
    first = parka.write("t", [{"id": 1}], "--key=id", at_version(6)).instant
    parka.write("t", [{"id": 2}])
    meta = parka.folder / "t" / ".hoodie"
    (meta / "timeline").mkdir()
    for path in meta.glob(f"{first}.*"):
        path.rename(meta / "timeline" / path.name)
    assert "finish it with Java" in refusal(parka, 8)


def test_no_read_misses_a_commit_that_javas_upgrade_has_moved(parka):
    table = new_table(parka, "cow", 6)
    table.upsert([0])
    last = table.upsert([0]).instant
    meta = table.path / ".hoodie"
    (meta / "timeline").mkdir()
    table.verify()
    for path in meta.glob(f"{last}.*"):
        path.rename(meta / "timeline" / path.name.replace(".commit", f"_{last}.commit", 1))
    assert "Java Hudi upgrades it" in parka.fails("read", table.path)


def test_on_an_object_store(parka, s3):
    parka.configure(s3.settings())
    table = s3.new_folder()
    definition = ["--key=id", "--type=mor", at_version(6), "-ohoodie.index.type=RECORD_INDEX"]
    times = [parka.write(table, [{"id": 1, "ts": 0}, {"id": 2, "ts": 0}], *definition).instant]
    for ts, version in [(1, 9), (2, 6)]:
        times.append(parka.write(table, [{"id": 1, "ts": ts}]).instant)
        if version == 6:
            parka.run("savepoint", table, times[0])
            assert f"the savepoint {times[0]}" in parka.fails("upgrade", table, "--to=6")
            parka.run("savepoint", table, times[0], "--delete")
        parka.run("upgrade", table, "--to", version)
        for then, time in enumerate(times):
            assert values_of(parka.rows(table, "--as-of", time)) == {1: then, 2: 0}
    names = s3.contents(table)
    assert not [name for name in names if name.startswith(".hoodie/timeline/")]
    # Hudi 1.x would go by the modification time of a commit that logs are named for.
    logs = [name for name in names if ".log." in name and not name.startswith(".hoodie/")]
    slices = tuple(".hoodie/" + name.split("_")[1].split(".")[0] for name in logs)
    assert slices and not [name for name in names if name.startswith(slices)]
    parka.write(table, [{"id": 2, "ts": 3}])
    assert values_of(parka.rows(table)) == {1: 2, 2: 3}


@pytest.mark.long
def test_every_public_table_reads_the_same_at_every_version(parka, corpus):
    def answers(table, times):
        queries = [[], *(["--as-of", time] for time in times)]
        runs = [parka.start("read", table, "--format=jsonl", *query) for query in queries]
        outputs = [(run.communicate()[0], run.returncode) for run in runs]
        return [(sorted(output.splitlines()), status) for output, status in outputs]

    changed = 0
    for source in sorted((corpus / "tables").iterdir()):
        if not (source / ".hoodie" / "hoodie.properties").exists():
            continue
        start = int(properties_of(source).get("hoodie.table.version", 0))
        if start not in RELEASES:
            continue
        table = shutil.copytree(source, parka.folder / source.name)
        listing = parka.start("timeline", table, "--archived", "--format=json").communicate()[0]
        instants = json.loads(listing or "[]")
        times = [one["instant"] for one in instants if one["action"].endswith("commit")][-4:]
        expected = answers(table, times)
        for version in {6: [9, 6], 8: [9, 6, 8], 9: [8, 6, 9]}[start]:
            before = files_of(table)
            run = parka.start("upgrade", table, "--to", version)
            message = run.communicate()[1]
            if run.returncode != 0:
                assert files_of(table) == before, message
                continue
            changed += 1
            assert answers(table, times) == expected, (source.name, version)
        shutil.rmtree(table)
    assert changed > 100


SCHEMA = pa.schema({"id": pa.int64(), "ts": pa.int32(), "part": pa.string()})


class SharedTable(KeyedTable):
    """Java Hudi of each release writes to it too."""

    def __init__(self, parka, table_type, java_release):
        super().__init__(parka, table_type)
        self.java_release = java_release

    def write(self, rows, *flags):
        return super().write(self.parka.parquet(rows, SCHEMA), *flags, *option_flags(NO_SERVICES))

    def upsert_by_java(self, version, keys, more=None):
        options = NO_SERVICES | {
            "hoodie.datasource.write.table.type": TYPES[self.type],
            "hoodie.datasource.write.recordkey.field": "id",
            "hoodie.datasource.write.precombine.field": "ts",
            "hoodie.datasource.write.partitionpath.field": "part",
            "hoodie.datasource.write.payload.class": f"{MODELS}.DefaultHoodieRecordPayload",
            "hoodie.index.type": "RECORD_INDEX",
            "hoodie.metadata.enable": "true",
            "hoodie.metadata.record.index.enable": "true",
            "hoodie.metadata.record.index.min.filegroup.count": "1",
            "hoodie.metadata.index.column.stats.enable": "true",
        }
        java = self.java_release(RELEASES[version])
        java.write(self.path, self.next_rows(keys), options | (more or {}), SCHEMA)
        commits = [one for one in self.report("timeline") if one["action"].endswith("commit")]
        self.history[commits[-1]["instant"]] = dict(self.model)

    def read_by_java(self, version, options=None):
        return values_of(self.java_release(RELEASES[version]).rows(self.path, options))


@pytest.mark.long
def test_the_release_of_each_version_reads_the_same_past_and_writes(
    parka, java_release, table_type
):
    table = SharedTable(parka, table_type, java_release)
    table.upsert_by_java(6, range(8))
    table.upsert([0, 1])
    table.delete([2])
    table.upsert([3])
    archiving = {
        "hoodie.archive.automatic": "true",
        "hoodie.keep.min.commits": "2",
        "hoodie.keep.max.commits": "3",
        "hoodie.cleaner.commits.retained": "1",
        "hoodie.commits.archival.batch": "1",
    }
    table.run("compact")
    table.upsert_by_java(6, [4, 8], archiving)
    assert len(table.report("timeline", "--archived")) > len(table.report("timeline"))

    for new_key, (start, version) in enumerate(itertools.pairwise([6, *TOUR]), 10):
        # The first is to be read as of its time, and the second as a change since then.
        then = table.upsert([0, 5]).instant
        table.upsert([5, 6])
        if "partition_stats" in properties_of(table.path)["hoodie.table.metadata.partitions"]:
            table.run("index", "--drop=partition_stats")
        table.run("upgrade", "--to", version)
        step = f"from {start} to {version}"

        assert table.read_by_java(version, {"as.of.instant": then}) == table.history[then], step
        # Hudi 1.0 includes the commit that completed at the start.
        since = str(int(completion_times(table)[then]) + (version == 8))
        incremental = {
            "hoodie.datasource.query.type": "incremental",
            "hoodie.datasource.read.begin.instanttime": since,
        }
        changed = {key: table.model[key] for key in (5, 6)}
        assert table.read_by_java(version, incremental) == changed, step
        table.upsert_by_java(version, [0, 7, new_key])
        assert table.read_by_java(version, {"hoodie.metadata.enable": "true"}) == table.model, step
        assert properties_of(table.path)["hoodie.table.version"] == str(version)
        table.verify()
        table.run("check")

    for time, values in table.history.items():
        assert table.values("--as-of", time) == values
    # Hudi 1.x tells the slices of version 6 apart by the times of the commits' files.
    assert table.read_by_java(9, {"as.of.instant": then}) == table.history[then]


@pytest.mark.long
def test_java_reads_an_archive_whose_files_were_merged(parka, java):
    table = new_table(parka, "cow", 6)
    for key in range(16):
        table.upsert([key])
        table.run("archive", "--keep-commits=2")
    assert len(list(table.path.glob(".hoodie/archived/.commits_*"))) < 8
    # Java's upgrade copies what it reads in that archive to one of the new form.
    java.write(table.path, table.next_rows([0]), NO_SERVICES)
    assert properties_of(table.path)["hoodie.table.version"] == "9"
    assert set(completion_times(table)) > set(table.history)
    table.verify()


@pytest.mark.long
def test_a_table_that_a_write_by_java_upgrades_keeps_its_rows_and_past(parka, java, table_type):
    table = table_with_history(parka, table_type, 6)
    late = {"id": 30, "ts": 1, "part": "p0"}
    table.write([late | {"ts": 2, "_hoodie_is_deleted": True}])
    table.run("clean", "--keep-versions=1")
    times = [table.upsert([key]).instant for key in (3, 4, 5)]
    table.run("archive", "--keep-commits=2")
    assert not {"clean", "replacecommit"} & set(table.actions())
    options = NO_SERVICES | {
        "hoodie.datasource.write.table.type": TYPES[table_type],
        "hoodie.metadata.enable": "true",
        "hoodie.metadata.record.index.enable": "true",
    }
    java.write(table.path, table.next_rows([3, 20]), options)
    assert properties_of(table.path)["hoodie.table.version"] == "9"
    table.verify()
    for time in times:
        assert table.values("--as-of", time) == table.history[time]
    assert table.write([late]).counts == {"stale": 1}
    table.upsert([0, 2, 20])
    table.run("archive", "--keep-commits=2")
    table.verify()
    assert values_of(java.rows(table.path)) == table.model
    table.run("check")


def test_java_finds_the_bare_keys_of_a_complex_generator_at_version_9(parka, java):
    rows = [{"id": 1, "ts": 1, "a": "x", "b": "y"}]
    definition = ["--key=id", "--ordering=ts", "--partition-by=a,b", "--type=mor", at_version(6)]
    parka.write("t", rows, *definition)
    assert "CustomKeyGenerator" in parka.run("upgrade", "t", "--to=9").stderr
    table = parka.folder / "t"
    java.write(table, [rows[0] | {"ts": 2}])
    assert values_of(parka.rows(table)) == {1: 2}
    assert len(data_files(table, "*.parquet")) == 1
    assert parka.write("t", [rows[0] | {"ts": 3}]).counts == {"updated": 1}
