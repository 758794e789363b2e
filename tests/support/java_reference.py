"""Java Hudi, taking and giving rows as Parquet so that no Python type is in between."""

import contextlib
import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import ZONE

from tools.java_hudi import start_spark, write_hudi
from tools.toolchain import HUDI_VERSION

JVM_FLAGS = (
    # Small jobs end before the best compiler pays.
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=400m "
    # The bloom index needs this to use the metadata table.
    "--add-opens=java.base/java.util.concurrent.locks=ALL-UNNAMED"
)
LOCKS = "org.apache.hudi.client.transaction.lock"
TYPES = {"cow": "COPY_ON_WRITE", "mor": "MERGE_ON_READ"}


@contextlib.contextmanager
def brief_java_errors():
    """Leaves the stack frames out of a failure, so that its causes can be seen."""
    try:
        yield
    except Exception as error:
        causes = [line[:400] for line in str(error).splitlines() if not line.startswith("\t")]
        raise AssertionError("\n".join(causes)) from None


def skip_procedure_outside_utc():
    if ZONE != "UTC":
        pytest.skip("Spark's procedures ignore a table's UTC setting")


class Java:
    def __init__(self, scratch, hudi=HUDI_VERSION):
        self.scratch = scratch
        self.numbers = itertools.count()
        self.spark = start_spark(
            scratch, "3g", cores=2, shuffle_partitions=1, hudi=hudi, jvm_flags=JVM_FLAGS, zone=ZONE
        )
        # The JVM takes a zone that it doesn't know for GMT.
        assert self.spark._jvm.java.util.TimeZone.getDefault().getID() == ZONE

    def forget_last_instant(self):
        """A JVM's instants never go back, so between tables of two zones it waits for hours."""
        if ZONE == "UTC":
            return
        generator = self.spark._jvm.java.lang.Class.forName(
            "org.apache.hudi.common.table.timeline.HoodieInstantTimeGenerator"
        )
        for field in generator.getDeclaredFields():
            if field.getName() in ("LAST_INSTANT_TIME", "lastInstantTime"):
                field.setAccessible(True)
                field.get(None).set("0")

    def rows(self, table, options=None, where=None):
        output = self.scratch / f"rows-{next(self.numbers)}"
        # Java takes this one from the session alone.
        mode = "hoodie.fileIndex.dataSkippingFailureMode"
        self.spark.conf.set(mode, (options or {}).get(mode, "fallback"))
        with brief_java_errors():
            frame = self.spark.read.format("hudi").options(**options or {}).load(str(table))
            (frame.where(where) if where else frame).write.parquet(str(output))
        return pq.read_table(output).to_pylist()

    def sql(self, statement, settings=None):
        """`settings` hold for this statement alone."""
        if statement.startswith("CALL run_"):
            skip_procedure_outside_utc()
        settings = {"hoodie.embed.timeline.server": "false"} | (settings or {})
        self.forget_last_instant()
        earlier = {key: self.spark.conf.get(key, None) for key in settings}
        with brief_java_errors():
            try:
                for key, value in settings.items():
                    self.spark.conf.set(key, value)
                return [row.asDict() for row in self.spark.sql(statement).collect()]
            finally:
                for key, value in earlier.items():
                    if value is None:
                        self.spark.conf.unset(key)
                    else:
                        self.spark.conf.set(key, value)

    def configure(self, hadoop_settings):
        fresh = {"fs.s3a.impl.disable.cache": "true"}
        for key, value in (hadoop_settings | fresh).items():
            self.spark._jsc.hadoopConfiguration().set(key, value)

    def attach(self, table):
        """Returns a name for the table in SQL."""
        name = f"attached{next(self.numbers)}"
        self.sql(f"CREATE TABLE {name} USING hudi LOCATION '{table}'")
        return name

    def stop(self):
        self.spark.stop()

    def write(self, table, rows, options=None, schema=None, old_lists=False):
        """Hudi's default is `old_lists`, a Parquet layout that can't hold null elements."""
        self.forget_last_instant()
        hadoop = self.spark._jsc.hadoopConfiguration()
        hadoop.set("parquet.avro.write-old-list-structure", str(old_lists).lower())
        source = self.scratch / f"rows-{next(self.numbers)}.parquet"
        pq.write_table(pa.Table.from_pylist(rows, schema), source)
        usual = {"hoodie.metadata.enable": "false"} | {
            f"hoodie.{operation}.shuffle.parallelism": "1"
            for operation in ("upsert", "insert", "delete")
        }
        with brief_java_errors():
            write_hudi(self.spark.read.parquet(str(source)), table, usual | (options or {}))


class OlderJava:
    """The same for another release, which needs a process of its own."""

    _in_that_process = None

    def __init__(self, scratch, hudi):
        context = multiprocessing.get_context("spawn")
        self.process = ProcessPoolExecutor(1, context, self._start, (scratch, hudi))

    @classmethod
    def _start(cls, scratch, hudi):
        cls._in_that_process = Java(scratch, hudi)

    @classmethod
    def _call(cls, method, *arguments, **named):
        return getattr(cls._in_that_process, method)(*arguments, **named)

    def __getattr__(self, method):
        def call(*arguments, **named):
            return self.process.submit(self._call, method, *arguments, **named).result()

        return call


def definition(table_type, key="id", ordering="ts", partition=None):
    options = {
        "hoodie.datasource.write.table.type": TYPES[table_type],
        "hoodie.datasource.write.recordkey.field": key,
        "hoodie.table.ordering.fields": ordering,
        "hoodie.datasource.write.partitionpath.field": partition,
    }
    return {name: value for name, value in options.items() if value}
