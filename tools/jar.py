"""Builds the jar for each release of Spark, with the Scala compiler that Spark itself brings."""

from __future__ import annotations

import argparse
import csv
import hashlib
import json
import re
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tools.isolate import isolate
from tools.toolchain import CACHE, PARTS, ROOT, installed, run

JVM = ROOT / "jvm"
JAVA = PARTS["test"].folder / "lib" / "jvm" / "bin"
NATIVE_FOLDER = "parka/spark/native/"
# Spark reads Kafka itself.
UNUSED_LIBRARIES = ("kafka", "sasl")


class Release(NamedTuple):
    part: str
    scala: str
    java: str


RELEASES = {"3.5": Release("spark", "2.12", "8"), "4.0": Release("spark-4", "2.13", "17")}


def version() -> str:
    (found,) = re.findall(r"project\(parka VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    return str(found)


def jar_name(spark: str) -> str:
    return f"parka-spark-{spark}_{RELEASES[spark].scala}-{version()}.jar"


def digest(files: Iterable[Path]) -> str:
    content = hashlib.sha256()
    for file in sorted(files):
        content.update(file.name.encode() + file.read_bytes())
    return content.hexdigest()[:16]


def write_constants(folder: Path) -> list[Path]:
    """Hudi's are methods of Scala objects, but for HoodieWriteConfig's, which are Java's fields."""
    members: dict[str, list[str]] = {}
    with (JVM / "constants.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            kind, value = "String", json.dumps(row["text"])
            if row["type"] == "option":
                default = "null" if row["default"] == "-" else json.dumps(row["default"])
                kind, value = "ConfigProperty", f"new ConfigProperty({value}, {default})"
            members.setdefault(row["class"], []).append(
                f"public static final {kind} {row['name']} = {value};"
                if row["class"] == "HoodieWriteConfig"
                else f"val {row['name']}: {kind} = {value}"
            )
    files = []
    for name, lines in members.items():
        is_java = name == "HoodieWriteConfig"
        files.append(folder / f"{name}.{'java' if is_java else 'scala'}")
        head = f"public final class {name}" if is_java else f"object {name}"
        files[-1].write_text("\n".join(["package parka.spark;", head + " {", *lines, "}"]))
    return files


def compile_scala(spark: str, sources: Iterable[Path], classes: Path, *jars: Path) -> None:
    release = RELEASES[spark]
    libraries = sorted((installed(release.part) / "pyspark" / "jars").glob("*.jar"))
    path = ":".join(map(str, [*libraries, *jars]))
    compiler = ["-Xss8m", "-XX:TieredStopAtLevel=1", "-cp", path, "scala.tools.nsc.Main"]
    # Scala 2.12 lacks what 2.13 has in place of its deprecated collection methods.
    checks = [
        "-Xlint:-missing-interpolator,-infer-any,_",
        "-Wconf:cat=deprecation:s",
        "-Xfatal-warnings",
    ]
    run(
        JAVA / "java",
        *compiler,
        "-usejavacp",
        "-release",
        release.java,
        *checks,
        "-d",
        classes,
        *sources,
    )


def compiled_classes(spark: str) -> Path:
    """They are kept by their sources' content."""
    sources = [*(JVM / "src").rglob("*.scala"), *(JVM / f"spark-{spark}").glob("*.scala")]
    name = digest([*sources, JVM / "constants.tsv", Path(__file__)])
    folder = CACHE / "scala" / f"{PARTS[RELEASES[spark].part].folder.name}-{name}"
    classes = folder / "classes"
    if not (folder / ".compiled").exists():
        shutil.rmtree(folder, ignore_errors=True)
        classes.mkdir(parents=True)
        constants = write_constants(folder)
        compile_scala(spark, sources + constants, classes)
        java = [file for file in constants if file.suffix == ".java"]
        run(
            JAVA / "javac",
            "--release",
            RELEASES[spark].java,
            "-nowarn",
            "-cp",
            classes,
            "-d",
            classes,
            *java,
        )
        (folder / ".compiled").touch()
    return classes


def native_archive(build: Path) -> Path:
    """A zip of the libraries. Those of the toolchain take long to pack, so their part is kept."""
    folder = build / "python" / "parka" / "lib"
    bridge = build / "jar" / "libparka_jni.so"
    isolate(build / "lib" / bridge.name, bridge, bridge.parent / "parka", takes_copies=False)
    files = {str(file.relative_to(folder)): file for file in sorted(folder.rglob("*.so*"))}
    files = {
        name: file
        for name, file in files.items()
        if not any(word in name for word in UNUSED_LIBRARIES)
    }
    files[bridge.name] = bridge
    theirs = {name: file for name, file in files.items() if not file.name.startswith("libparka")}
    kept = CACHE / f"jar-libraries-{digest(theirs.values())}.zip"
    if not kept.exists():
        add_files(bridge.with_name("libraries.zip"), "w", theirs, NATIVE_FOLDER)
        shutil.move(bridge.with_name("libraries.zip"), kept)
    archive = Path(shutil.copy(kept, bridge.with_name("native.zip")))
    add_files(archive, "a", {name: files[name] for name in files.keys() - theirs}, NATIVE_FOLDER)
    with zipfile.ZipFile(archive, "a") as zipped:
        zipped.writestr(NATIVE_FOLDER + "index", "\n".join(files))
    return archive


def add_files(archive: Path, mode: str, files: dict[str, Path], prefix: str = "") -> None:
    with zipfile.ZipFile(archive, "w" if mode == "w" else "a", zipfile.ZIP_DEFLATED) as zipped:
        for name, file in sorted(files.items()):
            zipped.write(file, prefix + name)


def files_in(folder: Path) -> dict[str, Path]:
    return {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that has the target parka_jni")
    parser.add_argument("destination", type=Path)
    parser.add_argument("sparks", nargs="+", choices=list(RELEASES))
    arguments = parser.parse_args()
    arguments.destination.mkdir(exist_ok=True)
    native = native_archive(arguments.build)
    for spark in arguments.sparks:
        jar = Path(shutil.copy(native, native.with_name("next.jar")))
        licences = {
            f"META-INF/{name}": ROOT / name
            for name in ("LICENSE", "NOTICE")
            if (ROOT / name).exists()
        }
        add_files(
            jar, "a", files_in(compiled_classes(spark)) | files_in(JVM / "resources") | licences
        )
        shutil.move(jar, arguments.destination / jar_name(spark))


if __name__ == "__main__":
    main()
