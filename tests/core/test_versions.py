"""A new table gets the oldest version that will do, and version 6 gives up no guarantee."""

import os
import time

import pytest
from harness import ZONE, data_files
from keyed_table import NO_SERVICES, KeyedTable, values_of

ROWS = [{"id": 1, "ts": 1, "seq": 1, "part": "a"}]
NON_BLOCKING = [
    "--type=mor",
    "-ohoodie.index.type=BUCKET",
    "-ohoodie.write.concurrency.mode=NON_BLOCKING_CONCURRENCY_CONTROL",
]
PARTITION_STATS = "-ohoodie.metadata.index.partition.stats.enable=true"


@pytest.mark.parametrize(
    ("flags", "version", "reader"),
    [
        ([], 6, "Hudi 0.14 and later, Athena, Trino, Daft"),
        (["--type=mor", "--ordering=ts"], 6, "Trino (without the logs)"),
        (["-ohoodie.index.type=RECORD_INDEX"], 6, "Trino"),
        ([PARTITION_STATS], 6, "Trino"),
        ([PARTITION_STATS, "--partition-by=part"], 8, "Hudi 1.0 and later"),
        (NON_BLOCKING, 8, "Hudi 1.0 and later"),
        (["--ordering=ts,seq"], 9, "Hudi 1.1 and later"),
        (["-ohoodie.index.type=RECORD_LEVEL_INDEX"], 9, "Hudi 1.1 and later"),
        (["-ohoodie.write.table.version=9"], 9, "Hudi 1.1 and later"),
    ],
)
def test_the_version_of_a_new_table(parka, flags, version, reader):
    parka.write("t", ROWS, "--key=id", *flags)
    info = parka.report("info", "t")
    assert info["version"] == version
    assert reader in info["readable_by"]
    assert parka.rows("t") == ROWS


@pytest.mark.parametrize(
    "flags", [NON_BLOCKING, ["--ordering=ts,seq"], ["-ohoodie.index.type=RECORD_LEVEL_INDEX"]]
)
def test_a_named_version_that_lacks_a_feature_is_refused(parka, flags):
    write = ["write", "t", parka.parquet(ROWS), "--key=id", "-ohoodie.write.table.version=6"]
    assert "needs table version" in parka.fails(*write, *flags)
    assert not (parka.folder / "t").exists()


@pytest.mark.parametrize(("ordering", "version"), [([], 9), (["--ordering=_event_seq"], 6)])
def test_mysqls_payload_needs_its_sequence_below_version_9(parka, ordering, version):
    event = {"_change_operation_type": "c", "_event_bin_file": "bin.000001", "_event_pos": 4}
    payload = "-opayloadClass=org.apache.hudi.common.model.debezium.MySqlDebeziumAvroPayload"
    parka.write("t", [ROWS[0] | event | {"_event_seq": "000001.4"}], "--key=id", payload, *ordering)
    info = parka.report("info", "t")
    assert info["version"] == version
    assert info["ordering"] == {6: "_event_seq", 9: "_event_bin_file,_event_pos"}[version]
    source = parka.parquet([ROWS[0] | event])
    assert "ordering field" in parka.fails(
        "write", "u", source, "--key=id", payload, "--ordering=ts"
    )
    assert not (parka.folder / "u").exists()


def test_a_range_waits_for_a_write_that_a_later_one_has_overtaken(parka, table_type):
    table = KeyedTable(parka, table_type, NO_SERVICES)
    first = table.upsert([0, 1]).instant
    slow = table.upsert([0]).instant
    folder = table.path / ".hoodie"
    (done,) = folder.glob(f"{slow}*commit")
    done.rename(parka.folder / "unfinished")
    (inflight,) = folder.glob(f"{slow}*inflight")
    inflight.write_bytes(b"")  # As Java's.
    table.upsert([1])
    assert f"rollback TABLE {slow}" in parka.fails("read", table.path, "--since", first)
    assert table.values("--since=earliest", "--until", first) == {0: 1, 1: 1}

    heartbeat = folder / ".heartbeat" / slow
    heartbeat.touch()
    os.utime(heartbeat, (time.time() - 600,) * 2)
    assert table.values("--since", first) == {1: 3}

    heartbeat.touch()
    reader = parka.start("read", table.path, "--since", first, "--columns=id,ts", "--format=csv")
    time.sleep(0.5)
    assert reader.poll() is None
    (parka.folder / "unfinished").rename(done)
    heartbeat.unlink()
    assert sorted(reader.communicate(timeout=60)[0].split()) == ["0,2", "1,3", "id,ts"]


def logged_changes(parka, options=None):
    table = KeyedTable(parka, "mor", NO_SERVICES | (options or {}))
    table.upsert(range(10))
    table.upsert([6, 2, 4])
    table.delete([4, 8])
    return table


@pytest.mark.parametrize("version", [6, 8])
def test_logs_have_positions_below_version_9(parka, version):
    table = logged_changes(parka, {"hoodie.write.table.version": version})
    logs = data_files(table.path, ".*.log.*")
    assert len(logs) == 2
    for log in logs:
        assert b"parka.positions:" in log.read_bytes()
        assert "RECORD_POSITIONS" in parka.run("log", log, "--format=json").stdout
    table.verify()


@pytest.mark.skipif(ZONE != "UTC", reason="outside UTC, a merge-on-read table gets version 8")
def test_hudi_0_15_reads_a_table_made_with_no_options(parka, java_release):
    table = logged_changes(parka)
    assert values_of(java_release("0.15.0").rows(table.path)) == table.model
