"""Parka encodes and decodes flat columns itself, as Arrow's C++ and Java's Parquet do."""

import math
import random
import re
import struct
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from harness import META, bytes_read, data_files, peak_megabytes, unordered
from java_reference import definition

BLOOM_FILTER = b"org.apache.hudi.bloomfilter"
ODD_FLOATS = [math.nan, -0.0, 0.0, math.inf, -math.inf]


def random_decimal(draw, precision):
    most = 10**precision - 1
    return Decimal(f"{draw.choice([most, -most, -1, *[draw.randint(-most, most)] * 20])}e-2")


KINDS = {
    pa.int32(): lambda draw: draw.getrandbits(32) - 2**31,
    pa.int64(): lambda draw: draw.getrandbits(64) - 2**63,
    pa.float32(): lambda draw: draw.choice([*ODD_FLOATS, *[draw.random() - 0.5] * 20]),
    pa.float64(): lambda draw: draw.choice([*ODD_FLOATS, *[draw.random() - 0.5] * 20]),
    pa.date32(): lambda draw: draw.randrange(-100_000, 100_000),
    pa.timestamp("us", "UTC"): lambda draw: draw.randrange(-(10**15), 10**16),
    pa.string(): lambda draw: draw.choice("aé😀") * draw.choice([0, 1, 47]) + str(draw.random()),
    pa.binary(): lambda draw: draw.randbytes(draw.choice([0, 3, 48, 49, 130])),
    **{pa.decimal128(p, 2): partial(random_decimal, precision=p) for p in (2, 9, 15, 19, 38)},
}
LAYOUTS = [
    {},
    {"use_dictionary": False, "compression": "none", "data_page_size": 700},
    {"data_page_version": "2.0", "compression": "zstd", "write_page_checksum": True},
    {"data_page_version": "2.0", "use_dictionary": False, "row_group_size": 999},
    {"dictionary_pagesize_limit": 2000, "data_page_size": 3000, "version": "1.0"},
    {"store_decimal_as_integer": True, "dictionary_pagesize_limit": 2000},
    {"use_dictionary": False, "column_encoding": {"id": "DELTA_BINARY_PACKED"}},
]


def random_column(draw, kind, rows):
    values = [KINDS[kind](draw) for _ in range(min(rows, draw.choice([1, 2, 300, 30_000])))]
    null_share, longest_run = draw.choice([0, 0, 0.01, 0.6]), draw.choice([1, 1, 40, 5000])
    column = []
    while len(column) < rows:
        value = None if draw.random() < null_share else draw.choice(values)
        column += [value] * draw.randint(1, longest_run)
    return pa.array(column[:rows], kind)


def random_rows(draw, ids):
    columns = {f"c{n}": random_column(draw, kind, len(ids)) for n, kind in enumerate(KINDS)}
    return pa.table({"id": pa.array(ids, pa.int64())} | columns)


def as_bits(table):
    """By id, in a form where NaN equals itself and the zeros differ."""
    table = table.drop_columns([name for name in META if name in table.column_names]).sort_by("id")
    bits = {pa.float32(): pa.int32(), pa.float64(): pa.int64()}
    columns = [column.combine_chunks() for column in table.columns]
    return [column.view(bits.get(column.type, column.type)) for column in columns]


def newest_file(parka):
    return max(data_files(parka.folder / "t", "*.parquet"), key=lambda path: path.name[-25:])


def check_statistics(file):
    for group in range(file.num_row_groups):
        for number, column in enumerate(file.read_row_group(group).columns):
            statistics = file.metadata.row_group(group).column(number).statistics
            assert statistics.null_count == column.null_count
            if pa.types.is_floating(column.type) and pc.any(pc.is_nan(column)).as_py():
                assert not statistics.has_min_max
                continue
            extremes = pc.min_max(column).as_py()
            assert (statistics.min, statistics.max) == (extremes["min"], extremes["max"])


@pytest.mark.parametrize("seed", range(12))
def test_random_columns_survive_a_load_and_a_patch(parka, seed):
    draw = random.Random(seed)
    count = [1, 9, 3000, 70_000][seed % 4]
    rows = random_rows(draw, range(count))
    pq.write_table(rows, parka.folder / "in.parquet", **LAYOUTS[seed % len(LAYOUTS)])
    codec = ["snappy", "snappy", "snappy", "snappy", "zstd", "gzip", "none"][seed % 7]
    kind = ["cow", "mor"][seed // 4 % 2]
    flags = ["--key=id", f"--type={kind}", f"-ohoodie.parquet.compression.codec={codec}"]
    parka.write("t", "in.parquet", *flags)

    # One column changes in the last of the matched rows only.
    ids = sorted(draw.sample(range(count), count // 50 + 1))
    changes, fresh = rows.take(ids), random_rows(draw, ids)
    for name in draw.sample(fresh.column_names[1:], 3):
        changes = changes.set_column(changes.column_names.index(name), name, fresh[name])
    name = draw.choice(fresh.column_names[1:])
    late = pa.chunked_array([*changes[name][:-1].chunks, *fresh[name][-1:].chunks])
    changes = changes.set_column(changes.column_names.index(name), name, late)
    parka.write("t", changes)
    kept = rows.filter(pc.invert(pc.is_in(rows["id"], changes["id"])))
    expected = as_bits(pa.concat_tables([kept, changes]))
    assert as_bits(parka.arrow("t")) == expected

    if kind == "mor":
        parka.run("compact", "t")
    file = pq.ParquetFile(newest_file(parka), page_checksum_verification=True)
    assert as_bits(file.read()) == expected
    assert as_bits(parka.arrow("t")) == expected
    check_statistics(file)


def test_no_damaged_byte_of_a_column_changes_a_value(parka):
    draw = random.Random(0)
    parka.write("t", random_rows(draw, range(500)), "--key=id")
    expected, path = as_bits(parka.arrow("t")), newest_file(parka)
    whole, group = path.read_bytes(), pq.read_metadata(path).row_group(0)
    for number in range(len(META), group.num_columns):
        chunk = group.column(number)
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        for offset in (draw.randrange(16), draw.randrange(chunk.total_compressed_size)):
            damaged = bytearray(whole)
            damaged[start + offset] ^= 1 << draw.randrange(8)
            path.write_bytes(damaged)
            output = parka.folder / f"{number}-{offset}.parquet"
            process = parka.start("read", "t", "--output", output)
            errors = process.communicate(timeout=60)[1]
            if process.returncode == 0:
                assert as_bits(pq.read_table(output)) == expected
            else:
                assert process.returncode == 1 and path.name in errors


def random_keys(count):
    draw = random.Random(1)
    return [f"{draw.getrandbits(128):032x}" for _ in range(count)]


def test_a_query_does_not_read_the_bloom_filter(parka):
    # A column's statistics come before the filter in the footer, and may spell its name.
    decoy = struct.pack("BB", 0x18, len(BLOOM_FILTER)) + BLOOM_FILTER + b"\x18\xff\xff\x07"
    keys = random_keys(60_000)
    parka.write(
        "t", pa.table({"id": keys, "n": [7] * len(keys), "d": [decoy] * len(keys)}), "--key=id"
    )
    filter_bytes = len(pq.read_metadata(newest_file(parka)).metadata[BLOOM_FILTER])
    result = parka.run("read", "t", "--columns=n", "--format=csv", "--stats")
    assert result.stdout.count("7\n") == len(keys)
    assert bytes_read(result.stderr) < filter_bytes / 2
    again = parka.write("t", [{"id": keys[5], "n": 1, "d": b""}, {"id": "new", "n": 2, "d": b""}])
    assert again.counts == {"updated": 1, "inserted": 1}


def test_java_reads_and_indexes_patched_files(parka, java, table_type):
    table, keys = parka.folder / "t", random_keys(20_000)
    model = {key: {"id": key, "ts": 5, "fare": n / 7, "note": None} for n, key in enumerate(keys)}
    flags = ["--key=id", "--ordering=ts", f"--type={table_type}", "-ohoodie.compact.inline=false"]
    schema = pa.schema(
        {"id": pa.string(), "ts": pa.int64(), "fare": pa.float64(), "note": pa.string()}
    )

    def changed(chosen, ts):
        model.update({key: model[key] | {"ts": ts, "note": f"at {ts}"} for key in chosen})
        return [model[key] for key in chosen]

    def check(options=None):
        seen = [{name: row[name] for name in schema.names} for row in java.rows(table, options)]
        assert unordered(seen) == unordered(model.values())

    parka.write(table, list(model.values()), *flags, schema=schema)
    parka.write(table, changed(keys[::-97], 6), schema=schema)
    parka.write(table, [model.pop(key) for key in keys[3::1000]], "--op=delete", schema=schema)
    parka.write(table, changed(keys[10::1000], 7), schema=schema)
    check({"hoodie.merge.use.record.positions": "true"})
    if table_type == "mor":
        check({"hoodie.merge.use.record.positions": "false"})
        parka.run("compact", table)
    # The filter and the key range were taken over from the first file, and must still find keys.
    options = definition(table_type) | {"hoodie.index.type": "BLOOM"}
    java.write(table, changed([min(model), max(model), keys[1]], 8), options, schema)
    check()
    assert unordered(parka.rows(table)) == unordered(model.values())


def test_logs_with_positions_are_merged_without_reading_keys(parka):
    keys = random_keys(20_000)
    cost = {}
    for positions in ("true", "false"):
        flags = ["--key=id", "--type=mor", f"-ohoodie.write.record.positions={positions}"]
        parka.write(positions, pa.table({"id": keys, "n": [1] * len(keys)}), *flags)
        parka.write(positions, [{"id": key, "n": 2} for key in keys[::-1000]], flags[-1])
        result = parka.run("read", positions, "--columns=n", "--format=csv", "--stats")
        assert (result.stdout.count("1\n"), result.stdout.count("2\n")) == (19_980, 20)
        cost[positions] = bytes_read(result.stderr)
    assert cost["false"] - cost["true"] > 30 * len(keys)


def footer_of(parka):
    return pq.read_metadata(newest_file(parka)).metadata


def test_a_rewrite_mends_a_damaged_filter_and_forgets_deleted_keys(parka):
    keys = sorted(random_keys(2000))
    parka.write("t", pa.table({"id": keys, "n": [1] * len(keys)}), "--key=id")
    path, whole = newest_file(parka), footer_of(parka)[BLOOM_FILTER]
    path.write_bytes(path.read_bytes().replace(whole, whole[:100] + b"AAAAAAAA" + whole[108:]))
    assert "bloom filter" in parka.run("check", "t", status=1).stdout
    parka.write("t", [{"id": key, "n": 2} for key in keys[::10]])
    assert footer_of(parka)[BLOOM_FILTER] == whole
    parka.write("t", [{"id": keys[0]}], "--op=delete")
    assert footer_of(parka)[b"hoodie_min_record_key"] == keys[1].encode()


@pytest.mark.parametrize("stored", [[3, 2, 1], [1]])
def test_a_compaction_refuses_positions_that_are_not_those_of_the_keys(parka, stored):
    parka.write("t", pa.table({"id": [1, 2, 3], "n": [1, 1, 1]}), "--key=id", "--type=mor")
    parka.write("t", [{"id": 3, "n": 2}])
    path = newest_file(parka)
    rows = pq.read_table(path)
    # With Arrow's schema in its footer, the file is no shorter than the one that was committed.
    pq.write_table(rows.take([key - 1 for key in stored]), path)
    assert "positions at which the base file has other keys" in parka.fails("compact", "t")


def file_of_two_names(parka):
    parka.write("t", [{"id": 1, "name": "ann"}, {"id": 2, "name": "zoe"}], "--key=id")
    return newest_file(parka)


def test_arrow_trusts_the_statistics_under_our_writers_name(parka):
    footer = pq.read_metadata(file_of_two_names(parka))
    form = r"parka version \d+\.\d+\.\d+ \(build parquet-cpp-arrow-[^()]+\)"
    assert re.fullmatch(form, footer.created_by)
    statistics = footer.row_group(0).column(footer.schema.names.index("name")).statistics
    assert (statistics.min, statistics.max) == ("ann", "zoe")


def test_java_trusts_the_statistics_under_our_writers_name(parka, java):
    created_by = pq.read_metadata(file_of_two_names(parka)).created_by
    parquet = java.spark._jvm.org.apache.parquet
    version = parquet.VersionParser.parse(created_by)
    assert "application=parka," in version.toString()
    assert version.hasSemanticVersion()
    binary = parquet.schema.PrimitiveType.PrimitiveTypeName.BINARY
    assert not parquet.CorruptStatistics.shouldIgnoreStatistics(created_by, binary)
    assert parquet.CorruptStatistics.shouldIgnoreStatistics("parka", binary)


def test_pages_that_old_arrow_compressed_and_marked_as_plain(parka):
    path, rows = parka.folder / "in.parquet", pa.table({"id": range(5000)})
    pq.write_table(
        rows, path, data_page_version="2.0", use_dictionary=False, write_statistics=False
    )
    writer = pq.read_metadata(path).created_by.encode()
    old = path.read_bytes().replace(writer, b"parquet-cpp version 1.5.1".ljust(len(writer)))
    flag = old.index(b"\x15\x00\x11", 4, 64) + 2  # After the repetition levels' size.
    path.write_bytes(old[:flag] + b"\x12" + old[flag + 1 :])
    parka.write("t", path.name, "--key=id")
    assert as_bits(parka.arrow("t")) == as_bits(rows)


def test_logs_with_and_without_positions_around_a_planned_compaction(parka, java):
    table, model = parka.folder / "t", {key: 0 for key in range(300)}
    parka.write(table, [{"id": key, "n": 0} for key in model], "--key=id", "--type=mor")

    def change(step, *flags):
        gone = sorted(model)[step::50]
        parka.write(table, [{"id": key} for key in gone], "--op=delete", *flags)
        for key in gone:
            del model[key]
        changed = dict.fromkeys(sorted(model)[::-step], step)
        model.update(changed)
        parka.write(table, [{"id": key, "n": step} for key in changed], *flags)

    def check():
        by_position = {"hoodie.merge.use.record.positions": "true"}
        for rows in (parka.rows(table), java.rows(table, by_position)):
            assert sorted((row["id"], row["n"]) for row in rows) == sorted(model.items())

    change(3)
    change(5, "-ohoodie.write.record.positions=false")
    parka.run("compact", table, "--schedule")
    change(7)
    check()
    parka.run("compact", table)
    change(11)
    check()


@pytest.mark.parametrize("operation", ["upsert", "delete"])
def test_positions_without_checksums_are_compared_with_the_keys(parka, operation):
    parka.write("t", pa.table({"id": [1, 2, 3], "n": [1, 1, 1]}), "--key=id", "--type=mor")
    parka.write("t", [{"id": 3, "n": 2}], f"--op={operation}")
    (log,) = data_files(parka.folder / "t", ".*.log.*")
    log.write_bytes(log.read_bytes().replace(b"parka.crc32:", b"x" * 12))
    path = newest_file(parka)
    pq.write_table(pq.read_table(path).take([2, 1, 0]), path)
    expected = [{"id": 1, "n": 1}, {"id": 2, "n": 1}] + [{"id": 3, "n": 2}] * (
        operation == "upsert"
    )
    assert unordered(parka.rows("t")) == unordered(expected)
    parka.run("compact", "t")
    assert unordered(parka.rows("t")) == unordered(expected)


def test_a_damaged_block_is_not_taken_for_a_torn_one(parka):
    """In version 6 a log may hold torn blocks of failed writes, which are passed over."""
    flags = ["--key=id", "--type=mor", "-ohoodie.write.table.version=6"]
    parka.write("t", [{"id": n, "_hoodie_is_deleted": False} for n in (1, 2)], *flags)
    changes = [{"id": n, "_hoodie_is_deleted": n == 2} for n in (1, 2)]
    instant = parka.write("t", changes).instant.encode()
    (log,) = data_files(parka.folder / "t", ".*.log.*")
    before, _, after = log.read_bytes().rpartition(instant)
    log.write_bytes(before + b"3" + instant[1:] + after)
    assert log.name in parka.fails("read", "t")


@pytest.mark.parametrize("letter", ["z", "\x7f", "é", "\uffff", "😀"])
def test_long_text_has_bounds_in_the_footer(parka, letter):
    texts = ["a" + letter * 5000, "b" + letter * 5000]
    parka.write("t", pa.table({"id": [1, 2], "text": texts}), "--key=id")
    statistics = pq.read_metadata(newest_file(parka)).row_group(0).column(6).statistics
    assert statistics.has_min_max and statistics.min <= texts[0] and texts[1] <= statistics.max


@pytest.mark.long
def test_files_are_read_whose_text_is_too_long_for_javas_statistics(parka, java):
    texts = [("x", "hello"), ("x", "z" * 5000), ("y", "hello")]
    rows = [{"id": n, "ts": 1, "p": p, "text": text} for n, (p, text) in enumerate(texts)]
    options = {
        "hoodie.metadata.enable": "true",
        "hoodie.metadata.index.column.stats.enable": "true",
    }
    java.write(parka.folder / "t", rows, definition("cow", partition="p") | options)
    assert sorted(row["id"] for row in parka.rows("t", "--where=text = 'hello'")) == [0, 2]
    assert len(parka.rows("t", "--where=text IS NOT NULL")) == 3


@pytest.mark.parametrize("shape", ["one page", "repeated", "after short ones"])
def test_long_values_stay_near_the_memory_limit(parka, shape):
    if shape == "repeated":
        texts = pa.DictionaryArray.from_arrays([0] * 400, ["x" * (1 << 20)])
    else:
        short = [""] * (0 if shape == "one page" else 200_000)
        texts = pa.array(short + [str(n).ljust(3 << 20, "x") for n in range(40)], pa.large_string())
    layout = {"write_batch_size": 1, "use_dictionary": False} if shape == "after short ones" else {}
    rows = pa.table({"id": range(len(texts)), "text": texts})
    pq.write_table(rows, parka.folder / "in.parquet", store_schema=shape != "repeated", **layout)
    limit = ["--memory-limit=256MB", "--threads=2"]
    assert peak_megabytes(parka, "write", "t", "in.parquet", "--key=id", *limit) < 384
    assert peak_megabytes(parka, "read", "t", "--output=out.parquet", *limit) < 384
    copy = "CREATE TABLE u USING hudi AS SELECT * FROM 'in.parquet'"
    assert peak_megabytes(parka, "sql", "-c", copy, *limit) < 384
    if shape == "one page":
        copy = "CREATE TABLE v USING hudi AS SELECT * FROM u"
        assert peak_megabytes(parka, "sql", "-c", copy, *limit) < 384
    assert pq.read_metadata(parka.folder / "out.parquet").num_rows == len(texts)


def test_a_page_that_cannot_fit_in_memory_is_refused(parka):
    rows = pa.table({"id": range(40), "text": [str(n).ljust(1 << 20, "x") for n in range(40)]})
    arguments = ["write", "t", parka.parquet(rows), "--key=id", "--memory-limit=64MB"]
    assert "Raise --memory-limit" in parka.fails(*arguments)
