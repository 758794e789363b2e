"""A real HBase on loopback: a master and two region servers in one JVM."""

import itertools

from gateway import JAVA_8, Gateway, jars

FAMILY = "_s"


class HBase(Gateway):
    def __init__(self, scratch, zookeeper):
        super().__init__(scratch, jars("hbase"), [], JAVA_8)
        self.numbers = itertools.count()
        self.port = zookeeper.address.split(":")[1]
        self.znode = f"/{scratch.name}"
        self.hbase = self.apache.hadoop.hbase
        settings = {
            "hbase.rootdir": (scratch / "root").as_uri(),
            "hbase.tmp.dir": scratch / "tmp",
            "hbase.unsafe.stream.capability.enforce": "false",
            "hbase.wal.provider": "filesystem",
            "hbase.zookeeper.quorum": "127.0.0.1",
            "hbase.zookeeper.property.clientPort": self.port,
            "zookeeper.znode.parent": self.znode,
            "hbase.master.hostname": "localhost",
            "hbase.unsafe.regionserver.hostname": "localhost",
            "hbase.localcluster.assign.random.ports": "true",
        }
        for role in ("master", "regionserver"):
            settings |= {f"hbase.{role}.ipc.address": "127.0.0.1", f"hbase.{role}.info.port": -1}
        configuration = self.hbase.HBaseConfiguration.create()
        for key, value in settings.items():
            configuration.set(key, str(value))
        self.hbase.LocalHBaseCluster(configuration, 1, 2).startup()
        self.connection = self.hbase.client.ConnectionFactory.createConnection(configuration)
        self.admin = self.connection.getAdmin()

    def new_index(self, family=FAMILY):
        """Creates a table, and returns Hudi's options for it."""
        name = f"index{next(self.numbers)}"
        client = self.hbase.client
        table = client.TableDescriptorBuilder.newBuilder(self.hbase.TableName.valueOf(name))
        table.setColumnFamily(client.ColumnFamilyDescriptorBuilder.of(family))
        self.admin.createTable(table.build(), b"1", b"5", 4)
        return {
            "hoodie.index.type": "HBASE",
            "hoodie.index.hbase.zkquorum": "127.0.0.1",
            "hoodie.index.hbase.zkport": self.port,
            "hoodie.index.hbase.zknode.path": self.znode,
            "hoodie.index.hbase.table": name,
        }

    def name_of(self, options):
        return self.hbase.TableName.valueOf(options["hoodie.index.hbase.table"])

    def entries(self, options):
        """Each key's columns."""
        scanner = self.connection.getTable(self.name_of(options)).getScanner(FAMILY.encode())
        found = {}
        while row := scanner.next():
            found[bytes(row.getRow()).decode()] = {
                name: bytes(row.getValue(FAMILY.encode(), name.encode())).decode()
                for name in ("commit_ts", "partition_path", "file_name")
            }
        return found

    def limit_cells(self, options, size):
        described = self.admin.getDescriptor(self.name_of(options))
        table = self.hbase.client.TableDescriptorBuilder.newBuilder(described)
        self.admin.modifyTable(table.setValue("hbase.server.keyvalue.maxsize", str(size)).build())

    def move_regions(self, options):
        for region in self.admin.getRegions(self.name_of(options)):
            self.admin.move(region.getEncodedNameAsBytes())
