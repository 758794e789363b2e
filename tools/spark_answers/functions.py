"""Records cases for each signature: on the columns of a table, and on constants."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from random import Random

from tools.spark_answers.answer_file import ANSI, OTHER_ZONES, ZONE, Case, Settings
from tools.spark_answers.recorder import Recorder
from tools.spark_answers.signatures import SIGNATURES, Signature
from tools.spark_answers.sql_types import EXHAUSTIVE, VARIABLES, Bindings, Type, substitute
from tools.spark_answers.values import (
    Value,
    all_values,
    inline_table,
    null,
    random_value,
    type_name,
)

TYPE_SAMPLES = 4
FEWEST_ROWS, MOST_ROWS = 6, 12
FAILING_ROWS_KEPT = 2
USES_ZONE = re.compile(r"timestamp(?!_ntz)|unixtime|timezone|date_trunc|date_format", re.IGNORECASE)

Row = list[Value | None]  # None is a null.


@dataclass(frozen=True)
class Query:
    """A call on the columns of `rows`, which have `types`; or on constants, if there are none."""

    section: str
    call: str
    names: list[str]
    types: list[Type]
    rows: list[Row]

    def sql(self) -> str:
        if self.section == "query":
            return self.call
        if not self.rows:
            return f"SELECT {self.call}"
        # A null needs a type only if no other row gives its column one.
        nulls = [
            null(of, typed=not any(row[index] for row in self.rows))
            for index, of in enumerate(self.types)
        ]
        cells = [
            [cell for value, its_null in zip(row, nulls, strict=True) for cell in value or its_null]
            for row in self.rows
        ]
        if self.section not in ("aggregate", "window"):
            return f"SELECT {self.call} FROM {inline_table(self.names, cells)}"
        # Group 0 has ordinary values and a null. The last row, with a null, is a group of its own.
        groups = [0 if index < 4 else 1 + (index - 4) // 3 for index in range(len(cells) - 2)]
        groups += [0, 9][-len(cells) :]
        cells = [[str(index + 1), str(groups[index]), *row] for index, row in enumerate(cells)]
        table = inline_table(["i", "g", *self.names], cells)
        if self.section == "window":
            return f"SELECT i, {self.call} FROM {table}"
        return f"SELECT g, {self.call} FROM {table} GROUP BY g"


def bindings_to_try(signature: Signature, random: Random) -> Iterator[Bindings]:
    names = signature.variables
    lists = [VARIABLES[name] for name in names]
    if all(name in EXHAUSTIVE for name in names):
        combinations = list(product(*lists))
    else:
        shuffled = [random.sample(types, len(types)) for types in lists]
        count = min(TYPE_SAMPLES, max(map(len, lists)))
        combinations = [tuple(types[n % len(types)] for types in shuffled) for n in range(count)]
    for combination in combinations:
        yield dict(zip(names, combination, strict=True))


def tables(types: list[Type], random: Random) -> Iterator[list[Row]]:
    """Every value of each column occurs, and each table ends with rows that have a null."""
    if not types:
        yield []
        return
    columns = [all_values(of, random) for of in types]
    count = max(FEWEST_ROWS - 2, *map(len, columns))
    rows: list[Row] = [[] for _ in range(count)]
    for index, values in enumerate(columns):
        filled = [values[n % len(values)] for n in range(count)]
        if index:
            # Shuffling the ends apart keeps ordinary values together, and extreme ones.
            filled = random.sample(filled[:4], 4) + random.sample(filled[4:], count - 4)
        for row, value in zip(rows, filled, strict=True):
            row.append(value)
    with_nulls: list[Row] = [[*rows[0][:-1], None], [None, *rows[1][1:]]]
    table_count = -(-count // (MOST_ROWS - len(with_nulls)))
    for number in range(table_count):
        yield rows[count * number // table_count : count * (number + 1) // table_count] + with_nulls


def queries_for_types(signature: Signature, bindings: Bindings, random: Random) -> Iterator[Query]:
    """Tries each value of the first argument that must be a constant, if it is from a pool."""
    holes = [replace(hole, type=substitute(hole.type, bindings)) for hole in signature.holes]
    arguments, names, types = [], list[str](), []
    for hole in holes:
        if hole.is_type_name:
            arguments.append(type_name(hole.type))
        elif hole.is_constant:
            arguments.append(", ".join(random_value(hole.type, random)))
        else:
            own = [f"c{len(names) + n + 1}" for n in range(len(null(hole.type, typed=False)))]
            arguments.append(", ".join(own))
            names += own
            types.append(hole.type)
    variants = [arguments]
    for index, hole in enumerate(signature.holes):
        if hole.is_constant and hole.type.name not in VARIABLES:
            variants = [
                [*arguments[:index], ", ".join(value), *arguments[index + 1 :]]
                for value in all_values(hole.type, random)
            ]
            break
    for variant in variants:
        for rows in tables(types, random):
            yield Query(signature.section, signature.fill(variant), names, types, rows)


def query_on_constants(signature: Signature, bindings: Bindings, random: Random) -> Query:
    arguments = []
    for hole in signature.holes:
        of = substitute(hole.type, bindings)
        arguments.append(
            type_name(of) if hole.is_type_name else ", ".join(random_value(of, random))
        )
    return Query(signature.section, signature.fill(arguments), [], [], [])


def queries(signature: Signature, random: Random) -> Iterator[Query]:
    all_bindings = list(bindings_to_try(signature, random))
    if signature.is_alias:
        yield next(queries_for_types(signature, all_bindings[0], random))
        return
    for bindings in all_bindings:
        yield from queries_for_types(signature, bindings, random)
    if signature.holes and signature.section != "window":
        yield query_on_constants(signature, random.choice(all_bindings), random)


def split(recorder: Recorder, query: Query, settings: Settings) -> Iterator[Case | None]:
    """One case of all the rows that succeed alone, and a few of single rows that fail."""
    good, failures = [], list[Case]()
    for row in query.rows:
        case = recorder.answer(replace(query, rows=[row]).sql(), settings)
        if case and "error" in case:
            failures.append(case)
        elif case:
            good.append(row)
    if good:
        together = recorder.answer(replace(query, rows=good).sql(), settings)
        yield together
        if together and "error" in together:  # As when a sum overflows.
            yield recorder.answer(replace(query, rows=good[:4]).sql(), settings)
    yield from failures[:FAILING_ROWS_KEPT]


def record(recorder: Recorder, query: Query, settings: Settings, whole: Case | None) -> list[Case]:
    """`whole` is the answer to the query with all its rows."""
    if whole and ("rows" in whole or not query.rows or not recorder.accepts(query.sql(), settings)):
        return [whole]
    return [case for case in split(recorder, query, settings) if case]


def outcome(case: Case | None) -> Case | None:
    return case and {key: value for key, value in case.items() if key != "settings"}


def cases_of_query(recorder: Recorder, query: Query, random: Random) -> Iterator[Case]:
    sql = query.sql()
    plain = recorder.answer(sql, {})
    yield from record(recorder, query, {}, plain)
    strict = recorder.answer(sql, {ANSI: "true"})
    if outcome(strict) != outcome(plain):
        yield from record(recorder, query, {ANSI: "true"}, strict)
    if USES_ZONE.search(sql):
        zone = {ZONE: random.choice(OTHER_ZONES[:3])}
        zoned = recorder.answer(sql, zone)
        if outcome(zoned) != outcome(plain) or query.section == "scalar":
            yield from record(recorder, query, zone, zoned)


def function_cases(recorder: Recorder) -> Iterator[Case]:
    for signature in SIGNATURES:
        if any(hole.lambda_variables for hole in signature.holes):
            continue  # Only the generator makes up bodies.
        # A seed of its own keeps a signature's cases the same when the table changes.
        random = Random(signature.template)
        seen = set()
        for query in list(queries(signature, random)):
            for case in cases_of_query(recorder, query, random):
                key = (case["sql"], str(case["settings"]))
                if key not in seen:
                    seen.add(key)
                    yield {"function": signature.name} | case
