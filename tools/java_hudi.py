"""Starts Spark, with Java Hudi: the reference of the tests, and a peer of the benchmark."""

import os
import sys
from pathlib import Path
from typing import Any

from tools.jar import RELEASES, jar_name
from tools.toolchain import HUDI_VERSION, PARTS

ROOT = Path(__file__).resolve().parent.parent
HUDI_SETTINGS = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
}


PARKA_SETTINGS = HUDI_SETTINGS | {
    "spark.kryo.registrator": "parka.spark.HoodieSparkKryoRegistrar",
    "spark.sql.extensions": "parka.spark.HoodieSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "parka.spark.HoodieCatalog",
}


def parka_jar(release: str = "3.5") -> Path:
    return ROOT / "dist" / jar_name(release)


def with_parka_jar(release: str = "3.5") -> dict[str, str]:
    """Settings for start_spark."""
    return PARKA_SETTINGS | {"spark.jars": str(parka_jar(release))}


def start_spark(
    scratch: Path,
    memory: str,
    cores: int,
    shuffle_partitions: int,
    hudi: str | None = HUDI_VERSION,
    jvm_flags: str = "",
    executor_mebibytes: int = 0,
    more_settings: dict[str, str] | None = None,
    zone: str = "UTC",
    release: str = "3.5",
) -> Any:
    """With `executor_mebibytes`, each core is an executor process of its own.

    `zone` is the JVM's, in which Hudi tells the time. The SQL session's is always UTC.
    """
    home = PARTS[RELEASES[release].part].folder
    if release == "3.5":
        parts = [f"hudi-{hudi}"] * bool(hudi) + ["s3a", "spark-kafka"]
    else:
        parts = ["hudi-for-spark-4"] * bool(hudi)
    jars = ":".join(f"{PARTS[name].folder}/*" for name in parts)
    sys.path.append(str(home))
    os.environ.update(
        JAVA_HOME=str(PARTS["test"].folder / "lib" / "jvm"),
        SPARK_HOME=str(home / "pyspark"),
        SPARK_SCALA_VERSION=RELEASES[release].scala,
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
    )
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.extraClassPath": jars,
        "spark.executor.extraClassPath": jars,
        "spark.executor.extraJavaOptions": f"-Duser.timezone={zone} {jvm_flags}",
        "spark.executor.memory": f"{executor_mebibytes or 1024}m",
        "spark.executorEnv.PYTHONPATH": f"{ROOT / 'build/release/python'}:{ROOT / 'tests'}",
        "spark.driver.extraJavaOptions": f"-Duser.timezone={zone} {jvm_flags}",
        "spark.driver.memory": memory,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": scratch / "spark-warehouse",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": shuffle_partitions,
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
        "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    }
    master = (
        f"local-cluster[{cores},1,{executor_mebibytes}]"
        if executor_mebibytes
        else f"local[{cores}]"
    )
    builder = SparkSession.builder.master(master)
    for key, value in (settings | (HUDI_SETTINGS if hudi else {}) | (more_settings or {})).items():
        builder = builder.config(key, str(value))
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


def write_hudi(frame: Any, table: Path | str, options: dict[str, str]) -> None:
    # Hudi's timeline server would listen on every interface.
    every_write = {"hoodie.table.name": Path(table).name, "hoodie.embed.timeline.server": "false"}
    frame.write.format("hudi").options(**every_write | options).mode("append").save(str(table))
