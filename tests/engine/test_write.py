"""What a write leaves on disk, and how writers get along."""

import datetime as dt
import random
import shutil
import signal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from every_type import utc
from harness import META, data_files, unordered

from tools.toolchain import PARTS


def noisy_rows(first, count):
    rng = random.Random(first)
    return [{"id": n, "noise": rng.randbytes(40).hex()} for n in range(first, first + count)]


def base_sizes(parka):
    return [file["bytes"] for file in parka.report("files", "t") if file["kind"] == "base"]


def test_real_flights(parka):
    flights = str(PARTS["flights"].folder / "flights.csv")
    parka.write("t", flights, "--key=carrier,flight,time_hour", "--partition-by=origin")
    totals = "SELECT count(*), count(arr_delay), sum(arr_delay) FROM hudi_scan('t')"
    assert parka.sql(totals) == [(336_776, 327_346, 2_257_174)]


def test_files_keep_near_their_target_size(parka, table_type):
    target = 400_000
    flags = ["--key=id", f"--type={table_type}", f"-ohoodie.parquet.max.file.size={target}"]
    parka.write("t", noisy_rows(0, 30_000), *flags)
    assert all(0.75 * target < size < 1.2 * target for size in base_sizes(parka))


def test_a_wrong_size_estimate_starts_another_file(parka):
    easy = [{"id": n, "noise": "a" * 80} for n in range(20_000, 60_000)]
    rows = noisy_rows(0, 20_000) + easy
    parka.write("t", rows, "--key=id", "-ohoodie.parquet.max.file.size=300000")
    assert max(base_sizes(parka)) < 2 * 300_000
    assert unordered(parka.rows("t")) == unordered(rows)


def test_inserts_fill_small_files_first_but_bulk_insert_does_not(parka, table_type):
    flags = ["--key=id", f"--type={table_type}", "-ohoodie.parquet.max.file.size=200KB"]
    for number, operation in enumerate(["upsert", "insert", "upsert"]):
        parka.write("t", noisy_rows(100 * number, 100), *flags, f"--op={operation}")
    assert len(base_sizes(parka)) == 1
    parka.write("t", noisy_rows(300, 2000))
    assert len(base_sizes(parka)) == 2
    assert 150_000 < max(base_sizes(parka)) < 230_000
    parka.write("t", noisy_rows(5000, 1), "--op=bulk_insert")
    assert len(base_sizes(parka)) == 3
    assert len(parka.rows("t")) == 2301


def test_merge_on_read_logs_updates_and_deletes(parka):
    parka.write("t", [{"id": n, "v": 0} for n in (1, 2, 3)], "--key=id", "--type=mor")
    parka.write("t", [{"id": 1, "v": 1}, {"id": 2, "v": 1, "_hoodie_is_deleted": True}][::-1])
    (log,) = data_files(parka.folder / "t", ".*.log.*")
    rows, deletes = parka.report("log", log)
    assert (rows["type"], [row["id"] for row in rows["rows"]]) == ("avro", [1])
    assert (deletes["type"], [row["record_key"] for row in deletes["rows"]]) == ("delete", ["2"])
    assert [row["v"] for row in parka.rows("t", "--read-optimized")] == [0, 0, 0]
    assert parka.rows("t") == [{"id": 1, "v": 1}, {"id": 3, "v": 0}]


def test_a_logged_delete_outranks_an_older_row(parka):
    parka.write("t", [{"id": 1, "ts": 1}], "--key=id", "--ordering=ts", "--type=mor")
    parka.write("t", [{"id": 1, "ts": 9, "_hoodie_is_deleted": True}])
    assert parka.write("t", [{"id": 1, "ts": 8}]).counts == {"stale": 1}
    assert parka.write("t", [{"id": 1, "ts": 9}]).counts == {"inserted": 1}
    assert parka.rows("t") == [{"id": 1, "ts": 9}]


def test_the_summary_names_an_option_that_lets_a_stale_row_win(parka, table_type):
    parka.write("t", [{"id": 1, "ts": 5}], "--key=id", "--ordering=ts", f"--type={table_type}")
    stale = parka.write("t", [{"id": 1, "ts": 4}])
    assert stale.counts == {"stale": 1}
    parka.write("t", [{"id": 1, "ts": 4}], "-o", stale.text.split()[-1])
    assert parka.rows("t") == [{"id": 1, "ts": 4}]


def test_a_rewrite_keeps_meta_columns_but_the_file_name(parka):
    rows = noisy_rows(0, 5000)
    parka.write("t", rows, "--key=id", "-ohoodie.parquet.block.size=100KB")
    before = parka.rows("t", "--meta")
    instant = parka.write("t", [{"id": 7, "noise": "new"}]).instant
    after = parka.rows("t", "--meta")
    (file,) = data_files(parka.folder / "t", f"*_{instant}.parquet")
    assert {row.pop(META[4]) for row in after} == {file.name}
    assert [n for n, row in enumerate(after) if row.items() - before[n].items()] == [7]
    footer = pq.read_metadata(file).metadata
    assert (footer[b"hoodie_min_record_key"], footer[b"hoodie_max_record_key"]) == (b"0", b"999")
    assert pq.read_table(file, page_checksum_verification=True).num_rows == 5000


def test_a_timestamp_key_is_the_same_on_every_path(parka, table_type):
    row = {"id": utc(2024, 1, 2, 3, 4, 5, 678000), "ts": 1}
    flags = ["--key=id", "--ordering=ts", f"--type={table_type}", "--op=bulk_insert"]
    parka.write("t", [row], *flags)
    parka.write("t", [row | {"ts": 2}])
    parka.write("t", parka.file("a.csv", "id,ts\n2024-01-02T04:04:05.678+01:00,3\n"))
    parka.sql(
        """CREATE TABLE t USING hudi LOCATION 't';
           INSERT INTO t VALUES (TIMESTAMP '2024-01-02 03:04:05.678', 4)"""
    )
    assert parka.rows("t") == [row | {"ts": 4}]


def test_timestamps_keep_their_unit_when_a_neighbour_changes(parka, table_type):
    parka.sql(
        f"""CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, ts INT, a TIMESTAMP(3), b TIMESTAMP(6))
              WITH ('connector'='hudi', 'path'='t', 'table.type'='{table_type}');
            INSERT INTO t VALUES (1, 1, 1741064767891, '2025-03-04 05:06:07.891234')"""
    )
    line = '{"id": 2, "ts": 1, "a": 1741064767891, "b": "2025-03-04 05:06:07.891234"}\n'
    parka.write("t", parka.file("a.jsonl", line + line.replace('"id": 2', '"id": 3')))
    expected = [{"a": utc(2025, 3, 4, 5, 6, 7, 891000), "b": utc(2025, 3, 4, 5, 6, 7, 891234)}] * 3
    assert parka.rows("t", "--columns=a,b") == expected
    parka.sql("UPDATE t SET ts = 2 WHERE id = 3")
    assert parka.rows("t", "--columns=a,b") == expected


def test_insert_keeps_duplicates_and_an_upsert_reaches_every_copy(parka, table_type):
    parka.write("t", [{"id": 1, "v": 1}] * 2, "--key=id", f"--type={table_type}", "--op=insert")
    parka.write("t", [{"id": 1, "v": 2}], "--op=bulk_insert")
    assert sorted(row["v"] for row in parka.rows("t")) == [1, 1, 2]
    parka.write("t", [{"id": 1, "v": 3}])
    assert [row["v"] for row in parka.rows("t")] == [3, 3, 3]
    parka.write("t", [{"id": 1}], "--op=delete")
    assert parka.rows("t") == []


def test_insert_says_that_it_deletes_nothing(parka):
    parka.write("t", [{"id": 1}], "--key=id")
    summary = parka.write("t", [{"id": 1, "_hoodie_is_deleted": True}], "--op=insert")
    assert "1 marked as deleted and left out" in summary.text
    assert parka.rows("t") == [{"id": 1}]


def test_generated_keys(parka, table_type):
    parka.write("t", [{"v": 1}, {"v": 1}], "--no-key", f"--type={table_type}")
    parka.write("t", [{"v": 2}])
    parka.sql("CREATE TABLE t USING hudi LOCATION 't'; UPDATE t SET v = 5 WHERE v = 1")
    parka.sql("DELETE FROM t WHERE v = 2")
    rows = parka.rows("t", "--meta")
    assert [row["v"] for row in rows] == [5, 5]
    assert len({row["_hoodie_record_key"] for row in rows}) == 2


def test_nested_key_ordering_and_partition_fields(parka, table_type):
    def row(ts):
        return {"head": {"id": 1, "ts": ts, "on": dt.date(2024, 3, 1)}}

    flags = ["--key=HEAD.id", "--ordering=head.ts", "--partition-by=head.on"]
    for ts in (1, 3, 2):
        parka.write("t", [row(ts)], *flags, f"--type={table_type}")
    assert parka.rows("t") == [row(3)]
    assert (parka.folder / "t" / "2024-03-01").is_dir()


def test_rows_past_the_memory_limit_give_the_same_table(parka, table_type):
    """The input spills, its keys are sharded, and the changes merge in several passes."""
    count, small = 400_000, "--memory-limit=64MB"
    ids = pa.array(range(count))
    keys = pc.binary_join_element_wise("k" * 30, ids.cast(pa.string()), "")
    first = pa.table({"id": keys, "ts": pa.repeat(5, count), "v": ids})
    flags = ["--key=id", "--ordering=ts", f"--type={table_type}", small, "--threads=2"]
    parka.write("t", pa.concat_tables([first, first.slice(0, 1000)]), *flags)
    second = pa.table({"id": keys, "ts": pc.bit_wise_and(ids, 7), "v": pc.negate(ids)})
    counts = parka.write("t", second, *flags).counts
    assert counts == {"updated": count * 3 // 8, "stale": count * 5 // 8}
    assert parka.write("t", first.slice(0, 8), *flags).counts == {"updated": 6, "stale": 2}
    result = parka.arrow("t", small, "--threads=2")
    expected = [-n if n % 8 >= 5 and n != 5 else n for n in range(count)]
    assert sorted(result["v"].to_pylist()) == sorted(expected)


def test_racing_writers_all_succeed_and_leave_one_row_for_each_key(parka, table_type):
    sources = [parka.parquet([{"id": n, "ts": ts} for n in range(500)]) for ts in range(6)]
    flags = ["--key=id", "--ordering=ts", f"--type={table_type}"]
    writers = [parka.start("write", "t", source, *flags) for source in sources]
    for writer in writers:
        assert writer.wait(120) == 0, writer.stderr.read()
    assert unordered(parka.rows("t")) == unordered({"id": n, "ts": 5} for n in range(500))
    assert {instant["state"] for instant in parka.report("timeline", "t")} == {"completed"}


def test_racing_updates_lose_none(parka, table_type):
    parka.write("t", [{"id": 1, "n": 0}], "--key=id", f"--type={table_type}")
    parka.sql("CREATE TABLE t USING hudi LOCATION 't'")
    writers = [parka.start("sql", "-c", "UPDATE t SET n = n + 1;" * 4) for _ in range(4)]
    for writer in writers:
        assert writer.wait(120) == 0, writer.stderr.read()
    assert parka.rows("t") == [{"id": 1, "n": 16}]


def test_javas_lock_is_honoured_and_a_dead_parkas_is_not(parka):
    source = parka.parquet([{"id": 1}])
    parka.write("t", source, "--key=id")
    lock = parka.folder / "t" / ".hoodie" / "lock"
    lock.write_text("")
    assert str(lock) in parka.fails("write", "t", source, "-ohoodie.write.lock.wait_time_ms=50")
    assert lock.exists()
    lock.write_text("parka 1234")
    parka.write("t", source)
    assert not lock.exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_write_shows_no_row(parka, how):
    parka.write("t", [{"id": -1, "p": 0}], "--key=id", "--partition-by=p")
    table = parka.folder / "t"
    source = parka.parquet([{"id": n, "p": n} for n in range(20_000)])
    assert parka.interrupt(how, table, source) == (1 if how == signal.SIGINT else -how)
    assert parka.rows("t") == [{"id": -1, "p": 0}]
    markers = {path.name.split(".marker")[0] for path in table.rglob("*.marker.*")}
    leftovers = {path.name for path in data_files(table, "*.parquet")} - markers
    assert len(leftovers) == 1
    assert bool(markers) == (how == signal.SIGKILL)
    assert parka.write("t", [{"id": 5, "p": 5}]).counts == {"inserted": 1}


def test_a_timeline_from_the_future_is_refused(parka):
    source = parka.parquet([{"id": 1}])
    parka.write("t", source, "--key=id")
    (parka.folder / "t/.hoodie/29990101000000000.commit.requested").touch()
    assert "time zone" in parka.fails("write", "t", source)


def test_groups_that_wait_for_clustering_are_left_alone(parka, corpus):
    shutil.copytree(corpus / "tables" / "gen__1.2.0_mor_pending_clustering", parka.folder / "t")
    assert "until the clustering" in parka.fails("write", "t", parka.parquet(parka.arrow("t")))
