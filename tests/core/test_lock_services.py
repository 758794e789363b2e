"""The locks of ZooKeeper, DynamoDB and the Hive Metastore, beside Java's own providers."""

import concurrent.futures
import itertools
import random
import shutil
import signal
import threading
import time

import pytest
from catalogs import flags
from harness import data_files
from java_client import WITH_AWS

from tools.proxy import TcpProxy
from tools.servers import ACCESS_KEY, SECRET_KEY, free_ports
from tools.toolchain import HUDI_VERSION

LOCK = "hoodie.write.lock."
PROVIDER = LOCK + "provider"
PACKAGE = "org.apache.hudi.client.transaction.lock."
AWS_PACKAGE = "org.apache.hudi.aws.transaction.lock."
KEY_NUMBERS = itertools.count()
LEASE_MILLIS = 4_000


class Service:
    """`check` has parts of the request by which Parka asks whether it still has the lock."""

    def __init__(self, kind, request):
        self.kind, self.key = kind, f"lock{next(KEY_NUMBERS)}"
        if kind.startswith("zookeeper"):
            self.address = request.getfixturevalue("zookeeper").address
            self.check = [b"\0\0\0\5\0\0", b"-lock-"]
        elif kind == "hive":
            self.address, self.check = request.getfixturevalue("hive2"), [b"heartbeat"]
        else:
            self.address = request.getfixturevalue("moto")
            self.check = [b"PutItem", b'"ownerName = :us"']
        self.start_jvm = lambda: request.getfixturevalue("jvm_of")(
            WITH_AWS if kind == "dynamodb" else HUDI_VERSION
        )

    def options(self, via=None):
        address = via or self.address
        zookeeper = {"zookeeper.url": address, "zookeeper.session_timeout_ms": LEASE_MILLIS}
        dynamodb = {
            "dynamodb.endpoint_url": f"http://{address}",
            "dynamodb.region": "us-east-1",
            "wait_time_ms": LEASE_MILLIS,
        }
        settings = {
            "zookeeper": zookeeper
            | {"provider": PACKAGE + "ZookeeperBasedLockProvider"}
            | {"zookeeper.base_path": "/hudi/locks", "zookeeper.lock_key": self.key},
            "zookeeper-implicit": zookeeper
            | {"provider": PACKAGE + "ZookeeperBasedImplicitBasePathLockProvider"},
            "dynamodb": dynamodb
            | {"provider": AWS_PACKAGE + "DynamoDBBasedLockProvider"}
            | {"dynamodb.partition_key": self.key},
            "dynamodb-implicit": dynamodb
            | {"provider": AWS_PACKAGE + "DynamoDBBasedImplicitPartitionKeyLockProvider"},
            "hive": {
                "provider": "org.apache.hudi.hive.transaction.lock.HiveMetastoreBasedLockProvider",
                "hivemetastore.uris": f"thrift://{address}",
                "hivemetastore.database": "Lake",
                "hivemetastore.table": self.key,
                "heartbeat_interval_ms": 1_000,
            },
        }[self.kind]
        return {LOCK + key: value for key, value in settings.items()}


def long(*kinds):
    return [pytest.param(kind, marks=pytest.mark.long) for kind in kinds]


@pytest.fixture(params=["zookeeper", *long("zookeeper-implicit", "dynamodb", "hive")])
def service(request, parka):
    """With a table `t` that remembers it."""
    parka.variables = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
    made = Service(request.param, request)
    parka.write("t", [{"id": 0, "n": 0}], "--key=id", *flags(made.options()))
    return made


zookeeper_only = pytest.mark.parametrize("service", ["zookeeper"], indirect=True)


def ids(parka):
    return sorted(row["id"] for row in parka.rows("t"))


class PausedWriter:
    """An upsert that is stopped as its lock is confirmed, just before it publishes its commit."""

    def __init__(self, parka, service, row, before_the_check=False):
        self.is_paused = threading.Event()

        def pause(request):
            if not all(part in request for part in service.check) or self.is_paused.is_set():
                return None
            self.process.send_signal(signal.SIGSTOP)
            self.is_paused.set()
            return "lose reply" if before_the_check else None

        self.proxy = TcpProxy(service.address, pause)
        source = parka.parquet([row])
        self.process = parka.start(
            "write", "t", source, *flags(service.options(self.proxy.address))
        )

    def __enter__(self):
        assert self.is_paused.wait(60), self.process.communicate()[1]
        return self

    def resume(self):
        self.process.send_signal(signal.SIGCONT)
        errors = self.process.communicate(timeout=120)[1]
        assert self.process.returncode == 0, errors

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()
        self.proxy.__exit__()


def test_each_excludes_the_other(parka, service):
    jvm = service.start_jvm()
    provider = jvm.lock_provider(parka.folder / "t", service.options())
    assert jvm.try_lock(provider, 1_000)
    source = parka.parquet([{"id": 1, "n": 1}])
    assert "another writer has held" in parka.fails("write", "t", source, f"-o{LOCK}wait_time_ms=1")
    assert ids(parka) == [0]
    provider.unlock()
    with PausedWriter(parka, service, {"id": 1, "n": 1}) as writer:
        # Java's DynamoDB lock always waits out a whole lease.
        if service.kind != "dynamodb":
            assert not jvm.try_lock(provider, 200)
        else:
            start = time.monotonic()
            assert jvm.try_lock(provider, 2_000) and time.monotonic() - start > LEASE_MILLIS / 1000
            provider.unlock()
        writer.resume()
    assert jvm.try_lock(provider, 1_000)
    provider.close()
    assert ids(parka) == [0, 1]


@pytest.mark.parametrize("before_the_check", [False, *long(True)])
def test_a_holder_that_is_paused_past_its_lease_does_no_harm(parka, service, before_the_check):
    jvm = service.start_jvm()
    with PausedWriter(parka, service, {"id": 1, "n": 1}, before_the_check) as writer:
        assert jvm.upsert(parka.folder / "t", service.options(), id=2, n=2)
        writer.resume()
    assert ids(parka) == [0, 1, 2]
    assert "warning" not in parka.run("check", "t").stdout


@zookeeper_only
@pytest.mark.parametrize("meanwhile", ["rollback", "compaction"])
def test_a_paused_holder_whose_files_java_has_taken_away(parka, service, meanwhile):
    table, jvm = parka.folder / "t", service.start_jvm()
    shutil.rmtree(table)
    parka.write("t", [{"id": 0, "n": 0}], "--key=id", "--type=mor", *flags(service.options()))
    parka.write("t", [{"id": 0, "n": 1}])
    options = service.options() | {"hoodie.compact.inline.max.delta.commits": 1}
    with PausedWriter(parka, service, {"id": 0, "n": 2}) as writer:
        client = jvm.write_client(table, options)
        if meanwhile == "rollback":
            assert client.rollback(parka.report("timeline", "t")[-1]["instant"])
        else:
            assert client.scheduleCompaction(jvm.hudi.common.util.Option.empty()).isPresent()
        client.close()
        writer.resume()
    parka.run("compact", "t")
    assert parka.rows("t") == [{"id": 0, "n": 2}]


@zookeeper_only
def test_a_paused_holder_never_commits_behind_a_follower(parka, service):
    table, jvm = parka.folder / "t", service.start_jvm()
    timeline = table / ".hoodie" / "timeline"
    shutil.rmtree(table)
    options = service.options() | {"hoodie.write.table.version": 9}
    for i in (0, 1):  # A file group each, so that the two writers don't meet.
        rows = [{"id": i, "n": 0}]
        parka.write("t", rows, "--key=id", "-ohoodie.parquet.small.file.limit=0", *flags(options))
    with PausedWriter(parka, service, {"id": 0, "n": 1}) as writer:
        assert jvm.upsert(table, options, id=1, n=1)
        earlier = set(timeline.glob("*_*.commit"))
        writer.resume()
    (late,) = set(timeline.glob("*_*.commit")) - earlier
    assert all(late.stem.split("_")[1] > file.stem.split("_")[1] for file in earlier)
    assert [row["n"] for row in parka.rows("t")] == [1, 1]


def test_a_holder_that_is_killed_does_no_harm(parka, service):
    with PausedWriter(parka, service, {"id": 1, "n": 1}):
        pass
    # Too short a wait for the lease to end: the next Parka knows that its holder is dead.
    parka.write("t", [{"id": 2, "n": 2}], f"-o{LOCK}wait_time_ms=1")
    with PausedWriter(parka, service, {"id": 3, "n": 3}):
        pass
    assert service.start_jvm().upsert(parka.folder / "t", service.options(), id=4, n=4)
    parka.write("t", [{"id": 5, "n": 5}])
    assert ids(parka) == [0, 2, 4, 5]


@pytest.mark.long
def test_a_java_holder_that_is_killed_is_waited_out(parka, service, tmp_path):
    from java_client import Jvm

    jvm = Jvm(tmp_path, WITH_AWS if service.kind == "dynamodb" else HUDI_VERSION)
    assert jvm.try_lock(jvm.lock_provider(parka.folder / "t", service.options()), 1_000)
    jvm.stop()
    parka.write("t", [{"id": 1, "n": 1}])
    assert ids(parka) == [0, 1]


@pytest.mark.long
def test_java_and_parka_race_200_commits(parka, service):
    """All rewrite the one file group, so a commit that misses another loses its row."""
    jvm, table, generator = service.start_jvm(), parka.folder / "t", random.Random(1)
    java_commits = threading.Semaphore(2)
    sources = [parka.parquet([{"id": i, "n": i}]) for i in range(1, 101)]

    def with_java():
        conflicts = 0
        try:
            for i in range(101, 201):
                while not jvm.upsert(table, service.options(), id=i, n=i):
                    conflicts += 1
                java_commits.release()
        finally:
            java_commits.release(100)
        return conflicts

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        javas = pool.submit(with_java)
        for source in sources:
            java_commits.acquire()  # Otherwise Parka would be done before Java had won once.
            time.sleep(generator.random() / 4)
            parka.write("t", source, f"-o{LOCK}wait_time_ms=60000")
        assert javas.result() > 0, "they never met"
    assert ids(parka) == list(range(201))
    assert len({file.name.split("_")[0] for file in data_files(table, "*.parquet")}) == 1
    parka.run("check", "t")


@pytest.mark.parametrize("service", long("dynamodb"), indirect=True)
def test_an_instant_that_java_requests_late_is_not_overtaken(parka, service):
    """Hudi 0.15 takes its instant before Parka's write begins, and requests it during that."""
    jvm, table = service.start_jvm(), parka.folder / "t"
    has_written, is_requested = threading.Event(), threading.Event()

    def hold_the_commit(_):
        if len(data_files(table, "*.parquet")) > 1:
            has_written.set()
            is_requested.wait(60)

    def start_late(client):
        instant = jvm.hudi.common.table.timeline.HoodieActiveTimeline.createNewInstantTime()
        written = pool.submit(parka.write, "t", [{"id": 1, "n": 1}], *options)
        assert has_written.wait(60)
        client.startCommitWithTime(instant)
        is_requested.set()
        concurrent.futures.wait([written], timeout=2)  # Long enough for Parka, if it didn't wait.
        writes.append(written)
        return instant

    writes = []
    with (
        TcpProxy(service.address, hold_the_commit) as proxy,
        concurrent.futures.ThreadPoolExecutor(1) as pool,
    ):
        options = flags(service.options(proxy.address))
        if not jvm.upsert(table, service.options(), start_late, id=2, n=2):
            assert jvm.upsert(table, service.options(), id=2, n=2)
        writes[0].result()
    assert ids(parka) == [0, 1, 2]


def test_lost_replies_leave_no_lock_behind(parka, service):
    numbers = itertools.count()
    with TcpProxy(
        service.address, lambda _: "lose reply" if next(numbers) % 5 == 3 else None
    ) as proxy:
        for i in range(1, 4):
            parka.write("t", [{"id": i, "n": i}], *flags(service.options(proxy.address)))
    assert ids(parka) == [0, 1, 2, 3]
    jvm = service.start_jvm()
    provider = jvm.lock_provider(parka.folder / "t", service.options())
    assert jvm.try_lock(provider, 200)
    provider.close()


def test_a_service_that_is_down_stops_the_write(parka, service):
    options = flags(service.options(f"127.0.0.1:{free_ports(1)[0]}"))
    assert "doesn't answer" in parka.fails(
        "write", "t", parka.parquet([{"id": 1, "n": 1}]), *options
    )
    assert ids(parka) == [0]


@pytest.mark.long
@pytest.mark.parametrize("service", ["dynamodb-implicit"], indirect=True)
def test_dynamodbs_implicit_key_is_javas_hash_of_any_spelling(parka, service, jvm_of):
    """That provider of Java's isn't to be had, so its plain one stands in, with that key."""
    hashing = jvm_of(HUDI_VERSION).hudi.common.util.hash.HashID
    table, source = parka.folder / "t", parka.parquet([{"id": 1, "n": 1}])
    for path in (str(table), f"file://{table}/"):
        key = hashing.generateXXHashAsString(path, hashing.Size.BITS_64)
        plain = {
            PROVIDER: AWS_PACKAGE + "DynamoDBBasedLockProvider",
            LOCK + "dynamodb.partition_key": key,
        }
        provider = jvm_of(WITH_AWS).lock_provider(table, service.options() | plain)
        assert jvm_of(WITH_AWS).try_lock(provider, 1_000)
        assert f"another writer has held {key}" in parka.fails("write", "t", source)
        provider.close()


def lock_properties(parka, table="t"):
    lines = (parka.folder / table / ".hoodie" / "hoodie.properties").read_text().splitlines()
    return dict(line.replace("\\", "").split("=", 1) for line in lines if LOCK in line)


@zookeeper_only
def test_a_table_remembers_its_lock(parka, service):
    source = parka.parquet([{"id": 1, "n": 1}])
    parka.write("u", source, "--key=id", "--type=mor")
    options = service.options()
    del options[LOCK + "zookeeper.lock_key"]
    parka.write("u", source)
    assert "Compacted" in parka.run("compact", "u", *flags(options)).stderr
    parka.write("u", source, *flags(options))
    assert lock_properties(parka, "u") == {
        PROVIDER: options[PROVIDER],
        LOCK + "zookeeper.url": service.address,
        LOCK + "zookeeper.base_path": "/hudi/locks",
        LOCK + "zookeeper.lock_key": "u",
    }
    files = f"-o{PROVIDER}={PACKAGE}FileSystemBasedLockProvider"
    for other in (files, f"-o{LOCK}zookeeper.lock_key=other"):
        assert "parka.lock.replace=true" in parka.fails("write", "u", source, other)
        assert "parka.lock.replace=true" in parka.fails("savepoint", "u", other)
    alter = (
        "CREATE TABLE IF NOT EXISTS u USING hudi LOCATION 'u' "
        f"TBLPROPERTIES ('{PROVIDER}' = '{options[PROVIDER]}'); ALTER TABLE u"
    )
    assert "parka.lock.replace" in parka.sql_fails(
        f"{alter} SET TBLPROPERTIES ('{LOCK}zookeeper.lock_key' = 'x')"
    )
    parka.sql(f"{alter} UNSET TBLPROPERTIES ('{PROVIDER}')")
    assert lock_properties(parka, "u")[PROVIDER] == options[PROVIDER]
    parka.write("u", source, files, "-oparka.lock.replace=true")
    assert lock_properties(parka, "u")[PROVIDER].endswith("FileSystemBasedLockProvider")


def test_incomplete_options_leave_no_table(parka):
    options = [
        f"-o{PROVIDER}={PACKAGE}ZookeeperBasedLockProvider",
        f"-o{LOCK}zookeeper.url=zk.invalid",
    ]
    message = parka.fails("write", "t", parka.parquet([{"id": 1}]), "--key=id", *options)
    assert "needs hoodie.write.lock.zookeeper.base_path" in message
    assert not (parka.folder / "t").exists()


@zookeeper_only
def test_another_programs_table_in_an_object_store_is_asked_about(parka, service, s3):
    parka.configure(s3.settings())
    table, source = s3.new_folder(), parka.parquet([{"id": 1, "n": 1}])
    parka.write(table, source, "--key=id")
    file = f"{table.removeprefix('s3a://')}/.hoodie/hoodie.properties"
    lines = s3.files.open_input_stream(file).read().decode().splitlines(keepends=True)
    with s3.files.open_output_stream(file) as output:
        output.write("".join(line for line in lines if not line.startswith("parka.")).encode())
    zone = "-ohoodie.index.type=BLOOM"
    assert "doesn't say how its writers lock it" in parka.fails("write", table, source, zone)
    assert len(parka.rows(table)) == 1
    parka.write(table, source, zone, *flags(service.options()))
    parka.write(table, source, zone)
    stored = s3.files.open_input_stream(file).read().decode()
    assert f"parka.{PROVIDER}=" in stored and f"\n{PROVIDER}" not in stored
