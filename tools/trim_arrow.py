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
    def tool(name: str, *arguments: str | Path) -> list[str]:
        program = environment / "bin" / name
        return subprocess.check_output([program, *arguments], text=True).split()

    def symbols(kind: str, *libraries: Path) -> set[str]:
        return set(tool("x86_64-conda-linux-gnu-nm", "-Dj", f"--{kind}-only", *libraries))

    folder = environment / "lib"
    original = folder / "libarrow.so"
    unused = [name for name in tool("patchelf", "--print-needed", original) if UNUSED.match(name)]
    imports = symbols("undefined", original) & symbols("defined", *(folder / n for n in unused))
    (scratch / "names").write_text("".join(f"{name} abort\n" for name in sorted(imports)))

    code = original.read_bytes()
    assert TRACING_VARIABLE in code
    destination.mkdir()
    copy = destination / tool("patchelf", "--print-soname", original)[0]
    copy.write_bytes(code.replace(TRACING_VARIABLE, TRACING_VARIABLE.replace(b"ARROW", b"_NONE")))
    tool("x86_64-conda-linux-gnu-strip", "-s", copy)
    tool("patchelf", "--rename-dynamic-symbols", scratch / "names", copy)
    removals = [word for name in unused for word in ("--remove-needed", name)]
    tool("patchelf", *removals, "--force-rpath", "--set-rpath", folder, copy)


if __name__ == "__main__":
    trim_arrow(*map(Path, sys.argv[1:]))
