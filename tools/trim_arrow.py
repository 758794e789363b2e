"""Copies conda-forge's libarrow without its need of the libraries that Parka never calls.

That build has file systems for three clouds, ORC and OpenTelemetry, which bring a hundred libraries
and most of a small command's time. conda-forge has no leaner one. In the copy, what Arrow would
call in them is abort().

Usage: trim_arrow.py ENVIRONMENT DESTINATION SCRATCH
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

UNUSED = re.compile(r"lib(absl|aws|azure|google|opentelemetry|orc|protobuf)")
# Arrow starts OpenTelemetry if this is set, as it may be for pyarrow.
TRACING_VARIABLE = b"ARROW_TRACING_BACKEND\0"


def trim_arrow(environment: Path, destination: Path, scratch: Path) -> None:
    def tool(name: str, *arguments: str | Path) -> str:
        return subprocess.check_output([environment / "bin" / name, *arguments], text=True)

    def symbols(which: str, *libraries: Path) -> dict[str, str]:
        """Each one's kind, as a letter of nm's."""
        listing = tool("x86_64-conda-linux-gnu-nm", "-D", f"--{which}-only", *libraries)
        return {name: kind for kind, name in re.findall(r" (\w) (\S+)\n", listing)}

    folder = environment / "lib"
    original = folder / "libarrow.so"
    unused = list(filter(UNUSED.match, tool("patchelf", "--print-needed", original).split()))
    theirs = symbols("defined", *(folder / name for name in unused))
    with (scratch / "names").open("w") as names:
        for name in sorted(symbols("undefined", original).keys() & theirs):
            # Any constant of libc's will do for their data, which is never read.
            print(name, "abort" if theirs[name] in "TW" else "in6addr_any", file=names)

    code = original.read_bytes()
    assert TRACING_VARIABLE in code
    destination.mkdir()
    copy = destination / tool("patchelf", "--print-soname", original).strip()
    copy.write_bytes(code.replace(TRACING_VARIABLE, TRACING_VARIABLE.replace(b"ARROW", b"_NONE")))
    tool("x86_64-conda-linux-gnu-strip", "-s", copy)
    tool("patchelf", "--rename-dynamic-symbols", scratch / "names", copy)
    removals = [word for name in unused for word in ("--remove-needed", name)]
    tool("patchelf", *removals, "--force-rpath", "--set-rpath", folder, copy)


if __name__ == "__main__":
    trim_arrow(*map(Path, sys.argv[1:]))
