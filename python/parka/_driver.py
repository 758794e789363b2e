"""The driver's side of include/parka/distributed.h. The executors' is in _spark_tasks.py."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from parka import _abi
from parka._abi import StepKind, String, StringList, library
from parka._arguments import as_string
from parka._engine import Query
from parka._operation import Exported, Operation
from parka._results import Rows, ServiceResult, WriteResult
from parka.errors import KINDS, CancelledError


@dataclass(frozen=True)
class Step:
    """What the engine's driver asks the cluster to run."""

    kind: StepKind
    table: str
    plan: str
    tasks: list[str]
    divides: bool
    route_tasks: int
    last_tasks: int


@dataclass(frozen=True)
class Cluster:
    """See ParkaCluster. `run` returns a step's results."""

    run: Callable[[Step], list[str]]
    cores: int = 1
    bytes_per_task: int = 0


@dataclass(frozen=True)
class ReadPlan:
    table: str
    plan: str
    tasks: list[str]
    schema: Any  # pyarrow's.


class _Driver:
    """An operation with a cluster, whose exceptions it keeps, as they can't pass through C."""

    def __init__(self, cluster: Cluster) -> None:
        self.operation = Operation()
        self._runner = cluster.run
        self._failure: BaseException | None = None
        self._struct = _abi.Cluster(
            run_step=_abi.StepRunner(self._run_step),
            cores=cluster.cores,
            bytes_per_task=cluster.bytes_per_task,
        )
        self.operation.check(
            library.parka_operation_use_cluster(self.operation.handle, self._struct)
        )

    def check(self, status: int) -> None:
        """Raises the cluster's own exception if that has failed the call, or is a Ctrl-C."""
        operation, failure = self.operation, self._failure
        if failure is not None and (
            not isinstance(failure, Exception)
            or (status and str(operation.error(status)) == str(failure))
        ):
            raise failure
        operation.check(status)

    def _run_step(self, _user_data: int | None, pointer: Any, reply: int) -> None:
        try:
            given = pointer.contents
            step = Step(
                StepKind(given.kind),
                given.table.text(),
                given.plan.text(),
                given.tasks.texts(),
                given.divides,
                given.route_tasks,
                given.last_tasks,
            )
            library.parka_step_succeed(reply, StringList.of(self._runner(step)))
        except BaseException as failure:
            self._failure = failure
            kind = type(failure) if type(failure) in KINDS else CancelledError
            message = String.of(str(failure) or type(failure).__name__)
            library.parka_step_fail(reply, 1 + KINDS.index(kind), message)


def write(
    request: _abi.WriteRequest,
    schema: Any,
    cluster: Cluster,
    batch: tuple[str, int] | None = None,
) -> WriteResult:
    """`schema` is that of the cluster's rows, and `batch` a streaming query's name and number."""
    source = None
    if batch is not None:
        source = _abi.WriteSource(query=as_string("name", batch[0]), batch=int(batch[1]))
    driver, result = _Driver(cluster), _abi.WriteResult()
    handle, columns = driver.operation.handle, Exported.schema(schema)
    driver.check(library.parka_distributed_write(handle, request, columns, source, result))
    return WriteResult._of(result)


def run_service(request: _abi.ServiceRequest, cluster: Cluster) -> ServiceResult:
    driver, result = _Driver(cluster), _abi.ServiceResult()
    driver.check(library.parka_run_service(driver.operation.handle, request, result))
    return ServiceResult._of(result)


def plan_read(query: Query, min_tasks: int, is_utc: bool) -> ReadPlan:
    planning = _abi.ReadPlanRequest(min_tasks=min_tasks, is_utc=is_utc)
    operation, result = Operation(), _abi.ReadPlan()
    operation.check(library.parka_plan_read(operation.handle, query.request(), planning, result))
    schema = Rows(operation).to_reader().schema
    return ReadPlan(result.path.text(), result.plan.text(), result.tasks.texts(), schema)
