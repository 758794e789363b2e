"""Reads the pools of values.txt, and writes literals and inline tables."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tools.spark_answers.sql_types import Type

# The SQL of one argument, or of a few that belong together.
Value = tuple[str, ...]


@dataclass
class Pool:
    sql_type: str | None
    ordinary: list[Value] = field(default_factory=list)
    extreme: list[Value] = field(default_factory=list)


def read_pools() -> dict[str, Pool]:
    pools = {}
    for line in Path(__file__).with_name("values.txt").read_text(encoding="utf-8").splitlines():
        if header := re.fullmatch(r"\[(\w+)(?:: (.+?))?(?:: (.+))?\]", line):
            pool = pools[header[1]] = Pool(header[2])
            form = header[3] or "%"
        elif line and not line.startswith("#"):
            values = [tuple(form.replace("%", text).split(" ; ")) for text in line.split(" | ")]
            (pool.extreme if pool.ordinary else pool.ordinary).extend(values)
    return pools


POOLS = read_pools()


def is_type(of: Type) -> bool:
    """False for a pool that only has values for some purpose."""
    return bool(of.parts or POOLS[of.name].sql_type)


def type_name(of: Type) -> str:
    parts = [type_name(part) for part in of.parts]
    if of.name == "struct":
        return f"STRUCT<a: {parts[0]}, b: {parts[1]}>"
    return f"{of.name.upper()}<{', '.join(parts)}>" if parts else str(POOLS[of.name].sql_type)


def null(of: Type, typed: bool) -> Value:
    if not is_type(of):
        return ("NULL",) * len(POOLS[of.name].ordinary[0])
    return (f"CAST(NULL AS {type_name(of)})" if typed and of.name != "void" else "NULL",)


def empty(of: Type) -> Value:
    return (f"CAST({of.name}() AS {type_name(of)})",)


def random_value(of: Type, random: Random, extreme_share: float = 0.25) -> Value:
    """Never a null, unless the type is void; but there may be nulls inside."""

    def part(index: int) -> str:
        if random.random() < 0.15:
            return null(of.parts[index], typed=True)[0]
        return random_value(of.parts[index], random, extreme_share)[0]

    if of.name == "struct":
        return (f"named_struct('a', {part(0)}, 'b', {part(1)})",)
    if of.parts and random.random() < 0.1:
        return empty(of)
    if of.name == "array":
        return (f"array({', '.join(part(0) for _ in range(random.randint(1, 4)))})",)
    if of.name == "map":
        keys = random.sample(POOLS[of.parts[0].name].ordinary, random.randint(1, 2))
        return (f"map({', '.join(f'{key[0]}, {part(1)}' for key in keys)})",)
    pool = POOLS[of.name]
    is_extreme = pool.extreme and random.random() < extreme_share
    return random.choice(pool.extreme if is_extreme else pool.ordinary)


def all_values(of: Type, random: Random) -> list[Value]:
    """Ordinary ones first. For an array, map or struct, a sample."""
    if not of.parts:
        return POOLS[of.name].ordinary + POOLS[of.name].extreme
    sample = [random_value(of, random, share) for share in (0, 0, 0.3, 0.7)]
    return [*sample, random_value(of, random) if of.name == "struct" else empty(of)]


def inline_table(names: list[str], rows: list[list[str]]) -> str:
    return f"VALUES {', '.join(f'({", ".join(row)})' for row in rows)} AS t({', '.join(names)})"
