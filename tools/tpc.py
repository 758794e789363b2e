"""The queries and data of TPC-H and TPC-DS, from the toolchain's part `tpc`."""

import re
import subprocess
import tempfile
from pathlib import Path

from tools.toolchain import CACHE, PARTS, installed

# These queries of TPC-DS are two statements each.
IN_TWO_PARTS = (14, 23, 24, 39)
QUERIES = {
    "tpch": [f"q{n}" for n in range(1, 23)],
    "tpcds": [
        f"q{n}{part}" for n in range(1, 100) for part in (("a", "b") if n in IN_TWO_PARTS else [""])
    ],
}


def query_text(suite: str, name: str) -> str:
    text = (installed("tpc") / suite / f"{name}.sql").read_text()
    # The specification has renamed this column since Spark took the queries.
    text = re.sub(r"\bc_last_review_date\b", "c_last_review_date_sk", text)
    return re.sub(r"(?m)^--.*", "", text).strip()


def generate(suite: str, scale: float, folder: Path) -> None:
    """Writes a Parquet file for each table."""
    program = installed("tpc") / "bin" / "tpcgen-cli"
    flags = [f"--scale-factor={scale}", f"--output-dir={folder}", "--quiet"]
    subprocess.run([program, suite, "parquet", *flags], check=True)
    (folder / "dbgen_version.parquet").unlink(missing_ok=True)


def cached_data(suite: str, scale: float) -> Path:
    """The folder of `generate`'s files, which is named by the versions and the scale."""
    folder = CACHE / f"{PARTS['tpc'].folder.name}-data" / f"{suite}-{scale}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            generate(suite, scale, Path(scratch) / "data")
            (Path(scratch) / "data").rename(folder)
    return folder


def load_script(data: Path) -> str:
    """Makes a Hudi table of each file."""
    return ";\n".join(
        f"CREATE TABLE {file.stem} USING hudi TBLPROPERTIES (primaryKey='') "
        f"AS SELECT * FROM parquet.`{file}`"
        for file in sorted(data.glob("*.parquet"))
    )
