"""parka.ingest and parka.follow."""

from __future__ import annotations

import ctypes
import dataclasses
import time
from collections.abc import Iterator

from parka import _abi
from parka._abi import String, library
from parka._arguments import (
    Options,
    PathLike,
    Time,
    as_file_options,
    as_flag,
    as_millis,
    as_option_list,
    as_path,
    as_string,
)
from parka._engine import Query
from parka._functions import Names, as_columns, check_zones, write_options
from parka._operation import Operation, Stop
from parka._results import IngestResult, Rows, WriteResult

_STOP_CHECK_SECONDS = 0.1


def _optional_path(name: str, path: PathLike | None) -> String:
    return String.of(None if path is None else as_path(name, path))


def ingest(
    table: PathLike,
    source: PathLike,
    *,
    op: str | None = None,
    key: Names = None,
    ordering: Names = None,
    partition_by: Names = None,
    type: str | None = None,
    options: Options = None,
    file_options: Options = None,
    transform: str | None = None,
    bad_records: PathLike | None = None,
    follow: bool = False,
    stop: Stop | None = None,
    commit_interval: float | None = None,
    commit_size: int = 0,
    restart: bool = False,
    metrics: str | None = None,
    schema: PathLike | None = None,
    schema_registry: str | None = None,
    debezium: str | None = None,
    skip_expired: bool = False,
) -> IngestResult:
    """Moves what is new in a source into a table, each record once, even after a crash.

    The logger "parka" is given a line for each commit. The arguments from `op` to `file_options`
    are those of parka.write.

    Args:
        table: It is created if it is missing.
        source: "kafka://HOST:PORT/TOPIC", a folder of files, or a Hudi table.
        transform: A query that reshapes each batch, which it calls `source`.
        bad_records: Keep bad records in this folder, and go on.
        follow: Don't return once caught up.
        stop: A threading.Event. Once it is set, the job commits what it has taken, and returns.
        commit_interval: In seconds. With `follow`, by default 5.
        commit_size: In bytes of input. By default an eighth of the memory limit.
        restart: Begin again with the source table's rows.
        metrics: The HOST:PORT at which to serve Prometheus's /metrics.
        schema: The file with the Avro schema of Kafka's messages.
        schema_registry: The URL where Avro messages have their schemas.
        debezium: "postgres" or "mysql", if the messages are that database's change events.
        skip_expired: Go on past offsets that the topic no longer has.
    """
    request = _abi.IngestRequest(
        table=String.of(as_path("table", table)),
        options=as_option_list(
            write_options(options, op, type, key=key, ordering=ordering, partition_by=partition_by)
        ),
        source=String.of(as_path("source", source)),
        file_options=as_file_options(file_options),
        transform=as_string("transform", transform),
        bad_records=_optional_path("bad_records", bad_records),
        schema=_optional_path("schema", schema),
        schema_registry=as_string("schema_registry", schema_registry),
        debezium=as_string("debezium", debezium),
        metrics=as_string("metrics", metrics),
        commit_millis=as_millis("commit_interval", commit_interval),
        commit_bytes=commit_size,
        follow=as_flag("follow", follow),
        skip_expired=as_flag("skip_expired", skip_expired),
        restart=as_flag("restart", restart),
    )
    operation, result = Operation(), _abi.IngestResult()
    operation.run_job(stop, library.parka_ingest, request, result)
    totals = dataclasses.asdict(WriteResult._last_of(operation))
    return IngestResult(**totals, commits=result.commits, bad_records=result.bad_records)


def follow(
    table: PathLike,
    since: Time = None,
    *,
    checkpoint: PathLike | None = None,
    columns: Names = None,
    where: str | None = None,
    options: Options = None,
    meta: bool = False,
    wait: bool = True,
    interval: float = 1.0,
    stop: Stop | None = None,
    restart: bool = False,
) -> Iterator[Rows]:
    """Gives the table's rows, and then the changes of each commit. Their first column is `op`: +I,
    -U, +U or -D.

    Args:
        table: A path or URI, "hms://HOST:PORT/DB/NAME" or "glue://DB/NAME".
        since: Begin with the changes after this time.
        checkpoint: A file from which a later call goes on. It passes a commit when the loop asks
            for the next, so one that the loop hasn't finished with is given again.
        columns: Only these.
        where: Only the rows that meet this condition. One that ceases to comes as a delete.
        options: Hudi's, and "parka.threads" and "parka.memory.limit".
        meta: Include Hudi's meta columns.
        wait: Go on looking for commits, every `interval` seconds. Otherwise end once caught up.
        interval: See `wait`.
        stop: A threading.Event. Once it is set, the loop ends when it has caught up.
        restart: Begin again with the rows, whatever the checkpoint says.
    """
    check_zones(since=since)
    seconds = as_millis("interval", interval) / 1000
    query = Query(
        as_path("table", table), options, as_columns(columns), where, None, since, meta=meta
    )
    request = _abi.FollowRequest(
        checkpoint=_optional_path("checkpoint", checkpoint), restart=as_flag("restart", restart)
    )
    follower = Operation()
    follower.run(library.parka_follow, query.request(), request)

    def is_over() -> bool:
        return not wait or (stop is not None and stop.is_set())

    def changes() -> Iterator[Rows]:
        while True:
            is_last_look, handle = is_over(), ctypes.c_void_p()
            follower.run(library.parka_follow_next, ctypes.byref(handle))
            if handle:
                yield Rows(Operation(handle.value))
                continue
            if is_last_look:
                return
            due = time.monotonic() + seconds
            while not is_over() and (left := due - time.monotonic()) > 0:
                time.sleep(min(left, _STOP_CHECK_SECONDS))

    return changes()
