"""Drivers for test_on_a_cluster.py. Each runs in a process of its own."""

import csv
import os
import signal
import threading

from on_cluster import (
    BYTES_PER_ROW,
    EXPECTED,
    MEASURES,
    ROWS,
    kill_an_executor_as_it_writes,
    processes_with,
)

from tools.java_hudi import ROOT, parka_jar, start_spark, with_parka_jar

DRIVER_MEBIBYTES = 480


def start_cluster(release, scratch, **settings):
    settings = with_parka_jar(release) | settings
    memory = f"{DRIVER_MEBIBYTES}m"
    return start_spark(
        scratch,
        memory,
        2,
        2,
        None,
        executor_mebibytes=1536,
        more_settings=settings,
        release=release,
    )


def peak_mebibytes(process):
    with open(f"/proc/{process}/status") as status:
        (line,) = (line for line in status if line.startswith("VmHWM"))
    return int(line.split()[1]) >> 10


def lose_an_executor(release, scratch):
    """Its rows are three times the driver's heap."""
    eager = {"": "true", ".multiplier": "0", ".quantile": "0.5", ".efficiency.enabled": "false"}
    spark = start_cluster(
        release, scratch, **{f"spark.speculation{key}": value for key, value in eager.items()}
    )
    table, killed = scratch / "t", []
    options = {
        "primaryKey": "id",
        "preCombineField": "ts",
        "type": "mor",
        "hoodie.index.type": "RECORD_INDEX",
    }

    def write(ids, ts):
        note = f"repeat(sha2(string(id), 256), {BYTES_PER_ROW // 64}) AS note"
        rows = ids.selectExpr("id", f"{ts} AS ts", "concat('p', id % 3) AS p", note)
        rows.write.format("hudi").options(**options).partitionBy("p").mode("append").save(
            str(table)
        )

    threading.Thread(
        target=kill_an_executor_as_it_writes, args=(table, killed), daemon=True
    ).start()
    write(spark.range(0, ROWS, 1, 12), 1)
    assert killed
    write(spark.range(0, ROWS + 1, 100), 2)
    spark.sql(f"CREATE TABLE t USING hudi LOCATION '{table}'")
    spark.sql(
        "CALL run_compaction('run', 't', options => 'hoodie.compact.inline.max.delta.commits=1')"
    )
    for rows in ("t", "hudi_query('t', 'read_optimized')"):
        assert tuple(spark.sql(f"SELECT {', '.join(MEASURES)} FROM {rows}").first()) == EXPECTED
    (driver,) = processes_with(b"SparkSubmit")
    assert peak_mebibytes(driver) < ROWS * BYTES_PER_ROW >> 20
    spark.stop()


def stream(release, folder, jar, last_commit):
    """Files go into `t`, and that into `copy`. It is killed once `t` has had `last_commit`, before
    Spark has recorded that batch."""
    if jar == "hudi":
        spark = start_spark(folder, "2g", 2, 2, release=release)
    else:
        spark = start_cluster(release, folder)

    def start(rows, table, checkpoint):
        options = {
            "hoodie.table.name": table,
            "hoodie.embed.timeline.server": "false",
            "hoodie.datasource.write.operation": "insert",
            "hoodie.datasource.write.recordkey.field": "id",
        }
        writer = rows.writeStream.format("hudi").options(
            **options, checkpointLocation=str(folder / checkpoint)
        )
        return writer.trigger(availableNow=True).start(str(folder / table))

    def kill_after_the_commit(processes):
        while len(list(folder.glob("t/.hoodie/*.commit"))) < last_commit:
            pass
        for process in processes:
            os.kill(process, signal.SIGKILL)

    query = start(
        spark.readStream.schema("id long")
        .option("maxFilesPerTrigger", 1)
        .parquet(str(folder / "in")),
        "t",
        "checkpoint",
    )
    if last_commit:
        kill_after_the_commit(
            [*processes_with(b"SparkSubmit"), *processes_with(b"java"), os.getpid()]
        )
    query.awaitTermination()
    start(
        spark.readStream.format("hudi").load(str(folder / "t")).select("id"), "copy", "following"
    ).awaitTermination()
    spark.stop()


def use_a_metastore(release, scratch, address):
    settings = {
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.hive.metastore.uris": f"thrift://{address}",
    }
    spark = start_spark(
        scratch, "1g", 2, 2, None, more_settings=with_parka_jar(release) | settings, release=release
    )
    for statement in (
        f"CREATE DATABASE shop LOCATION '{scratch}/shop'",
        "USE shop",
        "CREATE TABLE t USING hudi PARTITIONED BY (p) OPTIONS (primaryKey 'id', type 'mor') "
        "AS SELECT id, concat('p', id) AS p FROM range(1, 3)",
        "ALTER TABLE t ADD COLUMNS (note STRING)",
        "INSERT INTO t VALUES (3, 'new', 'p3')",
        "DELETE FROM t WHERE id = 2",
        "CREATE TABLE gone (id INT) USING hudi",
        "DROP TABLE gone PURGE",
    ):
        spark.sql(statement)
    assert spark.sql("CALL show_commits('t')").count() == 4
    assert sorted(row.id for row in spark.table("t").collect()) == [1, 3]
    catalog = spark._jsparkSession.sharedState().externalCatalog()
    assert (
        "p=p3"
        in catalog.listPartitionNames("shop", "t", spark._jvm.scala.Option.empty()).toString()
    )
    assert not catalog.tableExists("shop", "gone")
    spark.stop()


def compare_constants(release, scratch):
    """With both jars, of which Hudi's then answers to its own name."""
    spark = start_spark(
        scratch, "1g", 1, 1, more_settings={"spark.jars": str(parka_jar(release))}, release=release
    )
    loader = spark._jvm.Thread.currentThread().getContextClassLoader()

    def members(name):
        kind = loader.loadClass(name)
        methods = {each.getName(): each for each in kind.getMethods() if each.getName().isupper()}
        fields = {each.getName(): each for each in kind.getFields()}
        return lambda member: (
            fields[member].get(None)
            if member in fields
            else methods[member].invoke(None, None)
            if member in methods
            else None
        )

    packages = {"HoodieWriteConfig": "org.apache.hudi.config"}
    with (ROOT / "jvm/constants.tsv").open() as file:
        listed = list(csv.DictReader(file, delimiter="\t"))
    compared = 0
    for name in {row["class"] for row in listed}:
        ours, theirs = (
            members(f"parka.spark.{name}"),
            members(f"{packages.get(name, 'org.apache.hudi')}.{name}"),
        )
        for row in (row for row in listed if row["class"] == name):
            pair = [ours(row["name"]), theirs(row["name"])]
            if pair[1] is not None:
                assert (
                    len({each.key() if row["type"] == "option" else each for each in pair}) == 1
                ), row
                compared += 1
    assert compared > 370
    spark.range(2).write.format("parka").option("primaryKey", "id").save(str(scratch / "t"))
    plans = [
        spark.read.format(name).load(str(scratch / "t"))._jdf.queryExecution().toString()
        for name in ("hudi", "parka")
    ]
    assert ["Parka" in plan for plan in plans] == [False, True]
    spark.stop()
