"""Runs clang-tidy on each unit that the build compiles, but not again on content that has passed.

Usage: python -m tools.tidy BUILD_FOLDER
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.toolchain import CACHE, PARTS

ROOT = Path(__file__).resolve().parent.parent
CLANG = PARTS["clang"].folder
PASSED = CACHE / "clang-tidy"


def with_includes(file: Path, found: set[Path]) -> set[Path]:
    """Adds the file and the project's headers that it includes. The others are in the toolchain."""
    file = file.resolve()
    if file not in found and file.exists():
        found.add(file)
        for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            with_includes(ROOT / name, found)  # As a unity file names its sources.
            with_includes(ROOT / "src" / name, found)
            with_includes(ROOT / "include" / name, found)
            with_includes(ROOT / "tests" / name, found)
            with_includes(file.parent / name, found)
    return found


def check(build: str, entry: dict[str, str]) -> bool:
    source = Path(entry["file"])
    content = hashlib.sha256(entry["command"].replace(str(ROOT), "").encode())
    content.update(CLANG.name.encode())
    for file in (ROOT / ".clang-tidy", *sorted(with_includes(source, set()))):
        content.update(file.read_bytes())
    record = PASSED / content.hexdigest()
    if record.exists():
        return True
    command = [str(CLANG / "bin" / "clang-tidy"), "--quiet", "-p", build, str(source)]
    command.append("--experimental-custom-checks")
    # The commands are GCC's, and name a warning and a parameter that only GCC has.
    command += ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Qunused-arguments"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        record.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = sys.argv[1]
    entries = json.loads((Path(build) / "compile_commands.json").read_text())
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda entry: check(build, entry), entries))
    print(f"clang-tidy: {sum(outcomes)} of {len(outcomes)} units passed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
