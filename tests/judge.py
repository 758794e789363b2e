"""Java Hudi 1.2.0, taking and giving rows as Parquet so that no Python type is in between."""

import contextlib
import itertools

import pyarrow as pa
import pyarrow.parquet as pq

from tools.java_hudi import start_spark, write_hudi

TYPES = {"cow": "COPY_ON_WRITE", "mor": "MERGE_ON_READ"}


@contextlib.contextmanager
def brief_java_errors():
    """Leaves the stack frames out of a failure, so that its causes can be seen."""
    try:
        yield
    except Exception as error:
        causes = [line[:400] for line in str(error).splitlines() if not line.startswith("\t")]
        raise AssertionError("\n".join(causes)) from None


class Java:
    def __init__(self, scratch):
        self.scratch = scratch
        self.numbers = itertools.count()
        self.spark = start_spark(scratch, "3g", cores=2, shuffle_partitions=1)

    def rows(self, table, options=None):
        output = self.scratch / f"rows-{next(self.numbers)}"
        with brief_java_errors():
            frame = self.spark.read.format("hudi").options(**options or {}).load(str(table))
            frame.write.parquet(str(output))
        return pq.read_table(output).to_pylist()

    def write(self, table, rows, options=None, schema=None, old_lists=False):
        """Hudi's default is `old_lists`, a Parquet layout that can't hold null elements."""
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


def definition(table_type, key="id", ordering="ts", partition=None):
    options = {
        "hoodie.datasource.write.table.type": TYPES[table_type],
        "hoodie.datasource.write.recordkey.field": key,
        "hoodie.table.ordering.fields": ordering,
        "hoodie.datasource.write.partitionpath.field": partition,
    }
    return {name: value for name, value in options.items() if value}
