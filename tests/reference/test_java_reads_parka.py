"""Java Hudi reads what Parka writes, and then takes its own turn."""

import datetime as dt
import re
import signal
from decimal import Decimal

import every_type
import pyarrow as pa
import pytest
from every_type import utc
from harness import META, ZONE, data_files, unordered
from java_reference import definition

from tools.java_hudi import write_hudi

BLOOM = {"hoodie.index.type": "BLOOM"}


def without_meta(rows):
    return [{name: value for name, value in row.items() if name not in META} for row in rows]


def check_meta_columns(rows, table, written_at):
    files = {path.name for path in data_files(table, "*.parquet")}
    for row in rows:
        time, sequence, key, partition, file = (row[name] for name in META)
        assert (time, key, partition) == (written_at[row["id"]], row["id"], row["part"])
        assert re.fullmatch(rf"{time}_\d+_\d+", sequence)
        assert file in files or any(name.startswith(f"{file}_") for name in files)
    assert len({row["_hoodie_commit_seqno"] for row in rows}) == len(rows)


def test_every_type_through_updates_deletes_and_time(parka, java, table_type):
    table, row = parka.folder / "t", every_type.row
    model, written_at, history = {}, {}, []

    def commit(rows, *flags, changes=None, deletes=()):
        instant = parka.write(table, rows, *flags, schema=every_type.SCHEMA).instant
        for change in rows if changes is None else changes:
            model[change["id"]], written_at[change["id"]] = change, instant
        for key in deletes:
            del model[key]
        history.append((instant, list(model.values()), dict(written_at)))

    flags = ["--key=id", "--ordering=ts", "--partition-by=part", f"--type={table_type}"]
    commit([row(n, 10) for n in range(16)], *flags, "-ohoodie.compact.inline=false")
    commit([row(n, 10) for n in range(16, 20)])
    fresh = [row(n, 11) for n in range(12)] + [row(20, 1)]
    commit([*fresh, row(13, 9)], changes=fresh)
    commit([row(0, 12, deleted=True), row(1, 5, deleted=True)], changes=[], deletes=["k0"])
    commit([row(2, 0), row(15, 0)], "--op=delete", changes=[], deletes=["k2", "k15"])
    assert bool(data_files(table, ".*.log.*")) == (table_type == "mor")

    for instant, expected, times in history:
        is_latest = instant == history[-1][0]
        seen = java.rows(table, {} if is_latest else {"as.of.instant": instant})
        assert unordered(without_meta(seen)) == unordered(expected)
        check_meta_columns(seen, table, times)
        assert unordered(seen) == unordered(parka.rows(table, "--meta", "--as-of", instant))

    # With the bloom index, a wrong filter or key range would make Java insert duplicates.
    theirs = [row(3, 13), row(14, 13), row(17, 13), row(20, 13), row(30, 1)]
    batch = [*theirs, row(4, 2), row(5, 13, deleted=True)]
    java.write(table, batch, definition(table_type, partition="part") | BLOOM, every_type.SCHEMA)
    model.update({change["id"]: change for change in theirs})
    del model["k5"]
    assert unordered(parka.rows(table)) == unordered(model.values())

    commit([row(3, 14), row(30, 14), row(31, 14)])
    seen = java.rows(table)
    assert unordered(without_meta(seen)) == unordered(model.values())
    assert unordered(seen) == unordered(parka.rows(table, "--meta"))


def test_keys_of_every_type_are_spelled_as_java_spells_them(parka, java):
    table = parka.folder / "t"
    keys = {
        "s": pa.array(["é😀,:", "", None, "\uffff"]),
        "n": pa.array([-1, 2**40, None, 0]),
        "b": pa.array([True, False, None, True]),
        "f": pa.array([1e10, 0.001, 1e-4, 0.1], pa.float32()),
        "d": pa.array([1e7, 9999999.5, -0.0, 1.25e-5]),
        "m": pa.array(map(Decimal, ["0.0000001", "0", "-12.5", "1"]), pa.decimal128(12, 8)),
        "day": pa.array([dt.date(2024, 3, 1), dt.date(1969, 1, 2), None, dt.date(2000, 1, 1)]),
        "at": pa.array([utc(2024, 1, 2, 3, 4, 5, 678901), utc(1960, 1, 1), None, utc(2000, 1, 1)]),
    }
    places = {"on": pa.array([dt.date(2024, 3, 1)] * 4), "p": pa.array(["a/b%", "", None, "é x"])}
    first = pa.table(keys | places | {"ts": [1] * 4})
    paths = {
        "hoodie.datasource.write.partitionpath.urlencode": "true",
        "hoodie.datasource.write.hive_style_partitioning": "true",
    }
    flags = [f"--key={','.join(keys)}", "--ordering=ts", "--partition-by=on,p", "--op=bulk_insert"]
    parka.write(table, first, *flags, *(f"-o{key}={value}" for key, value in paths.items()))
    before = parka.rows(table, "--columns=_hoodie_record_key,_hoodie_partition_path")

    second = [row | {"ts": 2} for row in first.to_pylist()]
    options = definition("cow", ",".join(keys), partition="on,p") | paths | BLOOM
    java.write(table, second, options, first.schema)
    after = parka.rows(table, "--columns=_hoodie_record_key,_hoodie_partition_path", "--where=ts=2")
    assert unordered(after) == unordered(before)
    assert unordered(parka.rows(table)) == unordered(second)


ORDERINGS = {
    "int": (pa.int32(), [-3, -2, 5]),
    "double": (pa.float64(), [-1.5, 0.25, 1e300]),
    "float": (pa.float32(), [-1.5, 0.25, 8.0]),
    "string": (pa.string(), ["a", "ab", "é"]),
    "date": (pa.date32(), [dt.date(1960, 1, 1), dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
    "micros": (pa.timestamp("us", "UTC"), [utc(2020, 1, 1, 0, 0, 0, n) for n in (1, 2, 3)]),
    "wall": (pa.timestamp("us"), [dt.datetime(2020, 1, n) for n in (1, 2, 3)]),
    "decimal": (pa.decimal128(10, 2), [Decimal("-1.25"), Decimal("0.01"), Decimal("7.00")]),
    "long decimal": (pa.decimal128(20, 0), [Decimal(10**19 + n) for n in (1, 2, 3)]),
    "fine decimal": (pa.decimal128(25, 20), [Decimal(f"1.{n:020}") for n in (1, 2, 3)]),
}


@pytest.mark.parametrize("fields", ["ts", pytest.param("epoch,ts", marks=pytest.mark.long)])
@pytest.mark.parametrize("kind", ORDERINGS)
def test_delete_blocks_order_as_java_expects(parka, java, kind, fields):
    table = parka.folder / "t"
    arrow_type, (low, middle, high) = ORDERINGS[kind]
    schema = pa.schema(
        {"id": pa.int32(), "epoch": pa.int64(), "ts": arrow_type, "_hoodie_is_deleted": pa.bool_()}
    )

    def write(*rows, flags=()):
        named = [dict(zip(schema.names, (key, 1, ts, gone), strict=True)) for key, ts, gone in rows]
        parka.write(table, named, *flags, schema=schema)

    flags = ["--key=id", f"--ordering={fields}", "--type=mor"]
    write(*((key, middle, False) for key in range(5)), flags=flags)
    write((0, low, True), (1, middle, True), (2, high, True), (3, middle, True))
    write((3, high, False), (4, high, False))
    seen = java.rows(table)
    assert sorted((row["id"], row["ts"]) for row in seen) == [(0, middle), (3, high), (4, high)]
    assert unordered(seen) == unordered(parka.rows(table, "--meta"))

    # Compaction reads the blocks by other code than a query does.
    compact = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
    last = {"id": 0, "epoch": 1, "ts": high, "_hoodie_is_deleted": False}
    java.write(table, [last], definition("mor", ordering=fields) | compact, schema)
    assert sorted(row["id"] for row in parka.rows(table, "--read-optimized")) == [0, 3, 4]


def test_changes_that_a_log_would_get_wrong(parka, java):
    """Java merges logs first and the base file last, and changes only a key's first copy."""
    table = parka.folder / "t"
    flags = ["--key=id", "--ordering=ts", "--type=mor", "--op=insert"]
    parka.write(table, [{"id": key, "ts": 10} for key in (1, 2, 3, 3, 4, 4)], *flags)
    steps = [
        ([{"id": 3}], ["--op=delete"], [(1, 10), (2, 10), (4, 10), (4, 10)]),
        ([{"id": 4, "ts": 11}], [], [(1, 10), (2, 10), (4, 11), (4, 11)]),
        ([{"id": 1}, {"id": 4}], ["--op=delete"], [(2, 10)]),
        ([{"id": 2}], ["--op=delete"], []),
        ([{"id": 2, "ts": 5}], [], [(2, 5)]),
        ([{"id": 2, "ts": 4}], ["-ohoodie.record.merge.mode=COMMIT_TIME_ORDERING"], [(2, 4)]),
    ]
    for rows, more_flags, expected in steps:
        parka.write(table, rows, *more_flags)
        assert sorted((row["id"], row["ts"]) for row in java.rows(table)) == expected


def test_spark_sql_takes_over_a_table_made_in_parka_sql(parka, java, table_type):
    table = parka.folder / "stock"
    parka.sql(
        f"""CREATE TABLE stock (id BIGINT, item STRING, cost DECIMAL(9,2), shop STRING) USING hudi
              PARTITIONED BY (shop) LOCATION 'stock'
              TBLPROPERTIES (type='{table_type}', primaryKey='id');
            INSERT INTO stock VALUES (1, 'bolt', 1.5, 'a'), (2, 'nut', 2, 'a'), (3, 'cog', 3, 'b');
            UPDATE stock SET cost = cost * 2 WHERE id = 1"""
    )
    name = f"stock_{table_type}"
    for statement in (
        "SET hoodie.embed.timeline.server=false",
        "SET hoodie.metadata.enable=false",
        f"CREATE TABLE {name} USING hudi LOCATION '{table}'",
        f"UPDATE {name} SET item = 'hex bolt' WHERE id = 1",
        f"DELETE FROM {name} WHERE id = 2",
        "RESET hoodie.metadata.enable",
    ):
        java.spark.sql(statement).collect()
    assert parka.sql("SELECT id, item, cost, shop FROM stock ORDER BY id") == [
        (1, "hex bolt", 3, "a"),
        (3, "cog", 3, "b"),
    ]
    version = 8 if table_type == "mor" and ZONE != "UTC" else 6
    assert parka.report("info", table)["version"] == version


def test_java_compacts_our_logs_and_builds_its_metadata_table(parka, java):
    table = parka.folder / "t"
    flags = ["--key=id", "--ordering=ts", "--partition-by=part", "--type=mor"]
    row = every_type.row
    parka.write(table, [row(n, 1) for n in range(8)], *flags, schema=every_type.SCHEMA)
    parka.write(table, [row(0, 2), row(1, 2), row(2, 2, deleted=True)], schema=every_type.SCHEMA)
    options = definition("mor", partition="part") | {
        "hoodie.metadata.enable": "true",
        "hoodie.compact.inline": "true",
        "hoodie.compact.inline.max.delta.commits": "1",
    }
    java.write(table, [row(3, 2)], options, every_type.SCHEMA)
    expected = [row(n, 2 if n < 4 else 1) for n in range(8) if n != 2]
    assert unordered(parka.rows(table, "--read-optimized")) == unordered(expected)
    source = parka.parquet([row(0, 3)], every_type.SCHEMA)
    assert parka.write(table, source).counts == {"updated": 1}
    parka.run("check", table)


def test_parka_writes_to_a_table_that_java_made(parka, java, table_type):
    table, row = parka.folder / "t", every_type.row
    options = definition(table_type, partition="part")
    java.write(table, [row(n, 5) for n in range(10)], options, every_type.SCHEMA)
    batch = [row(n, 6) for n in range(5)] + [row(5, 4), row(6, 6, deleted=True), row(11, 1)]
    summary = parka.write(table, batch, schema=every_type.SCHEMA)
    assert summary.counts == {"inserted": 1, "updated": 5, "deleted": 1, "stale": 1}
    expected = [row(n, 6 if n < 5 else 5) for n in range(10) if n != 6] + [row(11, 1)]
    assert unordered(without_meta(java.rows(table))) == unordered(expected)


def test_lists_survive_javas_older_layout(parka, java, table_type):
    def row(key, ts):
        return {"id": key, "ts": ts, "a": [key, ts], "b": [{"c": [str(ts)]}], "d": [[], [ts]]}

    table = parka.folder / "t"
    parka.write(
        table, [row(n, 1) for n in range(3)], "--key=id", "--ordering=ts", f"--type={table_type}"
    )
    java.write(table, [row(0, 2), row(3, 2)], definition(table_type), old_lists=True)
    parka.write(table, [row(1, 3)])
    expected = [row(0, 2), row(1, 3), row(2, 1), row(3, 2)]
    assert unordered(parka.rows(table)) == unordered(expected)
    assert unordered(without_meta(java.rows(table))) == unordered(expected)


def test_a_flink_table_with_milliseconds(parka, java, table_type):
    parka.sql(
        f"""CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, at TIMESTAMP(3), gone BOOLEAN)
              WITH ('connector'='hudi', 'path'='t', 'table.type'='{table_type}',
                    'ordering.fields'='at');
            INSERT INTO t VALUES (1, 1741064767000, false), (2, 1741064767000, false);
            INSERT INTO t VALUES (1, 1741064767891, false), (2, 1741064766000, true)"""
    )
    assert sorted((row["at"], row["gone"]) for row in java.rows(parka.folder / "t")) == [
        (utc(2025, 3, 4, 5, 6, 7), False),
        (utc(2025, 3, 4, 5, 6, 7, 891000), False),
    ]


def ids_and_times(rows):
    return sorted((row["id"], row["ts"]) for row in rows)


def test_a_write_beside_javas_pending_compaction(parka, java):
    table = parka.folder / "t"
    parka.write(
        table, [{"id": n, "ts": 1} for n in range(3)], "--key=id", "--ordering=ts", "--type=mor"
    )
    options = definition("mor") | {"hoodie.compact.inline.max.delta.commits": "1"}
    schedule = {"hoodie.compact.schedule.inline": "true", "hoodie.compact.inline": "false"}
    java.write(table, [{"id": 0, "ts": 2}], options | schedule)
    assert parka.report("timeline", table)[-1]["action"] == "compaction"
    parka.write(table, [{"id": 0, "ts": 1}, {"id": 1, "ts": 3}, {"id": 3, "ts": 3}])
    java.write(table, [{"id": 2, "ts": 4}], options | {"hoodie.compact.inline": "true"})
    assert {instant["state"] for instant in parka.report("timeline", table)} == {"completed"}
    assert ids_and_times(java.rows(table)) == [(0, 2), (1, 3), (2, 4), (3, 3)]
    assert ids_and_times(parka.rows(table)) == [(0, 2), (1, 3), (2, 4), (3, 3)]


def test_a_write_to_groups_that_are_only_logs_under_a_delete_marker(parka, java):
    table = parka.folder / "t"
    options = definition("mor") | {
        "hoodie.index.type": "INMEMORY",
        "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model.AWSDmsAvroPayload",
    }
    java.write(table, [{"id": n, "ts": 5, "Op": "I"} for n in range(3)], options)
    assert {file["kind"] for file in parka.report("files", table)} == {"log"}
    summary = parka.write(table, [{"id": 0, "ts": 1, "Op": "U"}, {"id": 1, "ts": 1, "Op": "D"}])
    assert summary.counts == {"updated": 1, "deleted": 1}
    assert ids_and_times(java.rows(table)) == [(0, 1), (2, 5)]


def test_java_rolls_back_a_killed_write(parka, java):
    table = parka.folder / "t"
    parka.write(
        table, [{"id": -1, "ts": 1, "p": 0}], "--key=id", "--ordering=ts", "--partition-by=p"
    )
    source = parka.parquet([{"id": n, "ts": 1, "p": n} for n in range(20_000)])
    parka.interrupt(signal.SIGKILL, table, source)
    java.write(table, [{"id": -1, "ts": 2, "p": 0}], definition("cow", partition="p"))
    assert {instant["state"] for instant in parka.report("timeline", table)} == {"completed"}
    assert len(data_files(table, "*.parquet")) == 2
    assert ids_and_times(parka.rows(table)) == [(-1, 2)]


def test_required_fields_under_a_null_struct(parka, java, table_type):
    table = parka.folder / "t"
    frame = java.spark.sql(
        """SELECT id, 1L AS ts, if(id = 0, NULL, named_struct('n', id, 'a', array(id))) AS s
           FROM range(3)"""
    )
    java.forget_last_instant()
    write_hudi(frame, table, definition(table_type) | {"hoodie.metadata.enable": "false"})
    rows = [{"id": 1, "ts": 2, "s": None}, {"id": 2, "ts": 2, "s": {"n": 5, "a": [6]}}]
    assert "NOT NULL" in parka.fails(
        "write", table, parka.parquet([rows[1] | {"s": {"n": None, "a": []}}])
    )
    parka.write(table, rows)
    parka.write(table, [{"id": 3, "ts": 2, "s": None}])
    expected = [{"id": 0, "ts": 1, "s": None}, *rows, {"id": 3, "ts": 2, "s": None}]
    assert unordered(without_meta(java.rows(table))) == unordered(expected)
    assert unordered(parka.rows(table)) == unordered(expected)


def test_a_large_file_with_copied_columns(parka, java):
    table, count = parka.folder / "t", 60_000
    rows = [{"id": f"key-{n * 7919 % count}", "ts": 1, "v": n, "w": f"w{n}"} for n in range(count)]
    parka.write(table, rows, "--key=id", "--ordering=ts", "-ohoodie.parquet.block.size=500KB")
    changed = [row | {"ts": 2, "v": -1} for row in rows[1000:20000:97]]
    parka.write(table, changed)
    theirs = [row | {"ts": 3} for row in rows[::1001]]
    model = {row["id"]: row for row in rows + changed}
    assert unordered(without_meta(java.rows(table))) == unordered(model.values())
    # Parquet's own statistics must have survived the copy.
    frame = java.spark.read.format("hudi").load(str(table))
    assert frame.where("w = 'w1500' OR v = -1").count() == len(changed) + 1
    java.write(table, theirs, definition("cow") | BLOOM)
    model.update({row["id"]: row for row in theirs})
    assert unordered(parka.rows(table)) == unordered(model.values())


@pytest.mark.parametrize("version", [pytest.param(6, marks=pytest.mark.long), 9])
def test_parquet_log_blocks(parka, java, version):
    table, row = parka.folder / "t", every_type.row
    flags = ["--key=id", "--ordering=ts", "--type=mor", f"-ohoodie.write.table.version={version}"]
    flags.append("-ohoodie.logfile.data.block.format=parquet")
    parka.write(table, [row(n, 1) for n in range(9)], *flags, schema=every_type.SCHEMA)
    parka.write(table, [row(n, 2) for n in (7, 0, 4, 2)], schema=every_type.SCHEMA)
    (log,) = data_files(table, ".*.log.*")
    assert log.read_bytes().count(b"PAR1") == 2
    parka.write(
        "plain",
        [row(n, 1 + (n in (7, 0, 4, 2))) for n in range(9)],
        "--key=id",
        schema=every_type.SCHEMA,
    )
    assert unordered(parka.rows(table)) == unordered(parka.rows("plain"))
    assert unordered(without_meta(java.rows(table))) == unordered(
        without_meta(java.rows(parka.folder / "plain"))
    )
