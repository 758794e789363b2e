"""What another library's query lets a scan skip. That library still applies its whole filter, so a
condition may always be left out; but one that is given must hold for every row that it keeps."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Sequence
from dataclasses import dataclass

from parka import _abi
from parka._abi import String, StringList, Test
from parka._operation import Operation

_EPOCH = datetime.datetime(1970, 1, 1)
_MAX_EXACT_FLOAT = 2**24

MIRRORED = {
    Test.IN: Test.IN,
    Test.LESS: Test.GREATER,
    Test.AT_MOST: Test.AT_LEAST,
    Test.GREATER: Test.LESS,
    Test.AT_LEAST: Test.AT_MOST,
}


@dataclass(frozen=True)
class Condition:
    column: str
    test: Test
    values: Sequence[object] = ()


def either(left: Sequence[Condition], right: Sequence[Condition]) -> list[Condition]:
    """What follows from one side or the other holding: the lists of values that both have."""
    return [
        Condition(one.column, Test.IN, [*one.values, *other.values])
        for one in left
        for other in right
        if one.column == other.column and one.test == other.test == Test.IN
    ]


def _number_text(value: object, kind: str) -> str | None:
    if kind.startswith("decimal(") and type(value) in (int, decimal.Decimal):
        assert isinstance(value, (int, decimal.Decimal))
        numerator, denominator = value.as_integer_ratio()
        unscaled, rest = divmod(numerator * 10 ** int(kind[:-1].split(",")[1]), denominator)
        return None if rest else str(unscaled)
    if kind in ("int", "bigint"):
        return str(value) if type(value) is int else None
    # Libraries differ in whether they widen a float column or narrow the value.
    is_exact = type(value) is int and abs(value) <= _MAX_EXACT_FLOAT
    if kind in ("float", "double") and (is_exact or (kind == "double" and type(value) is float)):
        return repr(value)
    return None


def _value_text(value: object, kind: str) -> str | None:
    """As ParkaCondition spells it. None unless it is of the column's own kind."""
    if kind == "string":
        return value if isinstance(value, str) else None
    if kind == "boolean":
        return str(int(value)) if isinstance(value, bool) else None
    if kind == "date":
        return str((value - _EPOCH.date()).days) if type(value) is datetime.date else None
    if type(value) is datetime.datetime:
        if kind != ("timestamp_ntz" if value.tzinfo is None else "timestamp"):
            return None
        since = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or datetime.timedelta())
        return str(since // datetime.timedelta(microseconds=1))
    return _number_text(value, kind)


class Scan:
    """An Arrow stream of some columns of a read, without the files that the conditions rule out."""

    def __init__(
        self, operation: Operation, columns: Sequence[str], conditions: Sequence[Condition]
    ) -> None:
        kinds = dict(zip(*operation.preview(0)))
        usable = []
        for condition in conditions:
            texts = [_value_text(value, kinds[condition.column]) for value in condition.values]
            if None not in texts:
                values = StringList.of([text or "" for text in texts])
                usable.append(_abi.Condition(String.of(condition.column), condition.test, values))
        # To count rows, any one column will do, and text is the dearest to read.
        cheapest = min(kinds, key=lambda name: kinds[name] not in ("int", "bigint", "boolean"))
        self._operation = operation
        self._request = _abi.ScanRequest(
            columns=StringList.of(list(columns) or [cheapest]),
            conditions=(_abi.Condition * len(usable))(*usable),
            condition_count=len(usable),
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._operation.stream(self._request)
