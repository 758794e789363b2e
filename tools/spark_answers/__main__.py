"""Records Spark's answers. From the repository's root, with the test environment's Python:

    cases=tests/sql/answers
    python -m tools.spark_answers queries $cases/queries.sql $cases/queries.jsonl.xz
    python -m tools.spark_answers functions $cases/functions.jsonl.xz
    python -m tools.spark_answers generate --seed 1 --count 3000 $cases/generated.jsonl.xz

answer_file.py describes the output.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from tools.spark_answers.answer_file import Case, write_cases
from tools.spark_answers.functions import function_cases
from tools.spark_answers.generator import generated_cases
from tools.spark_answers.queries import query_cases
from tools.spark_answers.recorder import Recorder


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tools.spark_answers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    queries = commands.add_parser("queries", help="a file of queries, one a line")
    queries.add_argument("file", type=Path)
    functions = commands.add_parser("functions", help="cases for each built-in function")
    generate = commands.add_parser("generate", help="random expressions")
    generate.add_argument("--seed", type=int, required=True)
    generate.add_argument("--count", type=int, required=True)
    for command in (queries, functions, generate):
        command.add_argument("out", type=Path, help="NAME.jsonl, or NAME.jsonl.xz")
    return parser.parse_args()


def cases(recorder: Recorder, arguments: argparse.Namespace) -> Iterator[Case]:
    if arguments.command == "queries":
        return query_cases(recorder, arguments.file)
    if arguments.command == "functions":
        return function_cases(recorder)
    return islice(generated_cases(recorder, arguments.seed), arguments.count)


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch, closing(Recorder(Path(scratch))) as recorder:
        count, errors = write_cases(arguments.out, cases(recorder, arguments))
    print(f"{count} cases, of which Spark fails {errors}")


if __name__ == "__main__":
    main()
