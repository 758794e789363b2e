"""Fuzzes the Avro, log, Kryo, HFile, Parquet, CSV and SQL parsers under sanitizers.

The seeds are cut from the Hudi tables under a folder and from the SQL cases, or made here. Inputs
that fail are left in build/fuzz.
"""

import argparse
import io
import itertools
import json
import os
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tools.isolate import libraries_of
from tools.toolchain import PARTS

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / "build" / "release"
WORK = ROOT / "build" / "fuzz"
PARSERS = ("avro", "log", "kryo", "hfile", "parquet", "footer", "csv", "sql")
CODECS = """
    avro_decoder avro_json avro_schema delete_block hfile inflate kryo log_file row_source
    column_batcher flat_decoder header_checksums parquet_footer parquet_pages parquet_runs thrift
    csv_layout flat_column hash_index searchable_chunks stored_decimals
"""
CSV_SEEDS = (
    b"id,name\n1,a\n2,\n",
    b'\xef\xbb\xbfA title\r\n\r\nid; name\r\n1; "a;""b""\r\nc"\r\n2\r\n',
    b'id\tname|x\r1\t"open\r',
)
LARGEST_SEED = 24_000
DELETE_BLOCK, AVRO_BLOCK, HFILE_BLOCK = 1, 3, 4
SCHEMA_KEY = 2


def build(pool: ThreadPoolExecutor) -> Path:
    """Instruments the codecs, and takes all else from the release build."""
    environment = PARTS["build"].folder
    compiler: list[str | Path] = [
        PARTS["clang"].folder / "bin" / "clang++",
        "-fsanitize=fuzzer,address,undefined",
        "-fno-sanitize-recover=all",
        "-fno-sanitize=vptr",
        f"--gcc-toolchain={environment}",
    ]
    flags = [
        "-std=c++20",
        "-O1",
        "-g1",
        "-DNDEBUG",
        f"-I{ROOT}/src",
        f"-I{RELEASE}/generated",
        f"-isystem{environment}/include",
    ]

    def compile_one(source: Path) -> Path:
        output = WORK / f"{source.stem}.o"
        subprocess.run([*compiler, *flags, "-c", source, "-o", output], check=True)
        return output

    sources = [next((ROOT / "src").rglob(f"{name}.cc")) for name in CODECS.split()]
    sources += (ROOT / "src" / "sql" / "parser").glob("*.cc")
    objects = list(pool.map(compile_one, [*sources, *(ROOT / "tests" / "fuzz").glob("*.cc")]))
    (sql,) = RELEASE.glob("lib/libparka_sql-*.so")
    libraries = [f"-l:{name}" for name in libraries_of(sql)]
    search = [f"-L{environment}/lib", f"-Wl,-rpath,{environment}/lib"]
    # A unit of the release build may define again what has been instrumented, which comes first.
    commands = json.loads((RELEASE / "compile_commands.json").read_text())
    outputs = [RELEASE / command["output"] for command in commands]
    units = [
        unit
        for unit in outputs
        if re.match(r"src/(?!cli/)\w+/CMakeFiles/", str(unit.relative_to(RELEASE)))
    ]
    rest: list[str | Path] = ["-Wl,--allow-multiple-definition", *units, RELEASE / "libsnappy.a"]
    program = WORK / "fuzzer"
    subprocess.run([*compiler, *objects, *rest, *search, *libraries, "-o", program], check=True)
    return program


def seeds_in_log(data: bytes) -> Iterator[tuple[str, bytes]]:
    yield "log", data
    for block in re.finditer(rb"#HUDI#\0{5}...\0\0\0\x01", data, re.DOTALL):
        kind, entries = struct.unpack_from(">ii", data, block.end())
        at, header = block.end() + 8, {}
        for _ in range(entries):
            key, size = struct.unpack_from(">ii", data, at)
            header[key], at = data[at + 8 : at + 8 + size], at + 8 + size
        content = data[at + 8 : at + 8 + struct.unpack_from(">q", data, at)[0]]
        if kind == DELETE_BLOCK:
            yield "kryo", content
        elif kind == HFILE_BLOCK:
            yield "hfile", content
        elif kind == AVRO_BLOCK and len(content) > 12:
            record = content[12 : 12 + struct.unpack_from(">i", content, 8)[0]]
            yield "avro", header[SCHEMA_KEY] + b"\0" + record


def parquet_seeds() -> Iterator[bytes]:
    """Column chunks without checksums, each behind the byte that ExerciseChunk reads."""
    types = (pa.string(), pa.int32(), pa.int64(), pa.binary())
    codecs = ("none", "snappy", "gzip")
    for kind, codec, nullable, version, dictionary in itertools.product(
        range(4), range(3), (False, True), ("1.0", "2.0"), (False, True)
    ):
        values = pa.array(None if nullable and n % 7 < 2 else n // 3 % 40 for n in range(300))
        values = values.cast(pa.string()) if kind in (0, 3) else values
        schema = pa.schema([pa.field("c", types[kind], nullable)])
        file = io.BytesIO()
        pq.write_table(
            pa.table([values.cast(types[kind])], schema=schema),
            file,
            compression=codecs[codec],
            data_page_version=version,
            use_dictionary=dictionary,
            data_page_size=64,
            write_batch_size=100,
        )
        size = pq.read_metadata(file).row_group(0).column(0).total_compressed_size
        yield bytes([kind | nullable << 2 | codec << 3]) + file.getvalue()[4 : 4 + size]


def write_seeds(tables: Path) -> None:
    for parser, made in (("parquet", parquet_seeds()), ("csv", iter(CSV_SEEDS))):
        for number, seed in enumerate(made):
            (WORK / parser / f"seed-{number}").write_bytes(seed)
    cases = "".join(file.read_text() for file in (ROOT / "tests" / "sql" / "cases").iterdir())
    for number, sql in enumerate(
        re.findall(r"^(?:query|statement).*\n((?:[^-\n].*\n)+)", cases, re.M)
    ):
        (WORK / "sql" / f"seed-{number}").write_text(sql)
    for file in tables.rglob("*"):
        data = file.read_bytes() if file.is_file() else b""
        seeds = list(seeds_in_log(data)) if data.startswith(b"#HUDI#") else []
        seeds += [("avro", data)] * data.startswith(b"Obj\1")
        seeds += [("hfile", data)] * (file.suffix == ".hfile")
        seeds += [("footer", data)] * (file.suffix == ".parquet")
        for parser, seed in seeds:
            if len(seed) <= LARGEST_SEED:
                (WORK / parser / f"seed-{len(seed)}").write_bytes(seed)


def fuzz(program: Path, parser: str, seconds: int) -> bool:
    log = WORK / f"{parser}.log"
    limits = [f"-max_total_time={seconds}", "-timeout=30", "-malloc_limit_mb=512"]
    with log.open("w") as output:
        result = subprocess.run(
            [program, WORK / parser, *limits, f"-artifact_prefix={WORK}/{parser}-"],
            # Arrow's libraries aren't instrumented, so their vectors would look overrun.
            env=os.environ
            | {
                "PARKA_FUZZ": parser,
                "ARROW_DEFAULT_MEMORY_POOL": "system",
                "ASAN_OPTIONS": "detect_container_overflow=0",
            },
            stderr=output,
            check=False,
        )
    print(f"{parser}: {log.read_text(errors='replace').splitlines()[-1]}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--seconds", type=int, default=1200, help="for each parser")
    parser.add_argument("--only", nargs="+", choices=PARSERS, default=PARSERS)
    arguments = parser.parse_args()
    for name in PARSERS:
        (WORK / name).mkdir(parents=True, exist_ok=True)
    write_seeds(arguments.tables)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        program = build(pool)
        passed = list(pool.map(lambda name: fuzz(program, name, arguments.seconds), arguments.only))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
