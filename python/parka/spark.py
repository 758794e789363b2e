"""Parka on a Spark cluster, with no Hudi jar.

Executors run the engine on Arrow batches, Spark shuffles, and the driver plans and commits.
Every executor needs this package and pyarrow, and must see the table's storage.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from parka import _driver
from parka._abi import Service, StepKind, TaskKind
from parka._arguments import Options, PathLike, Time, as_names, as_options, as_path
from parka._engine import Query, service_request, write_request
from parka._functions import Names, check_zones, write_options
from parka._results import ServiceResult, WriteResult
from parka._spark_tasks import BLOCK_COLUMNS, ReadTasks, WriteTasks
from parka._table import cluster_options
from parka.errors import KINDS, StorageError, UsageError

__all__ = ["cluster", "compact", "read", "sink", "write"]


def write(
    df: Any,
    table: PathLike,
    mode: str = "append",
    options: Options = None,
    *,
    op: str | None = None,
    key: Names = None,
    ordering: Names = None,
    partition_by: Names = None,
    type: str | None = None,
) -> WriteResult:
    """Writes a DataFrame as one commit. The arguments are those of parka.write."""
    settings = write_options(
        options, op, type, key=key, ordering=ordering, partition_by=partition_by
    )
    return _write(df, table, settings, mode=mode)


def sink(
    table: PathLike, options: Options = None, *, name: str | None = None
) -> Callable[[Any, int], None]:
    """Gives a function for foreachBatch that applies each batch once.

    The batch's number is stored in its commit, and a batch that is replayed is skipped.

    Args:
        table: A path or URI.
        options: Hudi's.
        name: Whose batches these are. By default, the streaming query's id, which lasts as long as
            its checkpoint. A query that numbers its batches from 0 again needs a new name.
    """

    def write_batch(df: Any, batch_id: int) -> None:
        query = name or df.sparkSession.sparkContext.getLocalProperty("sql.streaming.queryId")
        if not query:
            raise UsageError("outside a streaming query, the sink needs a name")
        _write(df, table, options, batch=(query, batch_id))

    return write_batch


def read(
    spark: Any,
    table: PathLike,
    options: Options = None,
    *,
    columns: Names = None,
    where: str | None = None,
    as_of: Time = None,
    since: Time = None,
    until: Time = None,
) -> Any:
    """Gives a DataFrame of the table as it stands now, by default with the meta columns.

    Spark can't hand a later select or filter down to Python, so only `columns` and `where` spare
    reading columns and partitions. The arguments are those of parka.read.
    """
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

    settings = _with_storage_settings(spark, options)
    check_zones(as_of=as_of, since=since, until=until)
    query = Query(as_path("table", table), settings, as_of=as_of, since=since, until=until)
    count = spark.sparkContext.defaultParallelism
    is_utc = spark.conf.get("spark.sql.session.timeZone") in ("UTC", "Etc/UTC", "GMT", "+00:00")
    plan = _driver.plan_read(replace(query, where=where, meta=True), count, is_utc)
    everything = plan.schema
    wanted = everything.names if columns is None else as_names("columns", columns)
    named = {name.lower() for name in wanted}
    needed = [
        name
        for name in everything.names
        if name.lower() in named or name.lower() in (where or "").lower()
    ]
    if unknown := named - {name.lower() for name in needed} or not named:
        raise UsageError(f"columns must be among {', '.join(everything.names)}, unlike {unknown}")
    schema = from_arrow_schema(
        [everything.field(name) for name in needed], prefer_timestamp_ntz=True
    )
    reader = ReadTasks(
        replace(query, table=plan.table, columns=needed), plan.plan, to_arrow_schema(schema)
    )
    rows = _frame_of(spark, plan.tasks).mapInArrow(reader.rows, schema)
    return (rows if where is None else rows.where(where)).select(*(f"`{name}`" for name in wanted))


def compact(spark: Any, table: PathLike, options: Options = None) -> ServiceResult:
    """Merges a merge-on-read table's logs into its base files, with a task for each file group."""
    return _serve(spark, Service.COMPACT, table, options)


def cluster(
    spark: Any, table: PathLike, options: Options = None, *, sort_by: Names = None
) -> ServiceResult:
    """Merges small files and sorts rows, with a task for each partition."""
    return _serve(spark, Service.CLUSTER, table, cluster_options(options, sort_by))


def _with_storage_settings(spark: Any, options: Options) -> dict[str, Any]:
    if not hasattr(spark, "sparkContext"):
        raise TypeError(f"spark takes a classic SparkSession, not {type(spark).__name__}")
    settings = spark.sparkContext.getConf().getAll()
    clients = ("spark.hadoop.fs.", "spark.hadoop.dfs.", "spark.hadoop.hive.metastore.")
    storage = {key: value for key, value in settings if key.startswith(clients)}
    return {**storage, **as_options(options)}


def _serve(spark: Any, service: Service, table: PathLike, options: Options) -> ServiceResult:
    settings = _with_storage_settings(spark, options)
    request = service_request(as_path("table", table), settings, service)
    return _driver.run_service(request, _Steps(spark, settings).cluster())


def _write(
    df: Any,
    table: PathLike,
    options: Options,
    mode: str = "append",
    batch: tuple[str, int] | None = None,
) -> WriteResult:
    from pyspark.sql.pandas.types import to_arrow_schema

    if not hasattr(df, "mapInArrow"):
        raise TypeError(
            f"df takes a Spark DataFrame, not {type(df).__name__}. For others, call parka.write"
        )
    if df.isStreaming:
        raise UsageError("a stream is written by writeStream.foreachBatch(parka.spark.sink(...))")
    settings = _with_storage_settings(df.sparkSession, options)
    request = write_request(as_path("table", table), settings, mode)
    steps = _Steps(df.sparkSession, settings, df)
    try:
        return _driver.write(request, to_arrow_schema(df.schema), steps.cluster(), batch)
    finally:
        if steps.staged is not None:
            steps.staged.unpersist()


@contextlib.contextmanager
def _task_errors() -> Iterator[None]:
    """Spark passes a task's exception on as text."""
    try:
        yield
    except Exception as failure:
        text = str(failure)
        for kind in KINDS:
            if found := re.search(rf"^parka\.errors\.{kind.__name__}: (.*)", text, re.MULTILINE):
                raise kind(found[1]) from failure
        causes = [
            line for line in text.splitlines() if re.match(r"(: )?[\w.]*(Error|Exception)\b", line)
        ]
        raise StorageError(
            f"Spark's tasks failed: {(causes or [text])[-1].lstrip(': ')[:1000]}"
        ) from failure


class _Steps:
    """Runs the steps that the engine's driver asks for: see include/parka/distributed.h."""

    def __init__(self, spark: Any, options: dict[str, Any], df: Any = None) -> None:
        self.spark = spark
        self.options = options
        self.df = df
        self.staged: Any = None

    def cluster(self) -> _driver.Cluster:
        cores = self.spark.sparkContext.defaultParallelism
        size = self.spark.conf.get("spark.parka.write.bytesPerTask", "0")
        return _driver.Cluster(
            self,
            cores,
            self.spark._jvm.org.apache.spark.network.util.JavaUtils.byteStringAsBytes(size),
        )

    def __call__(self, step: _driver.Step) -> list[str]:
        tasks = WriteTasks(step.table, self.options, step.plan)
        with _task_errors():
            if step.kind == StepKind.STAGE:
                return self.stage(tasks)
            if step.kind == StepKind.WRITE:
                blocks = (
                    _blocks(self.staged, tasks, TaskKind.SHARD) if step.divides else self.staged
                )
                routed = _blocks(_shuffled(blocks, step.route_tasks), tasks, TaskKind.ROUTE)
                return _results(_shuffled(routed, step.last_tasks), tasks, TaskKind.CHANGE)
            if step.kind == StepKind.LOAD:
                return _results(self.df, tasks, TaskKind.LOAD)
            if step.kind == StepKind.INDEX:
                entries = _frame_of(self.spark, step.tasks).mapInArrow(tasks.entries, BLOCK_COLUMNS)
                return _results(_shuffled(entries, step.last_tasks), tasks, TaskKind.INDEX)
            rewrites = self.spark.sparkContext.parallelize(step.tasks, len(step.tasks))
            return list(rewrites.map(tasks.rewrite).collect())

    def stage(self, tasks: WriteTasks) -> list[str]:
        from pyspark import StorageLevel
        from pyspark.sql.functions import length, sum

        self.staged = _blocks(self.df, tasks, TaskKind.STAGE).persist(StorageLevel.DISK_ONLY)
        sizes = self.staged.groupBy("target").agg(sum(length("bytes"))).collect()
        return [str(value) for row in sizes for value in row]


def _frame_of(spark: Any, tasks: list[str]) -> Any:
    """It has a partition for each task."""
    rows = spark.sparkContext.parallelize([(task,) for task in tasks], len(tasks) or 1)
    return spark.createDataFrame(rows, "task string")


def _shuffled(blocks: Any, tasks: int) -> Any:
    return blocks.repartition(tasks, "target", "shard")


def _blocks(df: Any, tasks: WriteTasks, kind: TaskKind) -> Any:
    return df.mapInArrow(partial(tasks.blocks, kind), BLOCK_COLUMNS)


def _results(df: Any, tasks: WriteTasks, kind: TaskKind) -> list[str]:
    results = df.mapInArrow(partial(tasks.result, kind), "result string")
    return [row.result for row in results.collect()]
