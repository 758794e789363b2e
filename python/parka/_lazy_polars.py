"""A read as an IO source of Polars."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import polars
import pyarrow
from polars.io.plugins import register_io_source

from parka._abi import Test
from parka._operation import Operation
from parka._pushdown import MIRRORED, Condition, Scan, either

_COMPARISONS = {
    operator.eq: Test.IN,
    operator.lt: Test.LESS,
    operator.le: Test.AT_MOST,
    operator.gt: Test.GREATER,
    operator.ge: Test.AT_LEAST,
}


def _values_of(literal: Any) -> list[object] | None:
    """Those of one value or of a list. None for any other expression."""
    if not literal.meta.is_literal():
        return None
    values = polars.select(literal).to_series()
    if isinstance(values.dtype, polars.List) and len(values) == 1:
        values = values[0]
    # Python's times would lose the nanoseconds.
    return None if getattr(values.dtype, "time_unit", "") == "ns" else list(values.to_list())


def _tested(column: Any, test: Test, literal: Any, is_list: bool = False) -> list[Condition]:
    values = _values_of(literal) if column.meta.is_column() else None
    if values is None or (len(values) != 1 and not is_list):
        return []
    return [Condition(column.meta.output_name(), test, values)]


def _conditions_of_pair(expression: Any, left: Any, right: Any) -> list[Condition]:
    is_same = expression.meta.eq
    if is_same(left & right):
        return _conditions_of(left) + _conditions_of(right)
    if is_same(left | right):
        return either(_conditions_of(left), _conditions_of(right))
    if is_same(left.is_in(right)):
        return _tested(left, Test.IN, right, is_list=True)
    for compare, test in _COMPARISONS.items():
        if is_same(compare(left, right)):
            return _tested(left, test, right) + _tested(right, MIRRORED[test], left)
    return []


def _conditions_of(expression: Any) -> list[Condition]:
    """Polars doesn't say what an expression does. So this builds each form that it knows from the
    expression's arguments, and sees which is the same."""
    arguments = expression.meta.pop()
    if len(arguments) == 1 and arguments[0].meta.is_column():
        (column,) = arguments
        forms = {Test.IS_NULL: column.is_null(), Test.IS_NOT_NULL: column.is_not_null()}
        name = column.meta.output_name()
        return [Condition(name, test) for test, form in forms.items() if expression.meta.eq(form)]
    # Their order depends on the kind of expression.
    for ordered in (arguments, arguments[::-1]):
        if len(ordered) == 2 and (found := _conditions_of_pair(expression, *ordered)):
            return found
        if len(ordered) == 3 and any(
            expression.meta.eq(ordered[0].is_between(*ordered[1:], closed))
            for closed in ("both", "left", "right", "none")
        ):
            column, low, high = ordered
            return _tested(column, Test.AT_LEAST, low) + _tested(column, Test.AT_MOST, high)
    return []


def scan_polars(operation: Operation) -> Any:
    names = operation.preview(0)[0]
    columns = pyarrow.RecordBatchReader.from_stream(Scan(operation, names, [])).schema

    def read(
        chosen: list[str] | None, predicate: Any, limit: int | None, _batch_size: int | None
    ) -> Iterator[Any]:
        wanted = names if chosen is None else chosen
        filtered_by = [] if predicate is None else predicate.meta.root_names()
        # A limit counts the rows before the filter, so none may then be skipped.
        conditions = [] if predicate is None or limit is not None else _conditions_of(predicate)
        scan = Scan(operation, list(dict.fromkeys([*wanted, *filtered_by])), conditions)
        with operation.being_read(), pyarrow.RecordBatchReader.from_stream(scan) as batches:
            for batch in batches:
                frame = polars.DataFrame(batch if limit is None else batch.slice(0, limit))
                limit = None if limit is None else limit - frame.height
                frame = frame if predicate is None else frame.filter(predicate)
                yield frame.select(frame[name] for name in wanted) if wanted else frame
                if limit == 0:
                    return

    return register_io_source(read, schema=polars.DataFrame(columns.empty_table()).schema)
