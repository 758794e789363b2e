"""Each of these starts a Spark of its own."""

import multiprocessing
import os
import signal
import subprocess
import zipfile

import jar_on_cluster
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from jar_tables import assert_is_sound

import parka
from tools import catalog_servers
from tools.jar import RELEASES, compile_scala
from tools.java_hudi import ROOT, parka_jar
from tools.toolchain import PARTS

pytestmark = pytest.mark.long


def in_own_process(function, *arguments):
    """Returns its exit status."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join(900)
    return process.exitcode


def test_a_write_outlives_an_executor_and_speculation(tmp_path, release):
    assert in_own_process(jar_on_cluster.lose_an_executor, release, tmp_path) == 0
    assert_is_sound(tmp_path / "t")


def test_a_killed_streaming_driver_applies_each_batch_once(tmp_path, release):
    (tmp_path / "in").mkdir()
    for i in range(4):
        pq.write_table(pa.table({"id": [i]}), tmp_path / "in" / f"{i}.parquet")
    assert in_own_process(jar_on_cluster.stream, release, tmp_path, "parka", 2) == -signal.SIGKILL
    recorded = len(list((tmp_path / "checkpoint" / "commits").glob("[0-9]")))
    assert (recorded, parka.read(tmp_path / "t").to_arrow().num_rows) == (1, 2)
    assert in_own_process(jar_on_cluster.stream, release, tmp_path, "parka", None) == 0
    for table in ("t", "copy"):
        assert sorted(parka.read(tmp_path / table).to_arrow()["id"].to_pylist()) == [0, 1, 2, 3]


def test_streams_go_on_from_the_checkpoints_of_hudis_jar(tmp_path, release):
    (tmp_path / "in").mkdir()
    for i, jar in enumerate(["hudi", "parka"]):
        for key in (2 * i, 2 * i + 1):
            pq.write_table(pa.table({"id": [key]}), tmp_path / "in" / f"{key}.parquet")
        assert in_own_process(jar_on_cluster.stream, release, tmp_path, jar, None) == 0
        for file in (tmp_path / "checkpoint" / "commits").glob("*1*"):
            file.unlink()
    for table in ("t", "copy"):
        assert sorted(parka.read(tmp_path / table).to_arrow()["id"].to_pylist()) == [0, 1, 2, 3]


def test_sql_keeps_a_metastores_entries(tmp_path, release, hive2):
    assert in_own_process(jar_on_cluster.use_a_metastore, release, tmp_path, hive2) == 0
    found = parka.sql("SELECT id, note FROM shop.t ORDER BY id", catalog=f"hms://{hive2}")
    assert found.to_pylist() == [{"id": 1, "note": None}, {"id": 3, "note": "new"}]


def test_the_constants_are_hudis(tmp_path, release):
    assert in_own_process(jar_on_cluster.compare_constants, release, tmp_path) == 0


def test_the_scala_example(tmp_path, release, s3, topic):
    if release != "3.5":
        pytest.skip("the tests have Spark's Kafka connector only for 3.5")
    (classes := tmp_path / "classes").mkdir()
    compile_scala(release, [ROOT / "examples/scala/Trips.scala"], classes, parka_jar(release))
    with zipfile.ZipFile(tmp_path / "trips.jar", "w") as jar:
        for file in classes.iterdir():
            jar.write(file, file.name)
    topic.send({"id": key, "ts": 9, "fare": key + 0.5, "city": "bern"} for key in (5, 6))
    home, table = PARTS[RELEASES[release].part].folder / "pyspark", s3.new_folder()
    jars = [parka_jar(release), *PARTS["spark-kafka"].folder.glob("*.jar")]
    settings = {f"spark.hadoop.{key}": value for key, value in s3.settings().items()}
    settings |= {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    variables = {
        "JAVA_HOME": str(PARTS["test"].folder / "lib/jvm"),
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    (tmp_path / "hive").mkdir()
    with catalog_servers.hive_metastore(tmp_path / "hive", 2, s3.settings()) as metastore:
        command = [
            home / "bin/spark-submit",
            "--master=local[2]",
            f"--jars={','.join(map(str, jars))}",
        ]
        command += [f"--conf={key}={value}" for key, value in settings.items()]
        command += [
            "--class=Trips",
            "trips.jar",
            table,
            topic.settings["bootstrap.servers"],
            topic.name,
        ]
        command += [tmp_path / "checkpoint", f"thrift://{metastore}"]
        job = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert job.returncode == 0, job.stderr[-5000:]
        by_name = parka.read(f"hms://{metastore}/default/trips_rt", options=s3.settings())
        assert sorted(by_name.to_arrow()["id"].to_pylist()) == [1, 3, 4, 5, 6]
    assert job.stdout.splitlines() == [
        "now: [1,11.0] [3,30.0] [4,40.0]",
        "as loaded: [1,10.0] [2,20.0] [3,30.0]",
        "since then: [1,11.0] [4,40.0]",
        "after the stream: [1,11.0] [3,30.0] [4,40.0] [5,5.5] [6,6.5]",
    ]
