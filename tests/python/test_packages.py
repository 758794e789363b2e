"""What is installed, tried outside the checkout and the toolchain."""

import os
import re
import shutil
import subprocess

import pyarrow as pa
import pytest
from harness import BUILD, ROOT

from tools.toolchain import CACHE, PARTS

TOOLS = PARTS["build"].folder / "bin"
PLAIN = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "MAKE"))}
PLAIN["PATH"] = ":".join(part for part in PLAIN["PATH"].split(":") if str(CACHE) not in part)
STARTS = {
    "first": "import pyarrow, polars, duckdb, parka",
    "last": "import parka, duckdb, polars, pyarrow",
    # As in a C++ program, the system's libstdc++ comes first in every search for a symbol.
    "global": "import ctypes; ctypes.CDLL('libstdc++.so.6', ctypes.RTLD_GLOBAL)\n"
    "import pyarrow, polars, duckdb, parka",
}
MAIN_JOB = """
{start}
rows = dict(id=[1, 2], name=["a", "b"])
for data in pyarrow.table(rows), polars.DataFrame(rows), duckdb.sql("SELECT 2 AS id, 'c' AS name"):
    parka.write("{table}", data, key="id", type="mor")
found = parka.sql("SELECT name FROM hudi_scan('{table}') ORDER BY id")
assert duckdb.sql("FROM found").fetchall() == [("a",), ("c",)]
stored = parka.read("{table}")
assert polars.DataFrame(stored).shape == pyarrow.table(stored).shape == (2, 2)
# This message has a number from a C++ stream, which crashes if two libstdc++ share their locales.
open("bad.csv", "w").write("a\\nb\\n")
try:
    parka.sql("FROM read_csv('bad.csv', columns={{'a': 'int'}})", dialect="duckdb").to_pylist()
    raise AssertionError("no error")
except parka.ParkaError as error:
    assert "Line: 2" in str(error)
assert "{cache}" not in open("/proc/self/maps").read()
"""


def run(*command, cwd):
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=PLAIN, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def test_only_our_symbols_are_exported(tmp_path):
    library = BUILD / "python/parka/lib/libparka.so"
    symbols = run(
        TOOLS / "x86_64-conda-linux-gnu-nm", "-Dj", "--defined-only", library, cwd=tmp_path
    ).split()
    headers = (ROOT / "include/parka" / name for name in ("engine.h", "jobs.h", "distributed.h"))
    declared = re.findall(r"\b(parka_\w+)\(", "".join(path.read_text() for path in headers))
    assert set(symbols) == set(declared)


def test_bash_completes_commands_and_flags(parka):
    script = parka.run("completion", "bash").stdout
    for words, expected in {"parka ing": "ingest", "parka clean --keep-h": "--keep-hours"}.items():
        ask = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _parka; echo ${{COMPREPLY[@]}}"
        assert run("bash", "-c", script + ask, cwd=parka.folder) == expected + "\n"


def plain_venv(folder, *packages):
    """Its pyarrow has libraries of the same names as the toolchain's Arrow."""
    run("python3", "-m", "venv", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    others = f"pyarrow=={pa.cpp_version_info.major}.*", "polars", "duckdb"
    run(python, "-m", "pip", "install", "--no-compile", *packages, *others, cwd=folder)
    return python


def run_main_job(*python, cwd):
    for table, start in STARTS.items():
        run(*python, "-c", MAIN_JOB.format(start=start, table=table, cache=CACHE), cwd=cwd)


def check_installed_package(folder, package):
    python = plain_venv(folder, package)
    run_main_job(python, cwd=folder)
    command = python.with_name("parka")
    assert run(command, "read", "last", "--format=csv", cwd=folder) == "id,name\n1,a\n2,c\n"

    (information,) = folder.glob("venv/lib/*/site-packages/parka-*.dist-info")
    (version,) = re.findall(r"project\(parka VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert information.name == f"parka-{version}.dist-info"
    (glibc,) = re.findall(r"glibc 2\.(\d+) or later", (ROOT / "docs/python.md").read_text())
    assert f"Tag: py3-none-manylinux_2_{glibc}_x86_64\n" in (information / "WHEEL").read_text()

    # The command doesn't load the library.
    (information.parent / "parka/lib/libparka.so").unlink()
    assert version in run(command, "--version", cwd=folder)


@pytest.mark.long
def test_the_wheel_runs_the_main_job(tmp_path):
    run("make", "wheel", f"DIST={tmp_path}", cwd=ROOT)
    (wheel,) = tmp_path.glob("parka-*-py3-none-manylinux_*_x86_64.whl")
    check_installed_package(tmp_path, wheel)


@pytest.mark.long
def test_an_install_from_git_runs_the_main_job(tmp_path):
    check_installed_package(tmp_path, f"git+file://{ROOT}")


@pytest.mark.long
def test_the_build_trees_package_runs_the_main_job(tmp_path):
    run_main_job("env", f"PYTHONPATH={BUILD / 'python'}", plain_venv(tmp_path), cwd=tmp_path)


@pytest.mark.long
def test_another_cmake_project_builds_against_the_library_and_upserts(parka, tmp_path):
    run(TOOLS / "cmake", "--install", BUILD, "--strip", "--prefix", "first", cwd=tmp_path)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    shutil.copytree(ROOT / "examples/cpp", tmp_path / "project")
    compiler = shutil.which("g++", path=PLAIN["PATH"]) or TOOLS / "x86_64-conda-linux-gnu-g++"
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    run(TOOLS / "cmake", "-S", "project", "-B", "build", *settings, cwd=tmp_path)
    run(TOOLS / "cmake", "--build", "build", cwd=tmp_path)
    assert run(tmp_path / "build/upsert", "t", cwd=tmp_path).endswith(
        "1 inserted, 1 updated\n3 rows\n"
    )
    # Row 3 has a file group of its own, whose random name decides where it comes.
    header, *rows = run(prefix / "bin/parka", "read", "t", "--format=csv", cwd=tmp_path).split()
    assert (header, sorted(rows)) == ("id,name", ["1,a", "2,c", "3,d"])
