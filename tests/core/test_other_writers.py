"""What Parka must find out about a table's other writers, or ask for. Files stand in for them."""

import os
import time
from datetime import UTC, datetime, timedelta

import pytest
from harness import timeline_folder
from keyed_table import NO_SERVICES, KeyedTable

HOURS = {"UTC": 0, "PST": -8, "IST": 5.5, "XYZ": -8}


def instant_at(moment):
    return moment.strftime("%Y%m%d%H%M%S%f")[:17]


def begin_write(table, heartbeat_age=None):
    """Returns the inflight file of a write that Java has just begun."""
    time.sleep(0.002)
    instant = instant_at(datetime.now(UTC))
    folder = table.path / ".hoodie"
    (timeline_folder(table.path) / f"{instant}.commit.requested").touch()
    (inflight := timeline_folder(table.path) / f"{instant}.inflight").touch()
    if heartbeat_age is not None:
        (heartbeat := folder / ".heartbeat" / instant).touch()
        os.utime(heartbeat, (time.time() - heartbeat_age,) * 2)
    return inflight


@pytest.fixture
def table(parka):
    table = KeyedTable(parka, "cow", NO_SERVICES)
    table.upsert([0, 1])
    return table


def test_a_write_with_no_heartbeat_goes_only_when_it_is_named(parka, table):
    parka.run("savepoint", table.path)
    inflight = begin_write(table)
    instant = inflight.name[:17]
    table.upsert([0], "-ohoodie.clean.failed.writes.policy=EAGER")
    assert f"Left the commit {instant}" in parka.run("rollback", table.path).stderr
    assert f"rollback TABLE {instant}" in parka.fails("restore", table.path)
    assert inflight.exists()
    parka.run("rollback", table.path, instant)
    assert not inflight.exists()


def test_an_expired_heartbeat_counts_only_when_asked(parka, table):
    inflight = begin_write(table, heartbeat_age=180)
    lazy = "-ohoodie.clean.failed.writes.policy=LAZY"
    slow = "-ohoodie.client.heartbeat.interval_in_ms=300000"
    table.upsert([0])
    table.upsert([0], lazy, slow)
    parka.run("rollback", table.path, slow)
    assert inflight.exists()
    table.upsert([0], lazy)
    assert not inflight.exists()


def make_local(table, header, offset_hours=None, age=timedelta(minutes=1)):
    """Makes it Java's, with an empty commit from a JVM so far ahead of UTC, or from a copy."""
    table.disown()
    properties = table.path / ".hoodie" / "hoodie.properties"
    text = properties.read_text().replace("timezone=UTC", "timezone=LOCAL")
    in_utc = datetime(2025, 3, 4, 5, 6, 7) - timedelta(hours=HOURS[header])
    dates = f"#Updated at {in_utc.isoformat()}.5Z\n#Tue Mar 04 05:06:07 {header} 2025\n"
    properties.write_text(dates + text)
    timeline = table.path / ".hoodie"
    for path in [*timeline.glob("2*"), *table.path.glob("p?/*.parquet")]:
        path.unlink()
    written = datetime.now(UTC) - age
    instant = instant_at(written + timedelta(hours=-20 if offset_hours is None else offset_hours))
    (commit := timeline / f"{instant}.commit").touch()
    os.utime(commit, (written.timestamp(),) * 2)


def hours_ahead(instant):
    reading = datetime.strptime(instant, "%Y%m%d%H%M%S%f").replace(tzinfo=UTC)
    return round((reading - datetime.now(UTC)) / timedelta(hours=1), 1)


@pytest.mark.parametrize(
    ("header", "offset", "found"),
    [("PST", -8, -8), ("IST", 5.5, 5.5), ("UTC", None, 0), ("IST", None, 5.5), ("XYZ", -8, -8)],
)
def test_instants_are_in_the_zone_of_the_other_writers(parka, table, header, offset, found):
    make_local(table, header, offset)
    parka.variables["TZ"] = "Asia/Tokyo"
    for _ in range(2):
        assert hours_ahead(table.upsert([0]).instant) == found


@pytest.mark.parametrize(
    ("zone", "flags", "version", "warning"),
    [
        ("Asia/Kolkata", ["--type=mor"], 8, "gets a later version"),
        ("Europe/London", ["--type=mor"], 8, "gets a later version"),
        ("Asia/Kolkata", ["--type=mor", "-ohoodie.write.table.version=6"], 6, "-Duser.timezone"),
        ("Asia/Kolkata", ["--type=mor", "-ohoodie.write.table.version=9"], 9, ""),
        ("Asia/Kolkata", [], 6, ""),
        ("Atlantic/Reykjavik", ["--type=mor"], 6, ""),
    ],
)
def test_a_new_table_has_a_version_that_java_reads_in_this_zone(
    parka, zone, flags, version, warning
):
    parka.variables["TZ"] = zone
    text = parka.write("t", [{"id": 1}], "--key=id", *flags).text
    assert warning in text if warning else "zone" not in text
    assert parka.report("info", "t")["version"] == version


@pytest.mark.parametrize(
    ("header", "offset", "days"), [("XYZ", None, 30), ("XYZ", -8, 30), ("UTC", -3, 0)]
)
def test_a_zone_that_is_not_shown_beyond_doubt_is_asked_for(parka, table, header, offset, days):
    """The last may be a copy that was made three hours after the commit."""
    make_local(table, header, offset, age=timedelta(days=days, minutes=1))
    parka.variables["TZ"] = "UTC"
    option = "hoodie.table.timeline.timezone"
    assert option in parka.fails("write", table.path, parka.parquet(table.next_rows([0])))
    assert option in parka.fails("read", table.path, "--as-of", "2025-03-04T05:06:07Z")
    assert hours_ahead(table.upsert([0], f"-o{option}=Asia/Tokyo").instant) == 9


@pytest.mark.parametrize("flags", [[], ["--op=delete"]])
def test_a_key_that_changes_partition_needs_the_index_named(parka, table, flags):
    table.disown(index="")
    table.upsert([0, 2])
    moved = parka.parquet([{"id": 0, "ts": 9, "part": "p1"}])
    assert "Set hoodie.index.type" in parka.fails("write", table.path, moved, *flags)
    twice = parka.parquet([{"id": 7, "ts": 9, "part": part} for part in ("p0", "p1")])
    assert "the key '7' would be in both" in parka.fails("write", table.path, twice)
    parka.write(table.path, moved, "-ohoodie.index.type=BLOOM")
    # The table now shows that its keys aren't global.
    assert parka.write(table.path, [{"id": 0, "ts": 9, "part": "p2"}]).counts == {"inserted": 1}


def test_flinks_state_must_be_told_of_new_keys(parka, table):
    (table.path / ".hoodie/.aux/view_storage_conf.properties").touch()
    table.upsert([0])
    table.delete([1])
    new = parka.parquet([{"id": 7, "ts": 9, "part": "p1"}])
    for command in (["write", new], ["cluster", "--sort-by=ts"], ["drop-partition", "p0"]):
        assert "index.bootstrap.enabled" in parka.fails(command[0], table.path, *command[1:])
    table.verify()
    table.upsert([7], "-oindex.bootstrap.enabled=true")


def test_a_record_index_is_not_trusted_after_anothers_insert(parka):
    index = ["-ohoodie.index.type=RECORD_INDEX", "-ohoodie.parquet.small.file.limit=0"]
    parka.write("t", [{"id": 1, "v": 1}], "--key=id", *index)
    instant = parka.write("t", [{"id": 1, "v": 1}], "--op=insert").instant
    (commit,) = (parka.folder / "t/.hoodie").glob(f"{instant}.commit")
    commit.write_bytes(commit.read_bytes().replace(b"parka", b"other"))
    (parka.folder / "t/.hoodie/metadata/record_index/.parka-repeated-keys").unlink()
    parka.write("t", [{"id": 1, "v": 2}])
    assert [row["v"] for row in parka.rows("t")] == [2, 2]
