"""One step of a Python peer, in a process of its own so that its peak memory can be told.

Usage: python -m bench.peers MODULE.FUNCTION ARGUMENT...   Prints [seconds, result] as JSON.
"""

import importlib
import json
import sys
import time

from tools.toolchain import PARTS


def main() -> None:
    sys.path.insert(0, str(PARTS["peers"].folder))
    module, name = sys.argv[1].split(".")
    function = getattr(importlib.import_module(f"bench.peers.{module}"), name)
    if duckdb := sys.modules.get("duckdb"):
        duckdb.execute("SET enable_progress_bar = false")  # It would go to standard output.
    start = time.perf_counter()
    result = function(*sys.argv[2:])
    print(json.dumps([time.perf_counter() - start, result], default=float))


if __name__ == "__main__":
    main()
