"""The releases of Java Hudi before 0.14, on Java 8. They take and give rows as lists of dicts."""

import itertools
import json

import pyarrow as pa
import pyarrow.parquet as pq
from gateway import JAVA_8, Gateway, jars
from harness import META
from java_reference import brief_java_errors

from tools.servers import write_hadoop_xml
from tools.toolchain import OLD_SPARK_RELEASES

WRITE = "hoodie.datasource.write."
ALONE = {
    "hoodie.embed.timeline.server": "false",
    "hoodie.write.markers.type": "DIRECT",
    **{
        f"hoodie.{operation}.shuffle.parallelism": "1"
        for operation in ("upsert", "insert", "bulkinsert", "delete")
    },
    **{
        f"hoodie.{work}.parallelism": "1"
        for work in ("cleaner", "rollback", "finalize.write", "markers.delete", "archive.delete")
    },
}


class SparkHudi0(Gateway):
    def __init__(self, scratch, release, hadoop_settings=None):
        spark, _ = OLD_SPARK_RELEASES[release]
        write_hadoop_xml(scratch / "hadoop" / "core-site.xml", hadoop_settings or {})
        path = [scratch / "hadoop", *jars(f"hudi-{release}", f"spark-{spark}")]
        super().__init__(scratch, path, [], JAVA_8, {"SPARK_LOCAL_IP": "127.0.0.1"})
        self.numbers = itertools.count()
        settings = {
            "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.local.dir": scratch,
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": 1,
            "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
            "spark.hadoop.spark.sql.legacy.parquet.nanosAsLong": "false",
        }
        builder = self.apache.spark.sql.SparkSession.builder().master("local[2]")
        for key, value in settings.items():
            builder.config(key, str(value))
        self.spark = builder.getOrCreate()
        self.spark.sparkContext().setLogLevel("ERROR")

    def rows(self, table, options=None, where=None):
        output = self.scratch / f"rows-{next(self.numbers)}"
        with brief_java_errors():
            frame = self.spark.read().format("hudi").options(options or {}).load(str(table))
            (frame.where(where) if where else frame).write().parquet(str(output))
        return pq.read_table(output).to_pylist()

    def write(self, table, rows, options, schema):
        source = self.scratch / f"rows-{next(self.numbers)}.parquet"
        pq.write_table(pa.Table.from_pylist(rows, schema), source)
        options = ALONE | {"hoodie.table.name": table.name} | options
        with brief_java_errors():
            writer = self.spark.read().parquet(str(source)).write().format("hudi")
            writer.options(options).mode("append").save(str(table))


class ClientHudi0(Gateway):
    """Hudi 0.11.1 has no Spark bundle on every mirror. Its Java client writes, and Hive reads."""

    AVRO_TYPES = {"int64": "long", "double": "double", "string": "string"}  # noqa: RUF012

    def __init__(self, scratch):
        path = jars("spark-3.2.4", "parquet-avro", "java-client-0.11.1")
        super().__init__(scratch, path, [], JAVA_8)
        self.hadoop = self.apache.hadoop.conf.Configuration()
        self.model = self.hudi.common.model
        self.nothing = self.hudi.common.util.Option.empty()

    def meta_client(self, table):
        builder = self.hudi.common.table.HoodieTableMetaClient.builder()
        return builder.setConf(self.hadoop).setBasePath(str(table)).build()

    def create(self, table, options):
        builder = self.hudi.common.table.HoodieTableMetaClient.withPropertyBuilder()
        builder.setTableName(table.name).setTableType(options[WRITE + "table.type"])
        builder.setRecordKeyFields(options[WRITE + "recordkey.field"])
        builder.setPartitionFields(options[WRITE + "partitionpath.field"])
        builder.setPreCombineField(options[WRITE + "precombine.field"])
        builder.initTable(self.hadoop, str(table))

    def records(self, rows, options, avro_schema):
        avro = self.apache.avro
        schema = avro.Schema.Parser().parse(json.dumps(avro_schema))
        keys = self.hudi.keygen.SimpleAvroKeyGenerator(self.properties(options))
        types = {field["name"]: field["type"][1] for field in avro_schema["fields"]}
        for row in rows:
            unions = {k: None if v is None else {types[k]: v} for k, v in row.items()}
            decoder = avro.io.DecoderFactory.get().jsonDecoder(schema, json.dumps(unions))
            values = avro.generic.GenericDatumReader(schema).read(None, decoder)
            if options[WRITE + "operation"] == "delete":
                payload = self.model.EmptyHoodieRecordPayload()
            else:
                ordering = row[options[WRITE + "precombine.field"]]
                payload = self.model.OverwriteWithLatestAvroPayload(values, ordering)
            yield self.model.HoodieAvroRecord(keys.getKey(values), payload)

    def write(self, table, rows, options, schema):
        fields = [
            {"name": f.name, "type": ["null", self.AVRO_TYPES[str(f.type)]], "default": None}
            for f in schema
        ]
        avro_schema = {"type": "record", "name": "row", "fields": fields}
        # The client can't cluster, nor compact inline, though its table can compact.
        options = options | {"hoodie.clustering.inline": "false"}
        settings = (
            ALONE | options | {"hoodie.compact.inline": "false", "hoodie.auto.commit": "false"}
        )
        builder = self.hudi.config.HoodieWriteConfig.newBuilder()
        builder.withEngineType(self.hudi.common.engine.EngineType.JAVA)
        builder.withProperties(self.properties(settings)).withPath(str(table)).forTable(table.name)
        with brief_java_errors():
            if not table.exists():
                self.create(table, options)
            config = builder.withSchema(json.dumps(avro_schema)).build()
            engine = self.hudi.client.common.HoodieJavaEngineContext(self.hadoop)
            client = self.hudi.client.HoodieJavaWriteClient(engine, config)
            records = list(self.records(rows, options, avro_schema))
            instant = client.startCommit()
            if options[WRITE + "table.type"] == "MERGE_ON_READ":
                statuses = self.upsert_to_logs(client, config, engine, records, instant)
            else:
                statuses = client.upsert(records, instant)
            assert client.commit(instant, statuses)
            assert not any(status.hasErrors() for status in statuses)
            if options.get("hoodie.compact.inline") == "true":
                self.compact(client, config, engine)
            client.close()

    def upsert_to_logs(self, client, config, engine, records, instant):
        """The client logs only rows whose file groups have been looked up."""
        lists = self.hudi.common.data.HoodieList
        table = self.hudi.table.HoodieJavaTable.create(config, engine)
        tagged = lists.getList(client.getIndex().tagLocation(lists.of(records), engine, table))
        if all(record.isCurrentLocationKnown() for record in tagged):
            client.transitionInflight(instant)
        return client.upsertPreppedRecords(tagged, instant)

    def compact(self, client, config, engine):
        instant = client.scheduleCompaction(self.nothing).get()
        table = self.hudi.table.HoodieJavaTable.create(config, engine)
        metadata = table.compact(engine, instant).getCommitMetadata().get()
        helpers = self.hudi.table.action.compact.CompactHelpers.getInstance()
        helpers.completeInflightCompaction(table, instant, metadata)

    def rows(self, table, options=None):
        with brief_java_errors():
            client = self.meta_client(table)
            schema = self.hudi.common.table.TableSchemaResolver(client).getTableAvroSchema()
            types = {
                field.name(): field.schema().getTypes()[1].getName() for field in schema.getFields()
            }
            job = self.apache.hadoop.mapred.JobConf(self.hadoop)
            for key, value in {
                "columns": types,
                "columns.types": [name.replace("long", "bigint") for name in types.values()],
                "hive.io.file.readcolumn.names": types,
                "hive.io.file.readcolumn.ids": map(str, range(len(types))),
                "partition_columns": [],
            }.items():
                job.set(key, ",".join(value))
            folders = [str(path.parent) for path in table.rglob(".hoodie_partition_metadata")]
            self.apache.hadoop.mapred.FileInputFormat.setInputPaths(job, ",".join(folders))
            if client.getTableType().name() == "MERGE_ON_READ":
                reader = self.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat()
            else:
                reader = self.hudi.hadoop.HoodieParquetInputFormat()
            reader.setConf(job)
            splits = reader.getSplits(job, 1)
            return [row for split in splits for row in self.read_split(reader, split, job, types)]

    def read_split(self, input_format, split, job, types):
        parse = {"long": int, "double": float, "string": str}
        reader = input_format.getRecordReader(split, job, self.apache.hadoop.mapred.Reporter.NULL)
        key, row = reader.createKey(), reader.createValue()
        while reader.next(key, row):
            yield {
                name: None if value is None else parse[kind](self.text_of(value))
                for (name, kind), value in zip(types.items(), row.get(), strict=False)
                if name not in META
            }
        reader.close()

    def text_of(self, writable):
        if writable.getClass().getSimpleName() == "BytesWritable":
            return bytes(writable.copyBytes()).decode()
        return writable.toString()
