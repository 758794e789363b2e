"""TPC-H on merge-on-read tables with 1% of their rows in logs, beside DuckDB on plain Parquet."""

import argparse
import math
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench.engines import PARKA, Measurement, run_peer, run_process
from bench.tpch import report
from tools import tpc

KEYS = {
    "customer": "c_custkey",
    "lineitem": "l_orderkey,l_linenumber",
    "nation": "n_nationkey",
    "orders": "o_orderkey",
    "part": "p_partkey",
    "partsupp": "ps_partkey,ps_suppkey",
    "region": "r_regionkey",
    "supplier": "s_suppkey",
}


def run_sql(warehouse: Path, sql: str) -> Measurement:
    return run_process(PARKA, "sql", f"--warehouse={warehouse}", "--format=json", "-c", sql)


def load(data: Path, warehouse: Path) -> None:
    """The logs have rows with the values that they had, so the queries' answers stand."""
    for table, key in KEYS.items():
        rows = f"SELECT * FROM parquet.`{data / table}.parquet`"
        run_sql(
            warehouse,
            f"""CREATE TABLE {table} USING hudi TBLPROPERTIES (type = 'mor', primaryKey = '{key}')
                AS {rows};
                INSERT INTO {table} {rows} WHERE pmod(hash({key}), 100) = 0""",
        )
    if not list(warehouse.rglob("lineitem/.*.log.*")):
        sys.exit("the upsert wrote no logs")


def is_same(ours: Any, theirs: Any) -> bool:
    """Spark rounds a quotient of decimals, where DuckDB gives a double."""
    if isinstance(theirs, float):
        return math.isclose(float(ours), theirs, rel_tol=1e-9, abs_tol=1e-4)
    return bool(ours == theirs)


def measure(name: str, data: Path, warehouse: Path, runs: int) -> list[float]:
    sql = tpc.query_text("tpch", name)
    # The first round only warms the caches.
    (theirs, ours), *rounds = (
        (run_peer("parquet.query_files", data, sql), run_sql(warehouse, sql))
        for _ in range(runs + 1)
    )
    values = [value for row in ours.row for value in row.values()]
    expected = [value for row in theirs.row for value in row]
    if len(values) != len(expected) or not all(map(is_same, values, expected)):
        sys.exit(f"Parka's rows of {name} aren't DuckDB's")
    return [statistics.median(one.seconds for one in side) for side in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.tpch_logs", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 has six million line items")
    parser.add_argument("--runs", type=int, default=3, help="of each query; the median counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="parka-bench-") as folder:
        data, warehouse = Path(folder, "data"), Path(folder, "warehouse")
        tpc.generate("tpch", arguments.scale, data)
        load(data, warehouse)
        results = {
            name: measure(name, data, warehouse, arguments.runs) for name in tpc.QUERIES["tpch"]
        }
    print(report(["DuckDB", "Parka"], results))


if __name__ == "__main__":
    main()
