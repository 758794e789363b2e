"""Turns the frames of pandas, Polars and others into Arrow streams that lose nothing."""

from __future__ import annotations

import sys
from typing import Any

from parka.errors import InvalidInputError


def _with_pandas_columns(table: Any) -> Any:
    """Handles what a pyarrow table of pandas' knows, and Arrow's C interface doesn't carry."""
    import pyarrow

    for field in table.schema:
        values = field.type.value_type if pyarrow.types.is_dictionary(field.type) else None
        if isinstance(values, pyarrow.ExtensionType):
            raise InvalidInputError(
                f"the column {field.name} has categories of the type {values.extension_name}, "
                f"which Hudi lacks. Give it as text, with .astype(str), or leave it out"
            )
    for level in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(level, dict) and level["name"] not in (None, *table.column_names):
            numbers = range(level["start"], level["stop"], level["step"])
            if len(numbers) == table.num_rows:
                table = table.append_column(level["name"], pyarrow.array(numbers, pyarrow.int64()))
    return table


def as_stream(data: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        import pyarrow

        levels = [name for name in data.index.names if name not in (None, *data.columns)]
        try:
            frame = data.reset_index(levels) if levels else data
            data = pyarrow.Table.from_pandas(frame, preserve_index=False)
        except (pyarrow.ArrowException, ValueError) as failure:
            raise InvalidInputError(f"the DataFrame has no Arrow form: {failure}") from failure
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(data, polars.LazyFrame):
        data = data.collect()
    if polars is not None and isinstance(data, polars.DataFrame):
        for name, kind in data.schema.items():
            if kind == polars.Object:  # It exports their addresses, as plain bytes.
                raise InvalidInputError(
                    f"the column {name} holds Python objects. Convert them, or leave it out"
                )
    if "pyarrow" in sys.modules and isinstance(data, sys.modules["pyarrow"].Table):
        return _with_pandas_columns(data)
    if isinstance(data, type) or not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            f"data takes a pyarrow, pandas, Polars or DuckDB table, or anything else with "
            f"__arrow_c_stream__, not {type(data).__name__}. For a dict, call pyarrow.table; "
            f"for a Spark DataFrame, parka.spark.write"
        )
    return data
