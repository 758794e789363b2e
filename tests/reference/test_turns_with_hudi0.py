"""Hudi 0.9 to 0.13 and Parka share tables of versions 2 to 5."""

import signal

import pyarrow as pa
import pytest
from hudi0 import WRITE, ClientHudi0, SparkHudi0
from java_reference import TYPES
from keyed_table import option_flags, values_of
from turns import SCHEMA, Turns

pytestmark = pytest.mark.long

VERSIONS = {"0.9.0": 2, "0.10.0": 3, "0.11.1": 4, "0.12.2": 5, "0.13.1": 5}
RETENTION = {
    "hoodie.cleaner.commits.retained": "2",
    "hoodie.keep.min.commits": "4",
    "hoodie.keep.max.commits": "6",
    "hoodie.metadata.compact.max.delta.commits": "3",
}
INLINE = {
    "mor": {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"},
    "cow": {"hoodie.clustering.inline": "true", "hoodie.clustering.inline.max.commits": "1"},
}


@pytest.fixture(scope="module", params=VERSIONS)
def hudi0(request, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("hudi0")
    is_client = request.param == "0.11.1"
    jvm = ClientHudi0(scratch) if is_client else SparkHudi0(scratch, request.param)
    jvm.version = VERSIONS[request.param]
    yield jvm
    jvm.stop()


def definition(table_type):
    return {
        WRITE + "table.type": TYPES[table_type],
        WRITE + "recordkey.field": "id",
        WRITE + "partitionpath.field": "region",
        WRITE + "precombine.field": "ts",
        WRITE + "operation": "upsert",
        "hoodie.index.type": "BLOOM",
    }


class Hudi0Turns(Turns):
    def __init__(self, parka, jvm, table_type, options=None):
        super().__init__(parka, parka.folder / "t", RETENTION)
        self.jvm = jvm
        self.table_type = table_type
        self.options = definition(table_type) | RETENTION | (options or {})

    def write_theirs(self, rows, step="upsert"):
        more = {"delete": {WRITE + "operation": "delete"}, "services": INLINE[self.table_type]}
        self.jvm.write(self.table, rows, self.options | more.get(step, {}), SCHEMA)

    def read_theirs(self):
        uses_metadata = (self.table / ".hoodie/metadata").exists()
        return self.jvm.rows(self.table, {"hoodie.metadata.enable": str(uses_metadata).lower()})


def test_turns(parka, hudi0, table_type):
    hive_style = {WRITE + "hive_style_partitioning": str(table_type == "cow").lower()}
    game = Hudi0Turns(parka, hudi0, table_type, hive_style)
    game.play_all(1)
    # Java must never need to build its metadata table again.
    witness = game.table / ".hoodie/metadata/.witness"
    assert witness.parent.exists() == (hudi0.version == 5)
    if hudi0.version == 5:
        witness.touch()
    game.play_all(19)
    assert witness.exists() == (hudi0.version == 5)
    assert parka.report("info", game.table)["version"] == hudi0.version
    assert game.actions() >= {"clean", "rollback", "replacecommit", "commit"}


def test_java_takes_over_a_table_that_parka_made(parka, hudi0, table_type):
    game = Hudi0Turns(parka, hudi0, table_type)
    options = game.options | {"hoodie.write.table.version": hudi0.version}
    if hudi0.version == 4:
        options["hoodie.metadata.enable"] = "false"  # The Java client wouldn't keep it up.
    game.write_ours(game.next_rows("upsert"), "upsert", *option_flags(options))
    game.turn = 2
    game.play_all(6)
    assert parka.report("info", game.table)["version"] == hudi0.version


@pytest.mark.parametrize("writer", ["java", "parka"])
def test_both_read_late_rows_alike(parka, hudi0, table_type, writer):
    game = Hudi0Turns(parka, hudi0, table_type, {"hoodie.parquet.small.file.limit": "0"})
    steps = [
        ("upsert", {1: 5, 2: 5, 3: 5, 4: 5}),
        ("upsert", {1: 3, 2: 7, 3: 7}),
        ("upsert", {1: 4, 2: 6}),
        ("delete", {3: 1, 4: 1}),
        ("upsert", {4: 0}),
    ]
    for number, (step, times) in enumerate(steps):
        rows = [row | {"ts": times[row["id"]]} for row in game.rows(times)]
        (game.write_ours if writer == "parka" and number > 0 else game.write_theirs)(rows, step)
    found = values_of(game.read_theirs())
    assert values_of(parka.rows(game.table)) == found
    if writer == "parka" or table_type == "cow":
        assert found == {1: 4, 2: 6, 4: 0}
    else:
        assert found[2] == 7  # Java compares ordering values between logs.
    last = max(
        i["instant"] for i in parka.report("timeline", game.table) if "commit" in i["action"]
    )
    game.run("upgrade", "--to", 9)
    assert values_of(parka.rows(game.table)) == found
    assert values_of(parka.rows(game.table, "--as-of", last)) == found


def test_java_follows_a_savepoint_restore_and_overwrite(parka, hudi0, table_type):
    game = Hudi0Turns(parka, hudi0, table_type)
    game.play_all(2)
    saved = dict(game.model)
    last = parka.report("timeline", game.table)[-1]["instant"]
    game.run("savepoint", last)
    game.play_all(2)
    game.run("restore", last)
    game.model = saved
    game.verify()
    game.play_all(1)
    rows = game.rows([40, 42])
    parka.write(game.table, rows, "--op", "insert_overwrite", schema=SCHEMA)
    game.model = {key: row for key, row in game.model.items() if key % 2} | {
        row["id"]: row for row in rows
    }
    game.verify()
    game.play_all(2)


def test_the_null_partition_has_the_releases_name(parka, hudi0):
    game = Hudi0Turns(parka, hudi0, "cow")
    game.regions = (None,)
    game.write_theirs(game.rows([1, 2]))
    assert game.write_ours(game.rows([2, 3])).counts == {"inserted": 1, "updated": 1}
    game.write_theirs(game.rows([3, 4]))
    assert sorted(row["id"] for row in game.read_theirs()) == [1, 2, 3, 4]


def test_keys_with_commas_and_colons_go_to_javas_buckets(parka, hudi0):
    if hudi0.version < 5:
        pytest.skip("this writer has no bucket index")
    schema = SCHEMA.set(0, pa.field("id", pa.string()))
    options = definition("cow") | {
        "hoodie.index.type": "BUCKET",
        "hoodie.bucket.index.num.buckets": "4",
        "hoodie.bucket.index.hash.field": "id",
        "hoodie.storage.layout.type": "BUCKET",
        "hoodie.storage.layout.partitioner.class": (
            "org.apache.hudi.table.action.commit.SparkBucketIndexPartitioner"
        ),
    }
    table = parka.folder / "t"
    rows = [{"id": f"Smith,{n}", "ts": 1, "region": "east"} for n in range(16)]
    hudi0.write(table, rows[:8], options, schema)
    assert parka.write(table, rows, schema=schema).counts == {"inserted": 8, "updated": 8}
    hudi0.write(table, rows, options, schema)
    assert len(hudi0.rows(table)) == len(parka.rows(table)) == 16


@pytest.mark.parametrize("writer", ["java", "parka"])
def test_both_read_partial_rows_alike(parka, hudi0, writer):
    if hudi0.version == 4:
        pytest.skip("the test's Java client has one payload")
    if hudi0.version == 2 and writer == "java":
        pytest.skip("Hudi 0.9 lets a null overwrite a value")
    payload = "org.apache.hudi.common.model.OverwriteNonDefaultsWithLatestAvroPayload"
    options = {WRITE + "payload.class": payload, "hoodie.compaction.payload.class": payload}
    game = Hudi0Turns(parka, hudi0, "mor", options | {"hoodie.parquet.small.file.limit": "0"})
    (row,) = game.rows([1])
    game.write_theirs([row | {"ts": 5}])
    for change in ({"ts": 6, "fare": 1.5, "note": None}, {"ts": 7, "fare": None, "note": "c"}):
        (game.write_ours if writer == "parka" else game.write_theirs)([row | change])
    (theirs,), (ours,) = game.read_theirs(), parka.rows(game.table)
    assert ours == {name: theirs[name] for name in ours}
    assert ours["fare"] == (1.5 if writer == "parka" else row["fare"])


def test_java_goes_on_after_a_bulk_insert_a_dropped_partition_and_a_plan(parka, hudi0):
    game = Hudi0Turns(parka, hudi0, "mor")
    game.play_all(2)
    game.run("drop-partition", "west")
    rows = game.rows([41, 42])
    parka.write(game.table, rows, "--op=bulk_insert", schema=SCHEMA)
    kept = [row for row in game.model.values() if row["region"] != "west"]
    game.model = {row["id"]: row for row in kept + rows}
    game.verify()
    if hudi0.version > 3:
        game.run("compact", "--schedule")
    else:  # These don't read the logs that follow a waiting plan, whoever made it.
        assert "needs table version 4" in parka.fails("compact", game.table, "--schedule")
    game.play_all(2)
    if hudi0.version != 4:  # Spark runs the plans that wait.
        game.write_theirs(game.next_rows("upsert"), "services")
        assert {i["state"] for i in parka.report("timeline", game.table)} == {"completed"}
        game.verify()


def test_java_rolls_back_a_write_that_was_killed(parka, hudi0, table_type):
    game = Hudi0Turns(parka, hudi0, table_type)
    game.play_all(2)
    (row,) = game.rows([0])
    scattered = [row | {"id": 100 + n, "region": f"z{n}"} for n in range(60)]
    source = parka.parquet(game.rows(game.model) + scattered, SCHEMA)
    assert parka.interrupt(signal.SIGKILL, game.table, source) == -signal.SIGKILL
    # Java dates its rollback after its commit, and reads the logs only up to there until the next.
    game.play()
    game.play_all(2)
    assert "rollback" in game.actions()
    assert not list(game.table.glob("z*/*.parquet"))


def test_an_old_metadata_table_is_dropped_so_that_java_builds_it_again(parka, hudi0):
    if hudi0.version > 3:
        pytest.skip("Parka keeps this release's up")
    game = Hudi0Turns(parka, hudi0, "cow", {"hoodie.metadata.enable": "true"})
    game.play_all(1)
    assert "--drop files" in parka.fails("write", game.table, parka.parquet(game.rows([1]), SCHEMA))
    game.run("index", "--drop", "files")
    game.play_all(2)
    assert (game.table / ".hoodie/metadata/files").exists()


def test_java_takes_over_after_a_downgrade(parka, hudi0, table_type):
    if hudi0.version != 5:
        pytest.skip("a downgrade goes no lower than 5")
    game = Hudi0Turns(parka, hudi0, table_type)
    newest = {"hoodie.write.table.version": 9, "hoodie.metadata.index.column.stats.enable": "true"}
    game.write_ours(game.next_rows("upsert"), "upsert", *option_flags(game.options | newest))
    for game.turn, step in enumerate(["upsert", "delete", "upsert"] * 3, 1):
        game.write_ours(game.next_rows(step), step)
    game.run("upgrade", "--to", 5)
    game.turn = 10
    game.verify()
    game.play_all(8)
