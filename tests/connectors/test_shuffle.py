"""The engine's tasks and driver, with Spark's part played by a few lines that can misbehave."""

import random
import sys
from functools import partial
from types import SimpleNamespace

import pyarrow as pa
import pytest

import parka
from parka import _driver
from parka._abi import Service, StepKind, TaskKind
from parka._engine import service_request, write_request
from parka._spark_tasks import WriteTasks

TASKS = 8


@pytest.fixture
def context(monkeypatch):
    context = SimpleNamespace(index=0, cpus=lambda: 1, partitionId=lambda: context.index)
    spark = SimpleNamespace(TaskContext=SimpleNamespace(get=lambda: context))
    monkeypatch.setitem(sys.modules, "pyspark", spark)
    return context


def rows_of(ids):
    return pa.table({"id": ids, "note": [random.Random(i).randbytes(50).hex() for i in ids]})


def share(blocks, task):
    addresses = [(batch["target"][0].as_py(), batch["shard"][0].as_py()) for batch in blocks]
    tasks = {address: n % TASKS for n, address in enumerate(sorted(set(addresses)))}
    return [batch for batch, to in zip(blocks, addresses, strict=True) if tasks[to] == task]


@pytest.mark.parametrize("keyed", [True, False])
def test_a_write_is_replayed_if_tasks_get_the_rows_of_different_attempts(context, tmp_path, keyed):
    table, options = str(tmp_path / "t"), {"hoodie.parquet.max.file.size": "300KB"}
    parka.write(table, rows_of(range(100)), key="id" if keyed else [], options=options)
    count = 6000 if keyed else 120_000
    batches, writes = rows_of(range(100, count)).to_batches(1000), []

    def run(function, index, batches):
        context.index = index
        return list(function(iter(batches)))

    def run_step(step):
        tasks = WriteTasks(table, {}, step.plan)
        if step.kind == StepKind.STAGE:
            return ["", "1" if keyed else "3000"]  # One shard, or four.
        assert step.last_tasks == TASKS

        def sharded(batches):
            staged = run(partial(tasks.blocks, TaskKind.STAGE), 0, batches)
            return run(partial(tasks.blocks, TaskKind.SHARD), 0, staged)

        def routed(inputs):
            route = partial(tasks.blocks, TaskKind.ROUTE)
            return [out for i in range(TASKS) for out in run(route, i, share(inputs[i], i))]

        # In the first write, task 1 gets its rows from a second attempt.
        odd, first, second = None if writes else 1, sharded(batches), sharded(batches[::-1])
        writes.append(step)
        if keyed:
            usual, other = routed([first] * TASKS), routed([second] * TASKS)
        else:
            usual = other = routed([second if i == odd else first for i in range(TASKS)])
        change = partial(tasks.result, TaskKind.CHANGE)
        inputs = [share(other if i == odd else usual, i) for i in range(TASKS)]
        return [out["result"][0].as_py() for i in range(TASKS) for out in run(change, i, inputs[i])]

    cluster = _driver.Cluster(run_step, cores=TASKS // 2, bytes_per_task=1000)
    _driver.write(write_request(table, None, "append"), batches[0].schema, cluster)
    assert len(writes) == 2
    assert sorted(parka.read(table).to_arrow()["id"].to_pylist()) == list(range(count))


def test_a_service_whose_tasks_do_not_answer_commits_nothing(tmp_path):
    table = str(tmp_path / "t")
    parka.write(table, rows_of([1]), key="id")
    options = {"hoodie.clustering.plan.strategy.sort.columns": "id"}
    with pytest.raises(parka.StorageError, match="only 0 of 1 tasks answered"):
        request = service_request(table, options, Service.CLUSTER)
        _driver.run_service(request, _driver.Cluster(lambda _: []))
    assert parka.read(table).to_arrow().num_rows == 1
