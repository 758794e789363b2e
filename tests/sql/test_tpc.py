"""The queries of TPC-H and TPC-DS give Spark's types and rows, in Spark's order, on Hudi tables."""

import functools
import json
import math
from decimal import Decimal

import pytest
import tpc_answers
from harness import Parka

from tools import tpc

pytestmark = pytest.mark.long

SCALES = {"tpch": 0.01, "tpcds": 0.1}


@pytest.fixture(scope="module")
def spark_answers():
    return functools.cache(
        lambda suite: tpc_answers.answers(suite, tpc.cached_data(suite, SCALES[suite]))
    )


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """Gives a Parka whose warehouse has a suite's tables."""

    @functools.cache
    def load(suite):
        parka = Parka(tmp_path_factory.mktemp(suite))
        parka.sql(tpc.load_script(tpc.cached_data(suite, SCALES[suite])))
        return parka

    return load


def rows_of(parka, sql, types):
    """Column names may repeat, so cells go by position."""
    output = parka.run("sql", "--format=jsonl", "-c", sql).stdout
    return [
        tuple(
            float(cell) if kind == "double" and cell is not None else cell
            for kind, (_, cell) in zip(types, pairs, strict=True)
        )
        for line in output.split("\n")[:-1]
        for pairs in [json.loads(line, parse_float=Decimal, object_pairs_hook=list)]
    ]


def is_same_cell(a, b):
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9) or (math.isnan(a) and math.isnan(b))
    return a == b


def is_same(row, other):
    return all(map(is_same_cell, row, other))


def check_rows(found, wanted, keys, limit=None):
    """Rows with equal sort keys may come in any order, and a limit may keep any of them."""
    end, tied = 0, []
    for number, row in enumerate(found[: len(wanted)]):
        if number == end:
            while end < len(keys) and is_same(keys[end], keys[number]):
                end += 1
            tied = wanted[number:end]
        match = next((other for other in tied if is_same(row, other)), None)
        if match is None:
            nearest = max(tied, key=lambda other: sum(map(is_same_cell, row, other)))
            column = list(map(is_same_cell, row, nearest)).index(False)
            pytest.fail(
                f"row {number + 1}, column {column + 1}: {row[column]!r}, where Spark has "
                f"{nearest[column]!r}\nParka: {row}\nSpark: {nearest}"
            )
        tied.remove(match)
    assert len(found) == len(wanted[:limit])


@pytest.mark.parametrize(
    ("suite", "name"), [(suite, name) for suite, names in tpc.QUERIES.items() for name in names]
)
def test_query(loaded, spark_answers, suite, name):
    parka, sql = loaded(suite), tpc_answers.query(suite, name)
    types, rows, keys = spark_answers(suite)[name]
    assert [column[1] for column in parka.sql(f"DESCRIBE QUERY {sql}")] == types
    unlimited, limit = tpc_answers.split_limit(sql)
    check_rows(rows_of(parka, sql, types), rows, keys, limit)
    if limit and len(rows) > limit:
        check_rows(rows_of(parka, unlimited, types), rows, keys)


@pytest.mark.parametrize("suite", tpc.QUERIES)
def test_most_queries_return_rows(spark_answers, suite):
    # An aggregate of nothing gives a row of NULL and 0, which doesn't count.
    answers = spark_answers(suite)
    empty = [name for name, (_, rows, _) in answers.items() if not any(map(any, rows))]
    assert len(empty) <= 0.2 * len(answers), empty
