"""Flink 1.16 with Hudi 0.13, on loopback. Each job runs on a small cluster of its own."""

import itertools
import json
import queue
import re
import threading

from gateway import JAVA_8, Gateway, jars
from harness import eventually
from java_reference import brief_java_errors
from stores import write_hadoop_settings

from tools.toolchain import PARTS

ON_LOOPBACK = dict.fromkeys(
    (
        "rest.bind-address",
        "rest.address",
        "jobmanager.bind-host",
        "jobmanager.rpc.address",
        "taskmanager.bind-host",
        "taskmanager.host",
    ),
    "127.0.0.1",
)


def class_path():
    others = [
        jar
        for name in (
            "hadoop-client",
            "commons-logging",
            "hive-common",
            "hive-exec",
            "hive-serde",
            "hive-storage",
        )
        for jar in PARTS["spark-3.3.4"].folder.glob(f"{name}-*.jar")
    ]
    return [*jars("flink", "hudi-flink"), *others]


def declaration(name, columns, options, partitioning=""):
    settings = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE {name} ({columns}) {partitioning} WITH ({settings})"


class DeletedBaseRowError(Exception):
    """Flink with Hudi 0.13 can't read a base file's row that a log deletes, whoever wrote them."""


class Flink(Gateway):
    def __init__(self, scratch, hadoop_settings):
        # There is only one data node.
        settings = hadoop_settings | {
            "dfs.replication": "1",
            "dfs.client.block.write.replace-datanode-on-failure.policy": "NEVER",
        }
        variables = {"HADOOP_CONF_DIR": write_hadoop_settings(scratch / "hadoop", settings)}
        super().__init__(scratch, class_path(), [], JAVA_8, variables)
        self.numbers = itertools.count()

    def new_folder(self):
        folder = self.scratch / f"folder-{next(self.numbers)}"
        folder.mkdir()
        return folder

    def execute(self, statements, settings=None):
        """Returns the last one's TableResult."""
        configuration = self.apache.flink.configuration.Configuration()
        usual = {
            "parallelism.default": 1,
            "restart-strategy": "none",
            "table.local-time-zone": "UTC",
            "table.exec.sink.upsert-materialize": "NONE",
            "io.tmp.dirs": self.scratch,
        }
        for key, value in (ON_LOOPBACK | usual | (settings or {})).items():
            configuration.setString(key, str(value))
        with brief_java_errors():
            session = self.apache.flink.table.api.TableEnvironment.create(configuration)
            return [session.executeSql(statement) for statement in statements][-1]

    def run(self, statements):
        with brief_java_errors():
            getattr(self.execute(statements), "await")()

    def changes_of(self, result):
        """Each as a kind, such as `+I`, and a row."""
        names = list(result.getResolvedSchema().getColumnNames())
        rows = result.collect()
        try:
            while rows.hasNext():
                row = rows.next()
                yield row.getKind().shortString(), {name: row.getField(name) for name in names}
        except Exception as error:
            if re.search(r"No value present in Option\n.*\n.*mergeRowWithLog", str(error)):
                raise DeletedBaseRowError from None
            with brief_java_errors():
                raise

    def query(self, statements):
        result = self.execute(statements, {"execution.runtime-mode": "BATCH"})
        return [row for _, row in self.changes_of(result)]


class ChangeFiles:
    """A folder of Debezium's JSON, as a Flink table named `changes`."""

    def __init__(self, flink, columns, is_watched=False):
        self.folder = flink.new_folder()
        self.numbers = itertools.count()
        options = {
            "connector": "filesystem",
            "path": self.folder.as_uri(),
            "format": "debezium-json",
        }
        if is_watched:
            options["source.monitor-interval"] = "200 ms"
        self.declaration = declaration("changes", columns, options)

    def add(self, events):
        """Each is a row before and a row after, of which one may be None."""
        lines = [
            json.dumps({"before": old, "after": new, "op": "d" if not new else "u" if old else "c"})
            for old, new in events
        ]
        hidden = self.folder / ".unfinished"
        hidden.write_text("\n".join(lines))
        hidden.rename(self.folder / f"{next(self.numbers):04}.json")


class Job:
    """A streaming job that takes checkpoints, and can be resumed from the last one."""

    def __init__(self, flink, statements):
        self.flink = flink
        self.statements = statements
        self.checkpoints = flink.new_folder()
        self.start()

    def completed_checkpoints(self):
        found = self.checkpoints.glob("*/chk-*/_metadata")
        return sorted(found, key=lambda path: int(path.parent.name.removeprefix("chk-")))

    def start(self):
        settings = {
            "execution.checkpointing.interval": "1 s",
            "execution.checkpointing.min-pause": "1 s",
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            "state.checkpoints.dir": self.checkpoints.as_uri(),
        }
        if completed := self.completed_checkpoints():
            settings["execution.savepoint.path"] = completed[-1].parent.as_uri()
        self.result = self.flink.execute(self.statements, settings)
        self.client = self.result.getJobClient().get()
        self.outcome = self.client.getJobExecutionResult()

    def check_is_running(self):
        if self.outcome.isDone():
            with brief_java_errors():
                self.outcome.get()
            raise AssertionError("the job has ended")

    def wait_until(self, condition):
        eventually(lambda: self.check_is_running() or condition(), 90)

    def cancel(self):
        if not self.outcome.isDone():
            self.client.cancel().get()
            eventually(self.outcome.isDone)


class StreamingRead(Job):
    """Gathers the changes of a streaming query."""

    def __init__(self, flink, statements):
        super().__init__(flink, statements)
        self.arrivals = queue.Queue()
        threading.Thread(target=self.gather, daemon=True).start()

    def gather(self):
        try:
            for change in self.flink.changes_of(self.result):
                self.arrivals.put(change)
        except (AssertionError, DeletedBaseRowError) as failure:
            self.arrivals.put(("failed", repr(failure)))

    def take(self):
        return [self.arrivals.get() for _ in range(self.arrivals.qsize())]
