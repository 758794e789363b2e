"""How the time of a SQL statement grows with its length and depth, up to the stated limits."""

import resource
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.engines import PARKA, run_process

RUNS = 3


def nested(template: str, depth: int, innermost: str) -> str:
    before, after = template.split("#")
    return before * depth + innermost + after * depth


def listed(template: str, count: int, separator: str = ", ") -> str:
    return separator.join(template.format(i=i, next=i + 1) for i in range(count))


# The greatest size of each shape, and its statement for a size.
SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "Values in an IN list": (
        200_000,
        lambda n: f"SELECT count(*) FROM range(9) WHERE id IN ({listed('{i}', n)})",
    ),
    "Rows of VALUES": (100_000, lambda n: f"SELECT sum(col1) FROM VALUES {listed('({i}, 1)', n)}"),
    "Conditions joined by OR": (
        20_000,
        lambda n: f"SELECT count(*) FROM range(9) WHERE {listed('id = {i}', n, ' OR ')}",
    ),
    "Conditions joined by AND": (
        20_000,
        lambda n: f"SELECT count(*) FROM range(9) WHERE {listed('id <> {i}', n, ' AND ')}",
    ),
    "Branches of a CASE": (
        20_000,
        lambda n: f"SELECT max(CASE {listed('WHEN id = {i} THEN {i}', n, ' ')} END) FROM range(9)",
    ),
    "Columns": (8_000, lambda n: f"SELECT {listed('id + {i} AS c{i}', n)} FROM range(1)"),
    "Operators within each other": (
        960,
        lambda n: f"SELECT sum({listed('id', n, ' + ')}) FROM range(9)",
    ),
    "Calls within each other": (
        192,
        lambda n: f"SELECT sum({nested('abs(#)', n, 'id')}) FROM range(9)",
    ),
    "Subqueries within each other": (
        192,
        lambda n: nested("SELECT id + 1 AS id FROM (#) WHERE id > 0", n, "SELECT 1 AS id"),
    ),
    "Queries of a WITH": (
        480,
        lambda n: (
            f"WITH t0 AS (SELECT 0 AS v), {listed('t{next} AS (SELECT v + 1 AS v FROM t{i})', n)}"
            f" TABLE t{n}"
        ),
    ),
    "Operands of UNION ALL": (
        2_000,
        lambda n: f"SELECT count(*) FROM ({listed('SELECT {i}', n, ' UNION ALL ')})",
    ),
}


def processor_seconds(statement: str, folder: Path) -> float:
    """The median of several runs."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    script = folder / "statement.sql"
    script.write_text(statement)
    times = []
    for _ in range(RUNS):
        before = used()
        run_process(PARKA, "sql", f"--warehouse={folder}", "--format=json", "-f", script)
        times.append(used() - before)
    return statistics.median(times)


def main() -> None:
    print("| Shape | Size | A quarter of it | Half | All | All / a quarter |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="parka-bench-") as folder:
        for name, (size, statement) in SHAPES.items():
            times = [processor_seconds(statement(size // by), Path(folder)) for by in (4, 2, 1)]
            shown = " | ".join(f"{seconds:.2f} s" for seconds in times)
            print(f"| {name} | {size:,} | {shown} | {times[2] / times[0]:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
