"""A Hive Metastore and Glue as the tests reach them: through Hive's own client, and plain HTTP."""

import itertools
import json
import re
import time
import urllib.request

from java_client import WITH_AWS

from tools.proxy import Proxy
from tools.servers import ACCESS_KEY, SECRET_KEY
from tools.toolchain import HUDI_VERSION

SYNC = "hoodie.datasource.hive_sync."
DATABASE_NUMBERS = itertools.count()


def flags(options):
    return [f"-o{key}={value}" for key, value in options.items()]


class Catalog:
    """`address` is HOST:PORT, and so is `via`, a proxy's."""

    def __init__(self, address, jvm_of):
        self.address, self.jvm_of = address, jvm_of
        self.database = f"db{next(DATABASE_NUMBERS)}"

    def options(self, via=None, **more):
        """Those that switch sync on. `more` are hive_sync's."""
        settings = {"enable": "true", "mode": "hms", "database": self.database} | more
        return {SYNC + key: value for key, value in settings.items()} | self.reach(
            via or self.address
        )

    def java_sync(self, table, options):
        """With the table's properties beside the options, as Spark gives them."""
        lines = (table / ".hoodie" / "hoodie.properties").read_text().splitlines()
        stored = dict(line.split("=", 1) for line in lines if line.startswith("hoodie."))
        path = {"hoodie.datasource.meta.sync.base.path": f"file:{table}"}
        self.jvm_of(self.release).sync(self.tool, stored | path | options)

    def values(self, name):
        return sorted(partition[self.VALUES] for partition in self.partitions(name))


class Hive(Catalog):
    tool, release, VALUES = "org.apache.hudi.hive.HiveSyncTool", HUDI_VERSION, "values"

    def __init__(self, address, jvm_of, is_hive4=False):
        super().__init__(address, jvm_of)
        self.is_hive4 = is_hive4
        self.uri = f"hms://{address}"
        self.jvm = jvm_of(HUDI_VERSION)
        hive = self.jvm.apache.hadoop.hive
        settings = hive.conf.HiveConf()
        settings.set("hive.metastore.uris", f"thrift://{address}")
        self.client = hive.metastore.HiveMetaStoreClient(settings)

    def variables(self):
        return {}

    def reach(self, address):
        return {SYNC + "metastore.uris": f"thrift://{address}"}

    def name(self, table):
        return f"{self.uri}/{self.database}/{table}"

    def as_json(self, struct):
        thrift = self.jvm.apache.thrift
        factory = thrift.protocol.TSimpleJSONProtocol.Factory()
        return json.loads(thrift.TSerializer(factory).toString(struct, "UTF-8"))

    def tables(self, database=None):
        return sorted(self.client.getAllTables(database or self.database))

    def table(self, name, database=None):
        return self.as_json(self.client.getTable(database or self.database, name))

    def partitions(self, name, database=None):
        database = database or self.database
        names = self.client.listPartitionNames(database, name, -1)
        found = self.client.getPartitionsByNames(database, name, names) if names else []
        return sorted(map(self.as_json, found), key=lambda partition: partition["values"])

    def columns(self, name):
        return {column["name"]: column["type"] for column in self.table(name)["sd"]["cols"]}

    def parameters(self, name):
        return self.table(name)["parameters"]

    def lose_partition(self, name, value):
        self.client.dropPartition(self.database, name, [value], False)

    def add_other_table(self, name, folder):
        api = self.jvm.apache.hadoop.hive.metastore.api
        storage = api.StorageDescriptor()
        storage.setCols([api.FieldSchema("a", "int", "")])
        storage.setLocation(folder.as_uri())
        storage.setSerdeInfo(api.SerDeInfo(name, "org.example.Csv", {}))
        table = api.Table(name, self.database, "", 0, 0, 0, storage, [], {}, None, None, None)
        table.putToParameters("EXTERNAL", "TRUE")
        table.setTableType("EXTERNAL_TABLE")
        self.client.createTable(table)

    @staticmethod
    def calls(requests):
        return [request[8 : 8 + request[7]].decode() for request in requests]


class Glue(Catalog):
    tool, release, VALUES = "org.apache.hudi.aws.sync.AwsGlueCatalogSyncTool", WITH_AWS, "Values"
    uri = "glue://"

    def variables(self):
        return {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://{self.address}",
        }

    def reach(self, address):
        return {
            "hoodie.meta.sync.client.tool.class": self.tool,
            "hoodie.aws.glue.endpoint": f"http://{address}",
        }

    def java_sync(self, table, options):
        """Hudi 0.15 sends new columns and reads the table back without waiting for them to be
        stored. If the read wins, it goes on with the old columns, so reads are held up."""

        def hold_reads(request):
            if request.headers["X-Amz-Target"] == "AWSGlue.GetTable":
                time.sleep(0.3)

        with Proxy(self.address, hold_reads) as proxy:
            super().java_sync(table, options | self.reach(proxy.address))

    def name(self, table):
        return f"glue://{self.database}/{table}"

    def call(self, action, database=None, **request):
        headers = {
            "X-Amz-Target": f"AWSGlue.{action}",
            "Content-Type": "application/x-amz-json-1.1",
            "Authorization": "AWS4-HMAC-SHA256 Credential=a/20240101/us-east-1/glue/aws4_request",
        }
        body = json.dumps({"DatabaseName": database or self.database} | request).encode()
        sent = urllib.request.Request(f"http://{self.address}", body, headers)
        with urllib.request.urlopen(sent) as reply:
            return json.loads(reply.read() or "{}")

    def tables(self, database=None):
        return sorted(table["Name"] for table in self.call("GetTables", database)["TableList"])

    def table(self, name, database=None):
        return self.call("GetTable", database, Name=name)["Table"]

    def partitions(self, name, database=None):
        found = self.call("GetPartitions", database, TableName=name)["Partitions"]
        return sorted(found, key=lambda partition: partition["Values"])

    def columns(self, name):
        columns = self.table(name)["StorageDescriptor"]["Columns"]
        return {column["Name"].lower(): column["Type"] for column in columns}

    def parameters(self, name):
        return self.table(name)["Parameters"]

    def lose_partition(self, name, value):
        self.call("DeletePartition", TableName=name, PartitionValues=[value])

    def add_other_table(self, name, folder):
        table = {"Name": name, "StorageDescriptor": {"Location": folder.as_uri()}}
        self.call("CreateTable", TableInput=table)

    @staticmethod
    def calls(requests):
        return [re.search(rb"AWSGlue\.(\w+)", request)[1].decode() for request in requests]
