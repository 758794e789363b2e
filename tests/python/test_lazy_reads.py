"""Polars, DuckDB and pandas push columns, filters and limits into a scan."""

import datetime
import decimal
import operator
import random

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest
from harness import unordered

import parka
from parka._abi import library

ROWS = 600_000
SMALL_FILES = {"hoodie.parquet.small.file.limit": 0, "hoodie.compact.inline": False}


@pytest.fixture(scope="module", params=["cow", "mor"])
def large(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "t"
    rows = duckdb.sql(
        f"SELECT range AS id, range // 20000 AS day, md5(range::text) AS note FROM range({ROWS})"
    )
    options = {"hoodie.metadata.enable": True, "hoodie.metadata.index.column.stats.enable": True}
    parka.write(path, rows, key="id", partition_by="day", type=request.param, options=options)
    parka.write(path, pa.table({"id": [7, 300_007], "day": [0, 15], "note": ["new", "new"]}))
    return parka.Table(path)


def share_read(table, query):
    """What the query gives, and the share of the table's bytes that it has read."""
    rows = table.read()
    result = query(rows)
    read = library.parka_operation_bytes_read(rows._operation.handle)
    return result, read / table.info().to_pylist()[0]["bytes"]


def in_duckdb(query):
    def run(rows):
        connection = duckdb.connect()
        connection.register("t", rows.to_pyarrow_dataset())
        return connection.sql(query).fetchall()

    return run


@pytest.mark.parametrize(
    "query",
    [
        in_duckdb("SELECT note FROM t WHERE id = 300007"),
        in_duckdb(
            "SELECT min(note) FILTER (id = 7) FROM t WHERE day IN (0) AND id BETWEEN 5 AND 9"
        ),
        lambda rows: rows.scan_polars().filter(id=300_007).select("note").collect().rows(),
        lambda rows: (
            rows.scan_polars()
            .filter(pl.col("day").is_in([15]), pl.col("note").str.len_bytes() == 3)
            .select("note")
            .collect()
            .rows()
        ),
        lambda rows: list(
            rows.to_pyarrow_dataset()
            .to_table(["note"], ds.field("id").isin([7]))
            .to_pandas()
            .itertuples(index=False, name=None)
        ),
    ],
)
def test_a_selective_query_reads_a_twentieth_at_most(large, query):
    result, share = share_read(large, query)
    assert result == [("new",)] and share < 0.05


def test_columns_and_limits_are_pushed_down(large):
    everything = share_read(large, lambda rows: rows.scan_polars().collect())[1]
    for query, expected in (
        (in_duckdb("SELECT count(*), max(day) FROM t"), [(ROWS, 29)]),
        (lambda rows: rows.scan_polars().select(pl.len()).collect().item(), ROWS),
        (lambda rows: rows.to_pyarrow_dataset().count_rows(), ROWS),
        (lambda rows: rows.scan_polars().head(5).collect().height, 5),
        (lambda rows: rows.to_pyarrow_dataset().head(5).num_rows, 5),
    ):
        result, share = share_read(large, query)
        assert result == expected and share < everything / 2


DAY, NOON = datetime.date(2024, 3, 1), datetime.datetime(2024, 3, 1, 12)
VALUES = {
    "n": [-3, 0, 1, 2, 2**40],
    "x": [-1.5, -0.0, 0.0, 0.1, 2.0, float("inf"), float("nan")],
    "f": [0.1, 0.5, 16777216.0],
    "s": ["", "a", "ab", "é", "\uffff", "😀"],
    "b": [False, True],
    "d": [DAY + datetime.timedelta(days) for days in (-30000, 0, 1)],
    "t": [
        (NOON + datetime.timedelta(microseconds=i)).replace(tzinfo=datetime.UTC) for i in range(3)
    ],
    "m": [decimal.Decimal(text) for text in ("-0.01", "1.00", "1.50")],
    "p": ["one", "two", "three"],
}
SCHEMA = pa.schema(
    zip(
        ["id", *VALUES],
        [pa.int64(), pa.int64(), pa.float64(), pa.float32(), pa.string(), pa.bool_(), pa.date32(),
         pa.timestamp("us", "UTC"), pa.decimal128(9, 2), pa.string()],
        strict=True,
    )
)  # fmt: skip


@pytest.fixture(scope="module", params=["cow", "mor"])
def mixed(request, tmp_path_factory):
    """Files of a row or two, so that a wrong condition skips a row."""
    path, rng = tmp_path_factory.mktemp("mixed") / "t", random.Random(1)
    options = SMALL_FILES | {"hoodie.metadata.enable": True, "hoodie.write.table.version": 9}
    options["hoodie.metadata.index.column.stats.enable"] = True
    for keys in [*(range(first, first + 3) for first in range(0, 36, 3)), range(0, 36, 5)]:
        rows = [
            {name: rng.choice([*values, None]) for name, values in VALUES.items()}
            | {"id": key, "p": VALUES["p"][key % 3]}
            for key in keys
        ]
        data = pa.Table.from_pylist(rows, SCHEMA)
        parka.write(path, data, key="id", partition_by="p", type=request.param, options=options)
    return parka.Table(path)


def random_filter(rng, column, depth=2):
    """`column` makes the library's expression for a column."""
    if depth and rng.random() < 0.5:
        left, right = (random_filter(rng, column, depth - 1) for _ in range(2))
        return rng.choice([left & right, left & right, left | right, ~left])
    name = rng.choice(list(VALUES))
    field, value, other = column(name), rng.choice(VALUES[name]), rng.choice(VALUES[name])
    if name in "nxf" and rng.random() < 0.3:
        value = rng.choice([0, 2, 0.5, 0.1, 16777217])
    compare = rng.choice(
        [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
    )
    is_polars = isinstance(field, pl.Expr)
    literal = pl.lit(value) if is_polars else pc.scalar(value)
    listed = pa.array([other, rng.choice([other, None])], SCHEMA.field(name).type)
    forms = [compare(field, literal), compare(literal, field), field.is_null()]
    if is_polars:
        forms += [
            field.is_in(pl.Series(listed).implode()),
            field.is_between(literal, pl.lit(other)),
        ]
    else:
        forms += [field.isin(listed), field.is_valid(), field.is_null(nan_is_null=True)]
    return rng.choice(forms)


def test_polars_finds_the_same_rows_with_pushdown_and_without(mixed):
    lazy, whole, rng = mixed.scan_polars(), mixed.read().to_polars(), random.Random(2)
    for _ in range(200):
        condition = random_filter(rng, pl.col)
        expected = whole.filter(condition)["id"].sort().to_list()
        assert lazy.filter(condition).select("id").collect()["id"].sort().to_list() == expected, (
            condition
        )
    condition = pl.col("n") > 0
    assert lazy.head(9).filter(condition).collect().equals(whole.head(9).filter(condition))
    assert lazy.filter(condition).head(4).collect().equals(whole.filter(condition).head(4))


def test_pyarrow_finds_the_same_rows_with_pushdown_and_without(mixed):
    dataset, whole, rng = mixed.to_pyarrow_dataset(), mixed.read().to_arrow(), random.Random(3)
    compared = 0
    for _ in range(200):
        condition = random_filter(rng, ds.field)
        try:
            expected = sorted(whole.filter(condition)["id"].to_pylist())
        except pa.ArrowInvalid:  # It refuses to compare a large integer with a float.
            continue
        assert sorted(dataset.to_table(["id"], condition)["id"].to_pylist()) == expected, condition
        compared += 1
    assert compared > 150


def test_duckdb_finds_the_same_rows_with_pushdown_and_without(mixed):
    connection, rng = duckdb.connect(), random.Random(4)
    connection.register("lazy", mixed.to_pyarrow_dataset())
    connection.register("arrow", mixed.read().to_arrow())
    for _ in range(150):
        names = rng.choices(list(VALUES), k=2)
        tests = [f"{name} {rng.choice(['=', '<', '<=', '>', '>=', '<>'])} ?" for name in names]
        condition = rng.choice([" AND ", " OR "]).join(tests)
        values = [rng.choice(VALUES[name]) for name in names]
        found, expected = (
            connection.execute(
                f"SELECT id FROM {table} WHERE {condition} ORDER BY id", values
            ).fetchall()
            for table in ("lazy", "arrow")
        )
        assert found == expected, (condition, values)


def test_the_rest_of_a_datasets_methods(mixed):
    dataset, whole = mixed.to_pyarrow_dataset(), mixed.read().to_arrow()
    positive = ds.field("n") > 0
    expected = unordered(whole.filter(positive).to_pylist())
    assert unordered(dataset.filter(positive).to_table().to_pylist()) == expected
    assert (
        unordered(ds.Scanner.from_dataset(dataset, filter=positive).to_table().to_pylist())
        == expected
    )
    assert dataset.filter(positive).sort_by("id").count_rows() == len(expected)
    doubled = dataset.to_table({"twice": ds.field("id") * 2}, ds.field(0) < 2)
    assert sorted(doubled["twice"].to_pylist()) == [0, 2]


def test_a_lazy_read_keeps_its_snapshot_and_its_arguments(tmp_path):
    first = parka.write(tmp_path, pa.table({"id": [1, 2], "in": [{"a": 1}, {"a": 2}]}), key="id")
    table = parka.Table(tmp_path)
    lazy, dataset = table.scan_polars(), table.to_pyarrow_dataset()
    table.write(pa.table({"id": [3], "in": [{"a": 3}]}))
    assert lazy.collect().height == dataset.count_rows() == 2
    assert dataset.to_table(["id"], ds.field("in", "a") > 1).to_pylist() == [{"id": 2}]
    assert table.scan_polars(since=first.completed).select("id").collect().rows() == [(3,)]
    assert table.scan_polars(where="id > 1").filter(pl.col("id") < 3).select(
        "id"
    ).collect().rows() == [(2,)]
    assert table.scan_polars(changes=True, since="earliest").filter(op="i").collect().height == 3
