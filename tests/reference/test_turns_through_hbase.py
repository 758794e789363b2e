"""Java Hudi 0.13.1 and Parka keep up one HBase index."""

import signal

import pytest
from hbase import HBase
from hudi0 import WRITE, SparkHudi0
from java_reference import TYPES
from keyed_table import option_flags
from turns import SCHEMA, Turns

pytestmark = pytest.mark.long

MOVES_ROWS = "hoodie.hbase.index.update.partition.path"


@pytest.fixture(scope="module")
def hbase(tmp_path_factory, zookeeper):
    server = HBase(tmp_path_factory.mktemp("hbase"), zookeeper)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # Hudi's bundle renames HBase's classes, so the server wouldn't know the name of its codec.
    # It must be empty, which Hadoop's files can say only through a variable.
    settings = {"hbase.client.default.rpc.codec": "${env.NO_CODEC:-}"}
    jvm = SparkHudi0(tmp_path_factory.mktemp("spark"), "0.13.1", settings)
    yield jvm
    jvm.stop()


class HBaseTurns(Turns):
    moves_rows = True

    def __init__(self, parka, hbase, java=None, table_type="cow"):
        self.index = hbase.new_index() | {MOVES_ROWS: "true"}
        super().__init__(parka, parka.folder / "t", self.index)
        self.hbase = hbase
        self.java = java
        self.definition = {
            WRITE + "table.type": TYPES[table_type],
            WRITE + "recordkey.field": "id",
            WRITE + "partitionpath.field": "region",
            WRITE + "precombine.field": "ts",
        }

    def create(self):
        self.write_ours(self.next_rows("upsert"), "upsert", *option_flags(self.definition))
        self.turn = 1

    def write_theirs(self, rows, step="upsert"):
        options = self.definition | self.index
        options[WRITE + "operation"] = "delete" if step == "delete" else "upsert"
        if step == "services":
            options |= {
                "hoodie.compact.inline": str(self.definition[WRITE + "table.type"] == TYPES["mor"]),
                "hoodie.compact.inline.max.delta.commits": "1",
            }
        self.java.write(self.table, rows, options, SCHEMA)

    def read_theirs(self):
        return self.java.rows(self.table) if self.java else self.parka.rows(self.table)

    def verify(self):
        super().verify()
        stored = {
            row["_hoodie_record_key"]: (
                row["_hoodie_partition_path"],
                row["_hoodie_file_name"][:38],
            )
            for row in self.parka.rows(self.table, "--meta")
        }
        entries = self.hbase.entries(self.index)
        listed = {key: (e["partition_path"], e["file_name"]) for key, e in entries.items()}
        if self.java:  # It leaves the entries of the keys that it deletes.
            listed = {key: place for key, place in listed.items() if key in stored}
        assert listed == stored, f"turn {self.turn - 1}"


def test_turns(parka, hbase, spark, table_type):
    game = HBaseTurns(parka, hbase, spark, table_type)
    game.play_all(10)
    hbase.move_regions(game.index)
    game.play_all(10)
    assert "rollback" in game.actions()


def test_entries_of_a_commit_that_java_never_completed_dont_count(parka, hbase, spark):
    game = HBaseTurns(parka, hbase, spark)
    game.play_all(2)
    game.turn += 1
    failed = game.rows(range(40))
    game.write_theirs(failed)
    max(game.table.glob(".hoodie/*.commit")).unlink()
    game.run("rollback", max(game.table.glob(".hoodie/*.inflight")).name.split(".")[0])
    game.turn += 1
    rows = game.rows(range(40))
    summary = game.write_ours(rows)
    assert summary.counts == {"updated": len(game.model), "inserted": 40 - len(game.model)}
    game.model = {row["id"]: row for row in rows}
    game.verify()
    game.play_all(2)


def test_later_writes_keep_the_index_up_without_being_told(parka, hbase):
    game = HBaseTurns(parka, hbase)
    game.create()
    game.flags = []
    for step in ("upsert", "delete", "upsert"):
        game.write_ours(game.next_rows(step), step)
        game.turn += 1
        game.verify()
    game.our_services()
    game.verify()


def test_nothing_is_committed_while_hbase_is_down(parka, hbase):
    game = HBaseTurns(parka, hbase)
    game.create()
    before = parka.report("timeline", game.table)
    name = hbase.name_of(game.index)
    hbase.admin.disableTable(name)
    source = parka.parquet(game.rows([1, 77]), SCHEMA)
    assert "HBase" in parka.fails("write", game.table, source)
    hbase.admin.enableTable(name)
    hbase.process.send_signal(signal.SIGSTOP)
    try:
        assert "HBase" in parka.fails("write", game.table, source)
    finally:
        hbase.process.send_signal(signal.SIGCONT)
    assert parka.report("timeline", game.table) == before
    game.verify()


def test_entries_are_put_back_when_an_update_fails_midway(parka, hbase):
    game = HBaseTurns(parka, hbase)
    game.create()
    hbase.limit_cells(game.index, 150)
    first, second, *_ = game.model.values()
    moved = [first | {"region": "north"}, second | {"region": "z" * 200}]
    assert "HBase" in parka.fails("write", game.table, parka.parquet(moved, SCHEMA))
    game.verify()


@pytest.mark.parametrize("missing", ["table", "family", "znode"])
def test_an_index_that_isnt_there_is_named(parka, hbase, missing):
    options = hbase.new_index("other" if missing == "family" else "_s")
    wrong = {"table": "hoodie.index.hbase.table", "znode": "hoodie.index.hbase.zknode.path"}
    if missing in wrong:
        options[wrong[missing]] += "typo"
    source = parka.parquet([{"id": 1}])
    message = parka.fails("write", "t", source, "--key", "id", *option_flags(options))
    assert ("_s" if missing == "family" else "typo") in message
    assert not (parka.folder / "t").exists()


def test_rows_from_before_get_their_entries(parka, hbase):
    game = HBaseTurns(parka, hbase)
    flags, game.flags = game.flags, ["-ohoodie.index.type=GLOBAL_BLOOM"]
    game.create()
    game.flags = flags
    game.write_ours(game.next_rows("upsert"))
    game.verify()


def test_every_copy_of_an_inserted_key_is_found(parka, hbase):
    game = HBaseTurns(parka, hbase)
    game.create()
    (row,) = game.rows([min(game.model)])
    parka.write(game.table, [row], "--op=bulk_insert", schema=SCHEMA)
    game.write_ours([row], "delete")
    del game.model[row["id"]]
    game.verify()
    assert "two file groups" not in game.run("index", "--build", "hbase").stderr


def test_a_rollback_that_brings_two_copies_back_leaves_neither_hidden(parka, hbase):
    game = HBaseTurns(parka, hbase)
    game.create()
    (row,) = game.rows([min(game.model)])
    parka.write(game.table, [row], "--op=bulk_insert", schema=SCHEMA)
    deleted = game.write_ours([row], "delete").instant
    game.run("index", "--build", "hbase")
    game.run("rollback", deleted)
    game.write_ours([row], "delete")
    del game.model[row["id"]]
    game.verify()


def test_a_rollback_on_hdfs_gives_deleted_keys_their_entries_back(parka, hbase, hdfs):
    parka.configure(hdfs.settings())
    game = HBaseTurns(parka, hbase, table_type="mor")
    game.table = hdfs.new_folder()
    game.create()
    game.run("rollback", game.write_ours(list(game.model.values())[:3], "delete").instant)
    game.verify()


def test_a_table_moves_to_the_record_index(parka, hbase):
    game = HBaseTurns(parka, hbase)
    game.create()
    game.flags = []
    game.run("index", "--build", "record_index")
    hbase.admin.disableTable(hbase.name_of(game.index))
    for _ in range(2):
        game.write_ours(game.next_rows("upsert"))
        game.turn += 1
    game.expect(parka.rows(game.table), "Parka")
    assert "hbase" not in (game.table / ".hoodie/hoodie.properties").read_text().lower()
