"""Java Hudi without Spark: its sync tools, its lock providers and its plain write client."""

import json
import re

from gateway import Gateway, jars

from tools.catalog_servers import SPARK_JARS
from tools.servers import ACCESS_KEY, SECRET_KEY

WITH_AWS = "0.15.0"  # The newest release whose hudi-aws is to be had.
ROW_SCHEMA = {
    "type": "record",
    "name": "row",
    "fields": [{"name": name, "type": ["null", "long"], "default": None} for name in ("id", "n")],
}


class Jvm(Gateway):
    def __init__(self, scratch, release):
        path = [*jars("hive-client", f"hudi-{release}", f"java-client-{release}"), SPARK_JARS]
        path += jars("hudi-aws", "aws-for-java") * (release == WITH_AWS)
        settings = {
            "aws.accessKeyId": ACCESS_KEY,
            "aws.secretAccessKey": SECRET_KEY,
            "aws.region": "us-east-1",
        }
        opened = ("lang", "nio", "util", "net")
        flags = [f"-D{key}={value}" for key, value in settings.items()]
        flags += [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in opened]
        super().__init__(scratch, path, flags)

    def storage(self):
        return self.hudi.storage.hadoop.HadoopStorageConfiguration(
            self.apache.hadoop.conf.Configuration()
        )

    def sync(self, tool, options):
        self.find(tool)(
            self.properties(options), self.apache.hadoop.conf.Configuration()
        ).syncHoodieTable()

    def write_config(self, table, options):
        usual = {
            "hoodie.table.name": table.name,
            "hoodie.embed.timeline.server": "false",
            "hoodie.metadata.enable": "false",
            "hoodie.auto.commit": "false",
            "hoodie.write.table.version": 6,
            "hoodie.write.markers.type": "DIRECT",
            "hoodie.index.type": "SIMPLE",
            "hoodie.datasource.write.recordkey.field": "id",
            "hoodie.write.concurrency.mode": "OPTIMISTIC_CONCURRENCY_CONTROL",
            "hoodie.cleaner.policy.failed.writes": "LAZY",
            "hoodie.clean.automatic": "false",
            "hoodie.archive.automatic": "false",
            "hoodie.write.lock.client.wait_time_ms_between_retry": 50,
            "hoodie.write.lock.client.num_retries": 1000,
        }
        builder = self.hudi.config.HoodieWriteConfig.newBuilder()
        builder.withEngineType(self.hudi.common.engine.EngineType.JAVA)
        builder.withProperties(self.properties(usual | options)).withPath(str(table))
        return builder.withSchema(json.dumps(ROW_SCHEMA)).build()

    def lock_provider(self, table, options):
        settings = self.write_config(table, options).getProps()
        provider = self.find(options["hoodie.write.lock.provider"])
        return provider(self.hudi.common.config.LockConfiguration(settings), self.storage())

    def try_lock(self, provider, millis):
        from py4j.protocol import Py4JJavaError

        try:
            return provider.tryLock(millis, self.classes.java.util.concurrent.TimeUnit.MILLISECONDS)
        except Py4JJavaError as error:
            if "FAILED_TO_ACQUIRE" not in error.java_exception.getMessage():
                raise
            return False

    def write_client(self, table, options):
        engine = self.hudi.client.common.HoodieJavaEngineContext(self.storage())
        return self.hudi.client.HoodieJavaWriteClient(engine, self.write_config(table, options))

    def upsert(self, table, options, start=lambda client: client.startCommit(), **row):
        """Into an unpartitioned table of ROW_SCHEMA. Returns False if it lost a conflict.

        `start` requests the instant, and returns its time.
        """
        from py4j.protocol import Py4JJavaError

        model, avro = self.hudi.common.model, self.apache.avro
        schema = avro.Schema.Parser().parse(json.dumps(ROW_SCHEMA))
        text = json.dumps({name: {"long": value} for name, value in row.items()})
        decoder = avro.io.DecoderFactory.get().jsonDecoder(schema, text)
        values = avro.generic.GenericDatumReader(schema).read(None, decoder)
        payload = model.OverwriteWithLatestAvroPayload(values, 0)
        record = model.HoodieAvroRecord(model.HoodieKey(str(row["id"]), ""), payload)
        client = self.write_client(table, options)
        instant = None
        try:
            instant = start(client)
            return client.commit(instant, client.upsert([record], instant))
        except Py4JJavaError as error:
            # Before 1.0, Java picks its instant without the lock, and so may pick another writer's.
            if instant is None and re.search(r"\.heartbeat|already exists", str(error)):
                return False
            if "Conflict" not in error.java_exception.toString():
                raise
            client.rollback(instant)
            return False
        finally:
            client.close()
