"""The 22 queries of TPC-H on Hudi tables, with one build of Parka or several taking turns."""

import argparse
import statistics
import tempfile
from pathlib import Path

from bench.engines import PARKA, run_process
from tools import tpc


def run_sql(program: Path, warehouse: Path, sql: str, flags: list[str]) -> float:
    command = ("sql", f"--warehouse={warehouse}", "--format=json", "-c", sql, *flags)
    return run_process(program, *command).seconds


def measure(
    programs: list[Path], scale: float, runs: int, flags: list[str]
) -> dict[str, list[float]]:
    """The median seconds of each query, for each program. Each reads tables that it loaded."""
    with tempfile.TemporaryDirectory(prefix="parka-bench-") as folder:
        data = Path(folder) / "data"
        tpc.generate("tpch", scale, data)
        builds = [(program, Path(folder) / str(i)) for i, program in enumerate(programs)]
        for build in builds:
            run_sql(*build, tpc.load_script(data), flags)
        results = {}
        for name in tpc.QUERIES["tpch"]:
            sql = tpc.query_text("tpch", name)
            # The first round only warms the caches.
            _, *rounds = ([run_sql(*b, sql, flags) for b in builds] for _ in range(runs + 1))
            results[name] = [statistics.median(times) for times in zip(*rounds, strict=True)]
        return results


def report(labels: list[str], results: dict[str, list[float]]) -> str:
    columns = list(zip(*results.values(), strict=True))
    summary = {
        "Total": [sum(column) for column in columns],
        "Geometric mean": [statistics.geometric_mean(column) for column in columns],
    }
    rows = [["Query", *labels, *(f"{label} / {labels[0]}" for label in labels[1:])]]
    rows.append(["---"] * len(rows[0]))
    for name, times in (results | summary).items():
        ratios = (f"{seconds / times[0]:.2f}×" for seconds in times[1:])
        rows.append([name, *(f"{seconds:.3f} s" for seconds in times), *ratios])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.tpch", description=__doc__)
    parser.add_argument(
        "--parka", type=Path, action="append", help="may be repeated; ratios are to the first"
    )
    parser.add_argument("--scale", type=float, default=1, help="1 has six million line items")
    parser.add_argument("--runs", type=int, default=3, help="of each query; the median counts")
    parser.add_argument("--memory-limit", help="Parka's own, by default")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    programs = [program.absolute() for program in arguments.parka or [PARKA]]
    flags = [f"--memory-limit={arguments.memory_limit}"] * bool(arguments.memory_limit)
    results = measure(programs, arguments.scale, arguments.runs, flags)
    labels = [chr(ord("A") + i) for i in range(len(programs))]
    print(f"TPC-H at scale {arguments.scale:g}, timing whole processes.\n")
    for label, program in zip(labels, programs, strict=True):
        print(f"- {label}: `{program}`")
    print(f"\n{report(labels, results)}")


if __name__ == "__main__":
    main()
