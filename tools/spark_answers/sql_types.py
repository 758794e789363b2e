"""The types of generated SQL, and the variables that stand for them in signatures."""

import re
from random import Random
from typing import NamedTuple


class Type(NamedTuple):
    """An array, map or struct of `parts`; or else a pool of values.txt, or a variable."""

    name: str
    parts: tuple["Type", ...] = ()


Bindings = dict[str, Type]


def parse_type(text: str) -> Type:
    levels: list[list[Type]] = [[]]
    for token in re.findall(r"\w+|[<>]", text):
        if token == "<":
            levels.append([])
        elif token == ">":
            parts = tuple(levels.pop())
            levels[-1][-1] = Type(levels[-1][-1].name, parts)
        else:
            levels[-1].append(Type(token))
    return levels[0][0]


def parse_types(text: str) -> list[Type]:
    return [parse_type(word) for word in text.split()]


INTEGERS = parse_types("tinyint smallint int bigint")
FLOATS = parse_types("float double")
DECIMALS = parse_types(
    "decimal3_1 decimal5_0 decimal10_2 decimal20_10 decimal38_0 decimal38_18 decimal38_38"
)
NUMBERS = INTEGERS + FLOATS + DECIMALS
TIMES = parse_types("date timestamp ntz")
YEAR_MONTHS = parse_types("year_month years months")
DAY_TIMES = parse_types("day_second days hour_minute seconds")
ATOMS = NUMBERS + TIMES + YEAR_MONTHS + DAY_TIMES + parse_types("boolean string binary void")
KEYS = parse_types(
    "int string bigint double date decimal10_2 timestamp boolean smallint ntz days decimal38_18"
)
ORDERED = KEYS + parse_types(
    "tinyint float binary year_month day_second array<int> array<string> struct<int,string>"
)
ANY = ORDERED + parse_types("map<string,int> map<int,array<double>> array<struct<date,boolean>>")

# Two letters for one list let a signature mix two of its types.
VARIABLES = {
    letter: types
    for letters, types in {
        "AB": ATOMS,
        "DE": DECIMALS,
        "F": FLOATS,
        "IJ": INTEGERS,
        "KL": KEYS,
        "MNP": NUMBERS,
        "O": ORDERED,
        "Q": parse_types("int double decimal10_2"),
        "RS": DAY_TIMES,
        "TU": ANY,
        "V": YEAR_MONTHS + DAY_TIMES,
        "WX": TIMES,
        "YZ": YEAR_MONTHS,
    }.items()
    for letter in letters
}
# The cases of a function try every type of these variables, and a sample of the others'.
EXHAUSTIVE = "ABP"


def variables_of(pattern: Type) -> list[str]:
    own = [pattern.name] if pattern.name in VARIABLES else []
    return own + [name for part in pattern.parts for name in variables_of(part)]


def substitute(pattern: Type, bindings: Bindings) -> Type:
    parts = tuple(substitute(part, bindings) for part in pattern.parts)
    return bindings.get(pattern.name, Type(pattern.name, parts))


def match(pattern: Type, actual: Type) -> Bindings | None:
    """The bindings that make `pattern` into `actual`. No variable may occur twice in it."""
    if pattern.name in VARIABLES:
        fits = pattern.name in "TU" or actual in VARIABLES[pattern.name]
        return {pattern.name: actual} if fits else None
    if pattern.name != actual.name:
        return None
    bindings: Bindings = {}
    for part, actual_part in zip(pattern.parts, actual.parts, strict=True):
        found = match(part, actual_part)
        if found is None:
            return None
        bindings |= found
    return bindings


def coercible_to(wanted: Type, random: Random) -> Type:
    """Another type or pool, which Spark is likely to convert where `wanted` is expected."""
    if wanted.parts or random.random() < 0.1:
        return Type("void")
    if wanted in NUMBERS:
        return Type("number_text") if random.random() < 0.3 else random.choice(NUMBERS)
    if wanted in TIMES:
        return Type("time_text") if random.random() < 0.4 else random.choice(TIMES)
    if wanted.name == "string":
        return random.choice(NUMBERS + TIMES)
    for family in (YEAR_MONTHS, DAY_TIMES):
        if wanted in family:
            return random.choice(family)
    return wanted
