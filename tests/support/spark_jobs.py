"""Jobs as they are written for Hudi's jar. None of them knows which jar it runs with.

Run as a program, it writes the answers of Java Hudi: `spark_jobs.py RELEASE FILE [JOB]...`.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from tools.java_hudi import start_spark

WRITE = "hoodie.datasource.write."
READ = "hoodie.datasource.read."
INCREMENTAL = {"hoodie.datasource.query.type": "incremental"}
TYPES = {"cow": "COPY_ON_WRITE", "mor": "MERGE_ON_READ"}
TRIPS = "id long, city string, ts long, fare double"
FIRST = [(1, "oslo", 10, 1.5), (2, "oslo", 10, 2.5), (3, "rome", 10, None), (4, "lima", 10, 4.5)]
SECOND = [(1, "oslo", 20, 11.0), (2, "oslo", 5, 12.0), (5, "rome", 20, 15.0), (5, "rome", 21, 16.0)]
VOLATILE = {"_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_file_name"}
JOBS = {}


def job(*variants):
    def register(function):
        for variant in variants or [None]:
            name = function.__name__ + (f"-{variant}" if variant else "")
            JOBS[name] = (function, [variant] if variant else [])
        return function

    return register


class Run:
    """One job's table and answers."""

    def __init__(self, spark, folder):
        self.spark = spark
        self.folder = folder
        self.path = str(folder / "t")
        self.answers = []
        self.options = {
            "hoodie.table.name": "t",
            WRITE + "recordkey.field": "id",
            WRITE + "partitionpath.field": "city",
            WRITE + "precombine.field": "ts",
            "hoodie.embed.timeline.server": "false",
        }

    def frame(self, rows, columns=TRIPS):
        return self.spark.createDataFrame(rows, columns).coalesce(1)

    def write(self, rows, operation="upsert", mode="append", columns=TRIPS, **more):
        frame = self.frame(rows, columns) if isinstance(rows, list) else rows
        options = self.options | {WRITE + "operation": operation} | more
        frame.write.format("hudi").options(**options).mode(mode).save(self.path)

    def read(self, **options):
        return self.spark.read.format("hudi").options(**options).load(self.path)

    def show(self, frame=None, without=()):
        frame = self.read() if frame is None else frame
        frame = self.spark.sql(frame) if isinstance(frame, str) else frame
        kept = frame.drop(*VOLATILE, *without)
        rows = sorted(repr(tuple(row)) for row in kept.collect())
        self.answers.append([frame.drop(*without).schema.simpleString(), *rows])

    def last_commit(self, frame=None):
        frame = self.read() if frame is None else frame
        return frame.agg({"_hoodie_commit_time": "max"}).first()[0]

    def sql(self, script):
        for statement in script.split(";\n"):
            if statement.split()[0] in ("SELECT", "SHOW"):
                self.show(statement)
            else:
                self.spark.sql(statement)

    @contextlib.contextmanager
    def failing(self):
        try:
            yield
        except Exception:
            self.answers.append(["fails"])
        else:
            self.answers.append(["succeeds"])

    def create(self, kind, name="t", more=""):
        self.sql(
            f"CREATE TABLE {name} (id BIGINT, city STRING, ts BIGINT, fare DOUBLE) USING hudi "
            f"PARTITIONED BY (city) TBLPROPERTIES (type = '{kind}', primaryKey = 'id', "
            f"preCombineField = 'ts'{more});\n"
            f"INSERT INTO {name} VALUES (1, 10, 1.5, 'oslo'), (2, 10, 2.5, 'oslo'), "
            "(3, 10, NULL, 'rome'), (4, 10, 4.5, 'lima')"
        )


@job(*TYPES)
def upserts_deletes_and_time_travel(run, kind):
    run.options |= {WRITE + "table.type": TYPES[kind], "hoodie.write.table.version": "6"}
    run.write(FIRST, mode="overwrite")
    first = run.last_commit()
    run.write([row for row in SECOND if row[0] != 2])
    second = run.last_commit()
    run.write([(3, "rome", 30, None)], "delete")
    run.show()
    run.show(run.read(**{"as.of.instant": first}))
    run.show(run.read(**{"hoodie.datasource.query.type": "read_optimized"}).where("city = 'oslo'"))
    run.show(run.read(**INCREMENTAL, **{READ + "begin.instanttime": first}))
    bounds = {READ + "begin.instanttime": "000", READ + "end.instanttime": second}
    run.show(run.read(**INCREMENTAL, **bounds))
    run.show(run.read().where("city IN ('rome', 'lima') AND fare > 4").select("fare", "id"))
    run.show(run.read().groupBy().count())
    run.show(run.spark.read.format("org.apache.hudi").load(run.path).orderBy("id").limit(2))


@job()
def operations(run):
    run.write(FIRST, "bulk_insert")
    run.write([(6, "oslo", 1, 6.5)], "insert")
    run.write(SECOND)
    run.show()
    run.write([(7, "rome", 1, 7.5)], "insert_overwrite")
    run.show()
    run.write([(0, "lima", 0, 0.0)], "delete_partition")
    run.show()
    marked = [(1, "oslo", 50, 0.0, True), (8, "oslo", 50, 8.5, False)]
    run.write(marked, columns=TRIPS + ", _hoodie_is_deleted boolean")
    run.show(without=["_hoodie_is_deleted"])


@job()
def save_modes(run):
    run.write(FIRST, mode="errorifexists")
    with run.failing():
        run.write(SECOND, mode="errorifexists")
    run.show()
    run.write(SECOND, mode="overwrite")
    run.show()
    run.write(FIRST[3:], "insert_overwrite", mode="overwrite")
    run.show()
    run.options |= {WRITE + "recordkey.field": "name", WRITE + "partitionpath.field": ""}
    run.write([("a", 1), ("a", 2), ("b", 1)], mode="overwrite", columns="name string, ts int")
    run.show()


@job("GLOBAL_BLOOM", "BUCKET", "RECORD_INDEX")
def indexes(run, index):
    run.options |= {"hoodie.index.type": index, "hoodie.bucket.index.num.buckets": "2"}
    if index == "RECORD_INDEX":
        run.options["hoodie.metadata.record.index.enable"] = "true"
        run.options["hoodie.record.index.update.partition.path"] = "true"
    run.write(FIRST)
    run.write([(1, "rome", 20, 9.0), (2, "oslo", 20, 8.0), (9, "lima", 20, 7.0)])
    run.show()


@job()
def keys_and_folders(run):
    del run.options[WRITE + "partitionpath.field"]
    run.options |= {WRITE + "recordkey.field": "id,ts", WRITE + "hive_style_partitioning": "true"}
    rows = run.frame([*FIRST, (5, None, 10, 0.0), (6, "", 10, 0.0)]).selectExpr(
        "int(id % 2) AS odd", "*"
    )
    rows.write.format("hudi").options(**run.options).partitionBy("city", "odd").save(run.path)
    run.show()
    run.show(run.read().where("odd = 1 AND city IS NULL"))


@job()
def without_a_key(run):
    options = {"hoodie.table.name": "t", "hoodie.embed.timeline.server": "false"}
    for _ in range(2):
        run.frame(FIRST).write.format("hudi").options(**options).mode("append").save(run.path)
    run.show(without=["_hoodie_record_key"])


@job(*TYPES)
def types_and_new_columns(run, kind):
    run.options[WRITE + "table.type"] = TYPES[kind]
    rows = run.spark.range(3).coalesce(1).selectExpr(
        "id", "'oslo' AS city", "1L AS ts", "int(id) AS n", "smallint(id) AS small",
        "if(id = 1, NULL, id = 0) AS flag", "float(id / 3) AS f",
        "binary(repeat('é', int(id))) AS b",
        "cast(id / -3 AS decimal(9, 2)) AS d", "cast(id * -1e20 / 3 AS decimal(30, 4)) AS wide",
        "date_add(date'2024-02-28', int(id)) AS day", "timestamp'2024-01-02 03:04:05.678901' AS at",
        "timestamp_ntz'2024-01-02 03:04:05' AS clock", "if(id = 1, NULL, sequence(0L, id)) AS list",
        "map('k', if(id = 0, NULL, array('😀', string(id)))) AS m",
        "if(id = 2, NULL, named_struct('a', id, 'b', named_struct('c', string(id)))) AS s",
    )  # fmt: skip
    run.write(rows)
    run.show()
    run.show(run.read().where("d < 0 AND day >= '2024-02-29' AND f > 0.3").select("s.b.c", "wide"))
    wider = rows.where("id = 1").withColumn("n", rows.n.cast("long") + (1 << 40))
    run.write(wider.selectExpr("*", "nullif(city, '') AS note"))
    run.show(run.read().select("id", "n", "note"))


@job()
def changes(run):
    run.options["hoodie.table.cdc.enabled"] = "true"
    run.write(FIRST[:2])
    run.write(SECOND[:1])
    run.write(FIRST[1:2], "delete")
    options = {READ + "begin.instanttime": "0", "hoodie.datasource.query.incremental.format": "cdc"}
    images = [f"get_json_object({image}, '$.fare') AS {image}" for image in ("before", "after")]
    run.show(run.read(**INCREMENTAL, **options).selectExpr("op", *images))


@job(*TYPES)
def streams(run, kind):
    source, copy = str(run.folder / "in"), str(run.folder / "copy")

    def finish(writer, name):
        writer = writer.option("checkpointLocation", str(run.folder / name))
        writer.trigger(availableNow=True).start().awaitTermination()

    run.options[WRITE + "table.type"] = TYPES[kind]
    run.options["hoodie.datasource.compaction.async.enable"] = "false"
    for rows in (FIRST, [SECOND[0], SECOND[2]]):
        run.frame(rows).write.mode("append").parquet(source)
        arriving = run.spark.readStream.schema(TRIPS).parquet(source)
        finish(arriving.writeStream.format("hudi").options(**run.options, path=run.path), "sink")
        followed = run.spark.readStream.format("hudi").load(run.path).select("id", "ts")
        finish(followed.writeStream.format("parquet").option("path", copy), "source")
        run.show()
        run.show(run.spark.read.parquet(copy))


@job(*TYPES)
def inserts_updates_and_deletes(run, kind):
    run.create(kind)
    first = run.last_commit(run.spark.table("t"))
    run.sql(f"""INSERT INTO t PARTITION (city = 'oslo') SELECT 5, 10, 5.5;
        INSERT INTO t (city, id, ts) VALUES ('rome', 6, 10);
        INSERT INTO t SELECT 'lima' AS city, 7 AS id, 7.5 AS fare, 10 AS ts;
        UPDATE t SET fare = fare * 2, ts = ts + 1 WHERE city = 'oslo' AND id > 1;
        DELETE FROM t WHERE fare IS NULL AND id < 5;
        SELECT * FROM t;
        SELECT * FROM t TIMESTAMP AS OF '{first}';
        SELECT id FROM hudi_table_changes('t', 'latest_state', 'earliest');
        SELECT count(*) FROM hudi_query('t', 'snapshot');
        SHOW PARTITIONS t""")


@job()
def overwrites_and_partitions(run):
    run.create("cow")
    run.sql("""INSERT OVERWRITE t PARTITION (city = 'oslo') VALUES (7, 1, 7.5);
        SELECT * FROM t;
        ALTER TABLE t DROP PARTITION (city = 'lima');
        SELECT * FROM t;
        SET hoodie.datasource.overwrite.mode = DYNAMIC;
        INSERT OVERWRITE t SELECT 8, 1, 8.5, 'rome';
        RESET hoodie.datasource.overwrite.mode;
        SELECT * FROM t;
        INSERT OVERWRITE t SELECT 9, 1, 9.5, 'bern';
        SELECT * FROM t;
        TRUNCATE TABLE t;
        SELECT count(*) FROM t""")


@job(*TYPES)
def merges(run, kind):
    # Hudi 1.2.0 can't read its own partial update of a row that another clause deletes.
    run.create(kind, more=", 'hoodie.spark.sql.merge.into.partial.updates' = 'false'")
    rows = [*SECOND, (3, "rome", 30, -1.0), (6, "lima", 1, -1.0)]
    run.frame(rows).createOrReplaceTempView("s")
    run.sql("""MERGE INTO t USING s ON t.id = s.id
        WHEN MATCHED AND s.fare < 0 THEN DELETE
        WHEN MATCHED AND s.fare >= 0 THEN UPDATE SET t.id = s.id, t.fare = s.fare * 2, t.ts = s.ts
        WHEN NOT MATCHED AND s.fare > 0 THEN
            INSERT (id, ts, fare, city) VALUES (s.id, s.ts, s.fare, s.city);
        SELECT * FROM t;
        MERGE INTO t AS a USING (SELECT id, city, ts + 100 AS ts, fare FROM s) b ON a.id = b.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
        SELECT * FROM t""")


@job()
def definitions(run):
    run.write(FIRST)
    run.sql(f"""CREATE TABLE found USING hudi LOCATION '{run.path}';
        SELECT * FROM found;
        CREATE TABLE made USING hudi PARTITIONED BY (city)
        OPTIONS (primaryKey 'id', preCombineField 'ts')
        AS SELECT id, city, ts, fare FROM found WHERE id < 4;
        ALTER TABLE made ADD COLUMNS (note STRING);
        INSERT INTO made SELECT 9L AS id, 1L AS ts, 2D AS fare, 'new' AS note, 'bern' AS city;
        SELECT * FROM made;
        INSERT INTO made SELECT 9L AS id, 2L AS ts, 3D AS fare, 'again' AS note, 'bern' AS city;
        DROP TABLE found""")
    run.show()
    run.frame(
        [(10, 1, 1.0, "by position", "bern")], "a long, b long, c double, d string, e string"
    ).write.insertInto("made")
    run.show("SELECT id, note FROM made")
    options = run.options | {"hoodie.table.name": "saved"}
    run.frame(FIRST).write.format("hudi").options(**options).partitionBy("city").saveAsTable(
        "saved"
    )
    run.show("SELECT * FROM saved")


@job()
def procedures(run):
    run.create("mor", more=", 'hoodie.compact.inline' = 'false'")
    run.sql("""UPDATE t SET fare = 0 WHERE id = 1;
        SELECT id, fare FROM hudi_query('t', 'read_optimized');
        SET hoodie.compact.inline.max.delta.commits = 1;
        CALL run_compaction(op => 'run', table => 't');
        RESET hoodie.compact.inline.max.delta.commits;
        SELECT id, fare FROM hudi_query('t', 'read_optimized');
        CALL run_clustering(table => 't', order => 'id');
        CALL copy_to_temp_view(table => 't', view_name => 'copied', replace => true);
        SELECT * FROM copied""")
    run.show(run.spark.sql("CALL show_commits(table => 't')").select("action"))


def answers_of(name, spark, folder):
    function, arguments = JOBS[name]
    spark.sql("SET hoodie.embed.timeline.server = false")
    spark.sql(f"CREATE DATABASE job LOCATION '{folder / 'warehouse'}'")
    spark.sql("USE job")
    run = Run(spark, folder)
    try:
        function(run, *arguments)
    finally:
        spark.sql("USE default")
        spark.sql("DROP DATABASE job CASCADE")
    return run.answers


def main(release, file, *names):
    file = Path(file)
    answers = json.loads(file.read_text()) if names and file.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        spark = start_spark(Path(scratch), "3g", 2, 2, release=release)
        for name in names or JOBS:
            try:
                answers[name] = answers_of(name, spark, Path(scratch, name))
            except Exception as error:
                answers[name] = [[str(error)[:2000]]]
            file.write_text(json.dumps(answers, indent=1, ensure_ascii=False) + "\n")
        spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
