"""Other engines skip pages of Parka's files by Parquet's page index, and miss no row."""

import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import data_files

ROWS = 70_000


def row(number, version=0):
    return {
        "id": number,
        "name": f"name-{number:06}",
        "amount": None if 16_000 <= number < 34_000 else number / 4 + version * 1e6,
        "odd": math.nan if number == 40_000 else float(number),
        "kind": f"kind-{number % 3}",
        "price": Decimal(number).scaleb(-2),
        "tags": [number] * (number % 3),
        "point": {"x": math.nan if number == 50_000 else float(number), "y": float(number)},
    }


def newest_file(parka):
    return max(data_files(parka.folder / "t", "*.parquet"), key=lambda path: path.name[-25:])


def chunks(parka):
    group = pq.read_metadata(newest_file(parka)).row_group(0)
    return {chunk.path_in_schema: chunk for chunk in map(group.column, range(group.num_columns))}


@pytest.fixture
def rows(parka):
    """Of a table whose file has copied chunks, and one that was encoded again."""
    rows = [row(number) for number in range(ROWS)]
    parka.write("t", rows, "--key=id")
    rows[60_000] = row(60_000, version=1)
    parka.write("t", pa.Table.from_pylist(rows).slice(60_000, 1))
    return rows


def test_plain_columns_have_bounds_unless_they_hold_nan(parka, rows):
    found = chunks(parka)
    assert all(chunk.has_offset_index for chunk in found.values())
    assert all(found[name].has_column_index for name in ("id", "name", "amount", "point.y"))
    assert not any(found[name].has_column_index for name in ("odd", "point.x"))
    assert not found["point.x"].statistics.has_min_max
    assert found["point.x"].statistics.null_count == 0


def test_a_damaged_page_index_is_reported_and_not_copied(parka, rows):
    path = newest_file(parka)
    content = bytearray(path.read_bytes())
    # The bounds of a page of names, which only the index has after the row group.
    content[content.rindex(b"name-016384")] ^= 1
    path.write_bytes(content)
    assert parka.sql("SELECT id FROM hudi_scan('t') WHERE name = 'name-016384'") == [(16_384,)]
    check = parka.run("check", "t", "--format=json", status=1)
    assert "page index" in check.stdout + check.stderr
    parka.write("t", pa.Table.from_pylist(rows).slice(5, 1))
    assert not any(chunk.has_column_index for chunk in chunks(parka).values())


@pytest.mark.java
def test_spark_skips_pages_and_finds_every_row(parka, java, rows):
    cases = {
        "id BETWEEN 16380 AND 16390": range(16_380, 16_391),
        "name = 'name-065536'": [65_536],
        "amount > 1e6": [60_000],
        "amount IS NULL": range(16_000, 34_000),
        "amount < 0.5": [0, 1],
        "odd > 1e9": [40_000],
        "point.x > 1e9": [50_000],
        "point.y = 69999": [69_999],
        "price = 400.01": [40_001],
    }
    for where, ids in cases.items():
        found = sorted(java.rows(parka.folder / "t", where=where), key=lambda one: one["id"])
        assert [repr({name: one[name] for name in rows[0]}) for one in found] == [
            repr(rows[number]) for number in ids
        ], where

    frame = java.spark.read.parquet(str(newest_file(parka))).where("id = 5").select("name")
    assert len(frame.collect()) == 1
    scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
    assert 1 <= scan.metrics().apply("numOutputRows").value() < ROWS / 2
