"""Makes random typed expressions from a seed, and records a query for each."""

from collections.abc import Iterator
from functools import cache
from itertools import count
from random import Random

from tools.spark_answers.answer_file import ANSI, OTHER_ZONES, ZONE, Case, Settings
from tools.spark_answers.recorder import Recorder
from tools.spark_answers.signatures import SIGNATURES, Hole, Signature
from tools.spark_answers.sql_types import (
    VARIABLES,
    Bindings,
    Type,
    coercible_to,
    match,
    substitute,
)
from tools.spark_answers.values import inline_table, is_type, null, random_value, type_name

SECTION_WEIGHTS = {"operator": 32, "cast": 16, "scalar": 52}
ROWS = 4
COERCED_SHARE = 0.12  # Of arguments.

Choice = tuple[Signature, Bindings]


@cache
def choices(section: str, result: Type | None) -> list[Choice]:
    """The section's signatures that can give `result`; or all of them, for None."""
    found = []
    for signature in SIGNATURES:
        if signature.section == section and signature.result:
            bindings = match(signature.result, result) if result else {}
            if bindings is not None:
                found.append((signature, bindings))
    return found


class QueryBuilder:
    """Builds one query, adding columns to its table as the expression needs them."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._columns: dict[str, list[str]] = {}
        self._references: dict[Type, list[str]] = {}

    def query(self) -> str:
        [depth] = self._random.choices([1, 2, 3, 4], [30, 35, 22, 13])
        expression = self._call(None, depth, {})
        if not self._columns:
            return f"SELECT {expression}"
        rows = [list(row) for row in zip(*self._columns.values(), strict=True)]
        return f"SELECT {expression} FROM {inline_table(list(self._columns), rows)}"

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _call(self, result: Type | None, depth: int, scope: Bindings) -> str:
        sections = [section for section in SECTION_WEIGHTS if choices(section, result)]
        [section] = self._random.choices(sections, [SECTION_WEIGHTS[name] for name in sections])
        signature, bound = self._random.choice(choices(section, result))
        bindings = {name: self._random.choice(VARIABLES[name]) for name in signature.variables}
        bindings |= bound
        # One argument takes the full depth. The others are mostly leaves, to keep queries short.
        deepest = self._random.randrange(len(signature.holes) or 1)
        arguments = [
            self._argument(
                hole, bindings, depth - 1 if index == deepest or self._chance(0.3) else 0, scope
            )
            for index, hole in enumerate(signature.holes)
        ]
        text = signature.fill(arguments)
        return f"({text})" if section == "operator" and result else text

    def _argument(self, hole: Hole, bindings: Bindings, depth: int, scope: Bindings) -> str:
        wanted = substitute(hole.type, bindings)
        if hole.is_type_name:
            return type_name(wanted)
        if hole.is_constant:
            return ", ".join(random_value(wanted, self._random))
        if hole.lambda_variables:
            scope = scope | {
                name: substitute(of, bindings) for name, of in hole.lambda_variables.items()
            }
            depth = max(depth, 1)
        if is_type(wanted) and self._chance(COERCED_SHARE / (4 if wanted.parts else 1)):
            wanted = coercible_to(wanted, self._random)
        # An argument from a pool stays a leaf, which bounds lengths, counts and scales.
        if depth and is_type(wanted) and wanted.name != "void":
            return self._call(wanted, depth, scope)
        return self._leaf(wanted, scope)

    def _leaf(self, of: Type, scope: Bindings) -> str:
        variables = [name for name, its_type in scope.items() if its_type == of]
        if variables and self._chance(0.85):
            return self._random.choice(variables)
        if of in self._references and self._chance(0.25):
            return self._random.choice(self._references[of])
        if of.name != "void" and self._chance(0.4 if self._columns else 0.85):
            return self._new_columns(of)
        value = null(of, typed=True) if self._chance(0.04) else random_value(of, self._random)
        return ", ".join(value)

    def _new_columns(self, of: Type) -> str:
        values = [random_value(of, self._random) for _ in range(ROWS)]
        if self._chance(0.7):
            values[self._random.randrange(ROWS)] = null(of, typed=False)
        names = []
        for cells in zip(*values, strict=True):
            names.append(f"c{len(self._columns) + 1}")
            self._columns[names[-1]] = list(cells)
        self._references.setdefault(of, []).append(", ".join(names))
        return ", ".join(names)


def generated_queries(seed: int) -> Iterator[tuple[str, Settings]]:
    for number in count():
        random = Random(f"{seed}/{number}")
        settings = {}
        if random.random() < 0.25:
            settings[ANSI] = "true"
        if random.random() < 0.25:
            settings[ZONE] = random.choice(OTHER_ZONES)
        yield QueryBuilder(random).query(), settings


def generated_cases(recorder: Recorder, seed: int) -> Iterator[Case]:
    """Has no end. A shorter run of a seed is the start of a longer one."""
    for sql, settings in generated_queries(seed):
        if case := recorder.answer(sql, settings):
            yield case
