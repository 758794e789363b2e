"""Hive Metastores, ZooKeeper and a Kerberos realm on loopback. Each ends with its `with` block."""

import contextlib
import os
import socket
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tools.servers import JAVA, Server, free_ports, write_hadoop_xml, write_properties
from tools.toolchain import PARTS

SPARK_JARS = f"{PARTS['spark'].folder}/pyspark/jars/*"
SMALL_JVM = [JAVA, "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
HIVE_LOCK_SECONDS = 5
REALM = "EXAMPLE.COM"

# Hive 2.3's own launcher listens on every interface, and expires locks only beside its compactor.
HIVE_2 = """
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.*;
import org.apache.hadoop.hive.metastore.txn.*;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

class Hive {
  public static void main(String[] words) throws Exception {
    var conf = new HiveConf();
    var handler = RetryingHMSHandler.getProxy(
        conf, new HiveMetaStore.HMSHandler("metastore", conf, false), false);
    TxnDbUtil.prepDb(conf);
    var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(words[0]));
    var server = new TThreadPoolServer(new TThreadPoolServer.Args(new TServerSocket(address))
        .processor(new TSetIpAddressProcessor<>(handler)));
    new Thread(server::serve).start();
    for (var locks = TxnUtils.getTxnStore(conf); ; Thread.sleep(500)) locks.performTimeOuts();
  }
}
"""

SECURE_HDFS = """
import org.apache.hadoop.hdfs.*;
import org.apache.hadoop.security.UserGroupInformation;

class Hdfs {
  public static void main(String[] words) throws Exception {
    var conf = new HdfsConfiguration();
    UserGroupInformation.setConfiguration(conf);
    var cluster = new MiniDFSCluster.Builder(conf, new java.io.File(words[0]))
        .nameNodePort(Integer.parseInt(words[1])).nameNodeHttpPort(Integer.parseInt(words[2]))
        .build();
    cluster.waitActive();
    cluster.getFileSystem().setPermission(new org.apache.hadoop.fs.Path("/"),
        new org.apache.hadoop.fs.permission.FsPermission((short) 0777));
    new java.io.File(words[0], "ready").createNewFile();
    Thread.sleep(Long.MAX_VALUE);
  }
}
"""


def is_listening(port: int) -> bool:
    socket.create_connection(("127.0.0.1", port)).close()
    return True


@contextlib.contextmanager
def hive_metastore(
    folder: Path, version: int, more_settings: Mapping[str, object] | None = None, *flags: str
) -> Iterator[str]:
    """Hive 2.3.9 or 4.0.1, with its database in memory. Gives HOST:PORT."""
    (port,) = free_ports(1)
    prefix = "hive.metastore" if version == 2 else "metastore"
    settings: dict[str, object] = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:hms;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        f"{prefix}.schema.verification": "false",
        f"{prefix}.warehouse.dir": folder / "warehouse",
    }
    java = [*SMALL_JVM, f"-Dderby.stream.error.file={folder / 'derby.log'}", *flags, "-cp"]
    if version == 2:
        settings["hive.txn.timeout"] = HIVE_LOCK_SECONDS
        (folder / "Hive.java").write_text(HIVE_2)
        command = [
            *java,
            f"{folder}:{SPARK_JARS}:{PARTS['s3a'].folder}/*",
            folder / "Hive.java",
            port,
        ]
    else:
        package = "org.apache.hadoop.hive.metastore"
        settings |= {
            "metastore.thrift.bind.host": "localhost",
            "metastore.housekeeping.threads.on": "false",
            "metastore.direct.sql.batch.size": 100,  # A longer INSERT overflows Derby's stack.
            "metastore.expression.proxy": f"{package}.DefaultPartitionExpressionProxy",
            "metastore.task.threads.always": f"{package}.events.EventCleanerTask",
        }
        # Its own dependencies mix two releases of Hadoop.
        hadoop = map(str, Path(SPARK_JARS).parent.glob("hadoop-client-*.jar"))
        rest = [f"{PARTS[part].folder}/*" for part in ("hive-4", "hdfs")]
        jars = ":".join([str(folder), *hadoop, *rest])
        command = [*java, jars, f"{package}.HiveMetaStore", "-p", port]
    write_hadoop_xml(folder / "hive-site.xml", settings | dict(more_settings or {}))
    with Server(command, folder, lambda: is_listening(port)).running():
        yield f"127.0.0.1:{port}"


class ZooKeeper(Server):
    """One server, which keeps its sessions if it is killed and started again."""

    def __init__(self, folder: Path) -> None:
        (port,) = free_ports(1)
        self.address = f"127.0.0.1:{port}"
        settings = {
            "dataDir": folder / "data",
            "clientPort": port,
            "clientPortAddress": "127.0.0.1",
            "tickTime": 200,
            "maxSessionTimeout": 60_000,
            "forceSync": "no",
            "admin.enableServer": "false",
        }
        write_properties(folder / "zoo.cfg", settings)
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        command = [*SMALL_JVM, "-cp", SPARK_JARS, main, folder / "zoo.cfg"]
        super().__init__(command, folder, lambda: is_listening(port))


class Realm(NamedTuple):
    """Its keytab has the user `analyst`, and the services hdfs, hive and HTTP of localhost."""

    config: Path
    keytab: Path

    def run(self, program: str, *arguments: object, **variables: str) -> None:
        files = {"KRB5_CONFIG": str(self.config), "KRB5_KDC_PROFILE": str(self.config)}
        command = [str(word) for word in (PARTS["build"].folder / program, *arguments)]
        subprocess.run(
            command, env={**os.environ, **files, **variables}, check=True, capture_output=True
        )


@contextlib.contextmanager
def kerberos(folder: Path) -> Iterator[Realm]:
    (port,) = free_ports(1)
    realm = Realm(folder / "krb5.conf", folder / "keytab")
    realm.config.write_text(
        f"""[libdefaults]
        default_realm = {REALM}
        dns_lookup_kdc = false
        dns_lookup_realm = false
        dns_canonicalize_hostname = false
        qualify_shortname = ""
        rdns = false
        [realms]
        {REALM} = {{
            kdc = 127.0.0.1:{port}
            kdc_listen = 127.0.0.1:{port}
            kdc_tcp_listen = 127.0.0.1:{port}
            database_name = {folder / "principals"}
            key_stash_file = {folder / "stash"}
        }}
        """.replace("        ", "")
    )
    realm.run("sbin/kdb5_util", "create", "-s", "-P", "test")
    for principal in ("analyst", "hdfs/localhost", "hive/localhost", "HTTP/localhost"):
        realm.run("sbin/kadmin.local", "-q", f"addprinc -randkey {principal}")
        realm.run("sbin/kadmin.local", "-q", f"ktadd -k {realm.keytab} {principal}")
    server = Server(
        [PARTS["build"].folder / "sbin" / "krb5kdc", "-n"],
        folder,
        lambda: is_listening(port),
        KRB5_CONFIG=str(realm.config),
        KRB5_KDC_PROFILE=str(realm.config),
    )
    with server.running():
        yield realm


@contextlib.contextmanager
def secure_hdfs(folder: Path, realm: Realm, token_seconds: int) -> Iterator[dict[str, object]]:
    """Its delegation tokens last so long. Gives its clients' settings."""
    rpc, http = free_ports(2)
    clients: dict[str, object] = {
        "hadoop.security.authentication": "kerberos",
        "fs.defaultFS": f"hdfs://localhost:{rpc}",
        "dfs.namenode.http-address": f"localhost:{http}",
        "dfs.namenode.kerberos.principal": f"hdfs/localhost@{REALM}",
    }
    own: dict[str, object] = {
        "dfs.namenode.keytab.file": realm.keytab,
        "dfs.datanode.kerberos.principal": f"hdfs/localhost@{REALM}",
        "dfs.datanode.keytab.file": realm.keytab,
        "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "dfs.web.authentication.kerberos.keytab": realm.keytab,
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "hadoop.http.authentication.kerberos.keytab": realm.keytab,
        "dfs.block.access.token.enable": "true",
        "dfs.namenode.delegation.token.renew-interval": 1000 * token_seconds,
        "ignore.secure.ports.for.testing": "true",
        "hadoop.proxyuser.hive.hosts": "*",
        "hadoop.proxyuser.hive.users": "*",
    }
    write_hadoop_xml(folder / "core-site.xml", clients | own)
    write_hadoop_xml(folder / "hdfs-site.xml", clients | own)
    (folder / "Hdfs.java").write_text(SECURE_HDFS)
    flags = ["--add-opens=java.base/java.lang=ALL-UNNAMED", *kerberos_flags(realm)]
    jars = f"{folder}:{PARTS['hdfs'].folder}/*:{SPARK_JARS}"
    command = [*SMALL_JVM, *flags, "-cp", jars, folder / "Hdfs.java", folder / "data", rpc, http]
    with Server(command, folder, (folder / "data" / "ready").exists).running():
        yield clients


def kerberos_flags(realm: Realm) -> list[str]:
    return [
        f"-Djava.security.krb5.conf={realm.config}",
        "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
    ]
