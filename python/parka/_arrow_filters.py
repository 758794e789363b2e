"""Reads a pyarrow expression, which has no attributes to look at, from the form that it pickles to.

That is a record batch of its values. The schema's metadata has its nodes in prefix order: a "call"
with the function's name, its arguments, any "options", and an "end"; a "field_ref" with a column's
name; or a "literal" with the number of the batch's column.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow

from parka._abi import Test
from parka._operation import Exported
from parka._pushdown import MIRRORED, Condition, either

_COMPARISONS = {
    "equal": Test.IN,
    "less": Test.LESS,
    "less_equal": Test.AT_MOST,
    "greater": Test.GREATER,
    "greater_equal": Test.AT_LEAST,
}


@dataclass
class _Node:
    kind: str
    value: str
    arguments: list[_Node] = field(default_factory=list)


def _metadata_of(schema: Any) -> Iterator[_Node]:
    """By Arrow's C interface, since pyarrow's dict drops the keys that repeat."""
    exported = Exported.schema(schema)
    _format, _name, at = (ctypes.c_size_t * 3).from_address(exported._as_parameter_.value or 0)

    def take_number() -> int:
        nonlocal at
        at += 4
        return ctypes.c_int32.from_address(at - 4).value

    def take_text() -> str:
        nonlocal at
        size = take_number()
        at += size
        return ctypes.string_at(at - size, size).decode()

    for _ in range(take_number() if at else 0):
        yield _Node(take_text(), take_text())


def _python_values(array: Any) -> list[object]:
    # Python's times would lose the nanoseconds. No column is compared with None.
    return [None] if getattr(array.type, "unit", "") == "ns" else list(array.to_pylist())


class ArrowExpression:
    """`columns` are those that it uses, or None if unknown. `conditions` hold if it does."""

    def __init__(self, expression: Any) -> None:
        self.columns: set[str] | None = None
        self.conditions: list[Condition] = []
        try:
            _, (pickled,) = expression.__reduce__()
        except pyarrow.ArrowException:  # Such as for a column that is given by its number.
            return
        self._values = pyarrow.ipc.open_file(pickled).get_batch(0)
        nodes = list(_metadata_of(self._values.schema))
        if {node.kind for node in nodes} - {"call", "options", "end", "field_ref", "literal"}:
            return
        self.columns = {node.value for node in nodes if node.kind == "field_ref"}
        open_calls = [_Node("call", "and")]
        for node in nodes:
            if node.kind == "end":
                open_calls.pop()
                continue
            open_calls[-1].arguments.append(node)
            if node.kind == "call":
                open_calls.append(node)
        try:
            self.conditions = self._conditions_of(open_calls[0])
        except (RecursionError, OverflowError, ValueError):  # Too deep, or past Python's dates.
            return

    def _conditions_of(self, node: _Node) -> list[Condition]:
        function, arguments = node.value if node.kind == "call" else "", node.arguments
        if function in ("and", "and_kleene"):
            return [each for argument in arguments for each in self._conditions_of(argument)]
        if function in ("or", "or_kleene"):
            return either(*map(self._conditions_of, arguments))
        kinds = [argument.kind for argument in arguments]
        if function in _COMPARISONS and sorted(kinds) == ["field_ref", "literal"]:
            test = _COMPARISONS[function]
            column, literal = arguments if kinds[0] == "field_ref" else arguments[::-1]
            values = _python_values(self._values.column(int(literal.value)))
            return [
                Condition(column.value, test if column is arguments[0] else MIRRORED[test], values)
            ]
        if function == "is_valid" and kinds == ["field_ref"]:
            return [Condition(arguments[0].value, Test.IS_NOT_NULL)]
        if kinds != ["field_ref", "options"]:
            return []
        options = self._values.column(int(arguments[1].value))[0]
        if function == "is_in":
            values = _python_values(options["value_set"].values)
            return [Condition(arguments[0].value, Test.IN, values)]
        if function == "is_null" and not options["nan_is_null"].as_py():
            return [Condition(arguments[0].value, Test.IS_NULL)]
        return []
