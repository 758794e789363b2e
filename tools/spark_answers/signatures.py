"""Reads signatures.txt, the table of Spark's functions and operators."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.spark_answers.sql_types import Type, parse_type, variables_of

HOLE = re.compile(r"\{([=#]?)([\w<>,]+)(?::([^}]+))?\}")


@dataclass(frozen=True)
class Hole:
    type: Type
    is_constant: bool
    is_type_name: bool
    lambda_variables: dict[str, Type]


@dataclass(frozen=True)
class Signature:
    section: str
    name: str
    is_alias: bool
    result: Type | None
    template: str
    holes: list[Hole]

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for hole in self.holes for name in variables_of(hole.type)))

    def fill(self, arguments: list[str]) -> str:
        remaining = iter(arguments)
        return HOLE.sub(lambda _: next(remaining), self.template)


def parse_hole(mark: str, type_text: str, lambda_text: str) -> Hole:
    pairs = (pair.split("=") for pair in lambda_text.split())
    variables = {name: parse_type(text) for name, text in pairs}
    return Hole(parse_type(type_text), mark == "=", mark == "#", variables)


def read_signatures() -> Iterator[Signature]:
    for line in Path(__file__).with_name("signatures.txt").read_text(encoding="utf-8").splitlines():
        if header := re.fullmatch(r"\[(\w+)\]", line):
            section = header[1]
        elif line and not line.startswith("#"):
            names, result_text, template = line.split(" :: ")
            result = None if result_text == "-" else parse_type(result_text)
            holes = [parse_hole(*groups) for groups in HOLE.findall(template)]
            for aliases, own in re.findall(r"\((.+?)\)|(\S+)", names):
                for name in (aliases or own).split():
                    text = template.replace("@", name)
                    yield Signature(section, name, bool(aliases), result, text, holes)


SIGNATURES = list(read_signatures())
