"""Small tables that are written and read through Parka's jar."""

import pytest

import parka

COLUMNS = "id long, ts long, p string"
KEYED = {
    "primaryKey": "id",
    "preCombineField": "ts",
    "hoodie.datasource.write.partitionpath.field": "p",
}
OPERATION = "hoodie.datasource.write.operation"


def rows_at(spark, ts, keys):
    return spark.createDataFrame([(key, ts, f"p{key % 2}") for key in keys], COLUMNS)


def write(frame, table, mode="append", **options):
    frame.write.format("parka").options(**KEYED | options).mode(mode).save(str(table))


def read(spark, table, **options):
    return spark.read.format("parka").options(**options).load(str(table))


def values(frame):
    rows = frame.select("id", "ts").collect()
    assert len({row.id for row in rows}) == len(rows), "a key is there twice"
    return dict(map(tuple, rows))


def fails_with(text):
    """PySpark has no one class for the JVM's exceptions."""
    return pytest.raises(Exception, match=text)


def assert_is_sound(table):
    assert parka.Table(table).check().to_pylist() == []
    assert [path for path in table.rglob(".parka-staging/**/*") if path.is_file()] == []
