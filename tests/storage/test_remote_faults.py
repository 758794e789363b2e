"""Writers behind a proxy that loses, cuts, delays and throttles, and writers that are paused."""

import itertools
import json
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from harness import Parka, eventually
from remote_table import KEYED, rows_of, values

from tools.proxy import Proxy

SHORT_LEASE = ["-o", "hoodie.write.lock.storage.validity.timeout.secs=1"]


class Pause:
    """Stops a writer at its request of this number among those that `counts` picks."""

    def __init__(self, number, counts, is_applied):
        self.number = number
        self.counts = counts
        self.is_applied = is_applied
        self.seen = itertools.count()
        self.has_stopped = threading.Event()
        self.may_go_on = threading.Event()

    def __call__(self, request):
        if not self.counts(request) or next(self.seen) != self.number:
            return None
        self.writer.send_signal(signal.SIGSTOP)
        self.has_stopped.set()
        if self.is_applied:
            return "lose reply"
        self.may_go_on.wait()  # The request itself lands late.
        return None

    def start(self, parka, store, proxy, *arguments):
        """Returns whether the writer got that far."""
        behind = Parka(parka.folder / f"paused-{next(parka.numbers)}")
        behind.folder.mkdir()
        behind.configure(store.settings(proxy.address))
        self.writer = behind.start(*arguments)
        while self.writer.poll() is None and not self.has_stopped.wait(0.01):
            pass
        return self.has_stopped.is_set()

    def resume(self):
        self.may_go_on.set()
        self.writer.send_signal(signal.SIGCONT)
        errors = self.writer.communicate(timeout=120)[1]
        return self.writer.returncode, errors


def changes_something(request):
    return request.command != "GET" and request.command != "HEAD"


@pytest.mark.parametrize("writes", [8, pytest.param(80, marks=pytest.mark.long)])
def test_a_bad_network_loses_no_commit_and_repeats_none(parka, store, table_type, writes):
    table, generator, made = store.new_folder(), random.Random(writes), Counter()

    def meddle(request):
        faults = ["lose request", "lose reply", "cut", Proxy.THROTTLED, "delay", None]
        (fault,) = generator.choices(faults, [2, 6, 2, 3, 2, 85])
        made[fault] += 1
        return time.sleep(0.05) if fault == "delay" else fault

    def insert(number):
        # Plain inserts, so that a write which was applied twice would show.
        parka.write(table, rows_of([number], 1), *KEYED, "--type", table_type, "--op", "insert")

    with Proxy(store.address, meddle) as proxy, ThreadPoolExecutor(2) as pool:
        parka.configure(store.settings(proxy.address))
        list(pool.map(insert, range(writes)))
        assert values(parka.rows(table)) == dict.fromkeys(range(writes), 1)
    parka.configure(store.settings())
    instants = parka.report("timeline", table, "--archived")
    assert [instant["operation"] for instant in instants].count("insert") == writes
    assert parka.report("check", table) == []
    assert len(made) == 6


def race_a_paused_update(parka, store, pause):
    """Returns False if the update ended before the pause."""
    table = store.new_folder()
    parka.write(table, rows_of([1], 0), *KEYED, *SHORT_LEASE)
    update = f"CREATE TABLE t USING hudi LOCATION '{table}'; UPDATE t SET ts = ts + "
    with Proxy(store.address, pause) as proxy:
        if not pause.start(parka, store, proxy, "sql", "-c", update + "100"):
            return False
        time.sleep(2.1)
        parka.sql(update + "1", "--warehouse", f"warehouse-{next(parka.numbers)}")
        status, errors = pause.resume()
    (total,) = values(parka.rows(table)).values()
    assert total in {0: [101], 1: [1], 3: [1, 101]}[status], errors
    assert status == 0 or "lease" in errors or "another writer" in errors, errors
    assert [found for found in parka.report("check", table) if found["severity"] == "error"] == []
    return True


@pytest.mark.parametrize("is_applied", [False, True])
def test_a_writer_paused_as_it_commits_cannot_publish_over_its_successor(parka, store, is_applied):
    def commits(request):
        is_recorded = b'.commit"' in request.body and "table_lock" in request.target
        return changes_something(request) and (is_recorded or ".commit&" in request.target + "&")

    assert race_a_paused_update(parka, store, Pause(0, commits, is_applied))


@pytest.mark.long
@pytest.mark.parametrize("is_applied", [False, True])
def test_nor_can_one_paused_at_any_other_request(parka, store, is_applied):
    for number in itertools.count():
        if not race_a_paused_update(parka, store, Pause(number, changes_something, is_applied)):
            break
    assert number > 10


def commits_in(s3, table):
    return [name for name in s3.contents(table) if re.fullmatch(r"\.hoodie/\d+\.commit", name)]


def let_repeated_writes_settle(s3, table):
    """Stands for a wait of 15 minutes."""
    name = ".hoodie/.locks/table_lock.json"
    lock = json.loads(s3.contents(table)[name])
    for write in lock["parkaRepeated"]:
        assert write.pop("settlesAt") > (time.time() + 14 * 60) * 1000
    with s3.files.open_output_stream(f"{table.split('://')[1]}/{name}") as file:
        file.write(json.dumps(lock).encode())


@pytest.mark.parametrize("answer", [Proxy.THROTTLED, None], ids=["retried", "held"])
def test_a_late_write_of_an_archived_commit_hides_no_row(parka, s3, answer):
    parka.configure(s3.settings())
    table, archiving = (
        s3.new_folder(),
        ["-ohoodie.keep.min.commits=2", "-ohoodie.keep.max.commits=3"],
    )
    parka.write(table, rows_of([0], 1, 9), *KEYED, *SHORT_LEASE, *archiving)
    pause = Pause(
        0, lambda request: request.command == "PUT" and request.target.endswith(".commit"), False
    )
    with Proxy(
        s3.address,
        lambda request: (
            pause(request) or (answer if pause.counts(request) and next(tries) == 0 else None)
        ),
    ) as proxy:
        tries = itertools.count()
        source = parka.folder / parka.parquet(rows_of([1], 1, 9))
        assert pause.start(parka, s3, proxy, "write", table, source)
        for i in range(2, 7):
            parka.write(table, rows_of([i], 1, 9))
        assert len(commits_in(s3, table)) == 6  # Java would believe a copy that came after.
        assert "sent to the store twice" in parka.run("archive", table).stderr
        let_repeated_writes_settle(s3, table)
        parka.write(table, rows_of([7], 1, 9))
        assert len(commits_in(s3, table)) <= 3
        assert pause.resume()[0] in (0, 3)
        assert next(tries) == 1
    assert values(parka.rows(table)) == dict.fromkeys(range(8), 1)
    assert parka.report("check", table) == []


def test_a_late_write_of_a_commit_that_was_undone_does_not_bring_it_back(parka, s3):
    parka.configure(s3.settings())
    table = s3.new_folder()
    parka.write(table, rows_of([0], 1), *KEYED, *SHORT_LEASE)
    parka.run("savepoint", table)
    pause = Pause(
        0, lambda request: request.command == "PUT" and request.target.endswith(".commit"), False
    )

    with Proxy(s3.address, pause) as proxy:
        source = parka.folder / parka.parquet(rows_of([1], 1))
        assert pause.start(parka, s3, proxy, "write", table, source)
        parka.write(table, rows_of([2], 1))
        assert "sent to the store twice" in parka.fails("restore", table)
        assert values(parka.rows(table)) == {0: 1, 1: 1, 2: 1}
        let_repeated_writes_settle(s3, table)
        parka.run("restore", table)
        pause.writer.kill()
        pause.writer.communicate()
        assert len(commits_in(s3, table)) == 1
        pause.may_go_on.set()
        eventually(lambda: len(commits_in(s3, table)) == 2)
    assert values(parka.rows(table)) == {0: 1}
    parka.write(table, rows_of([3], 1))
    assert len(commits_in(s3, table)) == 2
    assert values(parka.rows(table)) == {0: 1, 3: 1}


def test_a_compactor_that_wakes_leaves_its_successors_files_alone(parka, store):
    table = store.new_folder()
    parka.write(table, rows_of(range(6), 1), *KEYED, "--type", "mor", *SHORT_LEASE)
    parka.write(table, rows_of(range(6), 2))
    pause = Pause(
        0, lambda request: changes_something(request) and ".marker." in request.target, False
    )
    with Proxy(store.address, pause) as proxy:
        assert pause.start(parka, store, proxy, "compact", table)
        time.sleep(2.1)
        assert "Compacted 3" in parka.run("compact", table).stderr
        files = {name for name in store.contents(table) if name.endswith(".parquet")}
        assert pause.resume()[0] == 0
    assert {name for name in store.contents(table) if name.endswith(".parquet")} == files
    assert values(parka.rows(table, "--read-optimized")) == dict.fromkeys(range(6), 2)


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
def test_a_store_that_ignores_conditions_is_not_written(parka, s3, header):
    def pretend(request):
        is_probe = header in request.headers and "x-amz-meta-parka-write" not in request.headers
        return (200, b"", ("ETag", "1")) if is_probe else None

    table = s3.new_folder()
    with Proxy(s3.address, pretend) as proxy:
        parka.configure(s3.settings(proxy.address))
        message = parka.fails("write", table, parka.parquet(rows_of([1], 1)), *KEYED)
    assert f"ignores conditional writes ({header})" in message
    assert list(s3.contents(table)) == [".hoodie/.locks/table_lock.json"]


def test_a_failed_upload_is_aborted(parka, s3):
    table, generator = s3.new_folder(), random.Random(1)
    rows = pa.table(
        {"id": range(20_000), "blob": [generator.randbytes(1000) for _ in range(20_000)]}
    )
    denied = (403, b"<Error><Code>AccessDenied</Code></Error>")
    with Proxy(
        s3.address, lambda request: denied if "partNumber=2" in request.target else None
    ) as proxy:
        parka.configure(s3.settings(proxy.address))
        assert "access is denied" in parka.fails("write", table, parka.parquet(rows), "--key", "id")
    assert any(request.startswith("DELETE") and "uploadId" in request for request in proxy.requests)
    assert not any(".parquet" in name or ".commit" in name for name in s3.contents(table))
