"""The Python package."""

import datetime as dt
import os
import re
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas
import polars
import pyarrow as pa
import pytest
from harness import PROGRAM, ROOT

import parka

ROWS = {"id": [1, 2], "ts": [1, 1], "name": ["a", None], "tags": [["x"], []]}
PYTHON_PATH = {"PYTHONPATH": str(PROGRAM.parent.parent / "python")}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(ids, ts=1):
    return pa.table({"id": pa.array(ids, pa.int64()), "ts": pa.repeat(ts, len(ids))})


def ids(**arguments):
    return sorted(parka.read("t", **arguments).to_arrow()["id"].to_pylist())


@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        pa.record_batch,
        lambda rows: pa.table(rows).to_reader(max_chunksize=1),
        lambda rows: pandas.DataFrame(rows, index=[7, 3]),
        lambda rows: pandas.DataFrame(rows).set_index("id"),
        lambda rows: pandas.DataFrame(rows).set_index("id", drop=False),
        lambda rows: pandas.DataFrame(rows).set_index("id", append=True),
        polars.DataFrame,
        lambda rows: polars.DataFrame(rows).cast({"name": polars.Categorical}),
        lambda rows: duckdb.from_arrow(pa.table(rows)),
    ],
)
def test_every_library_gives_rows(make):
    result = parka.write("t", make(ROWS), key="id", ordering=["ts"], type="mor")
    assert (result.inserted, result.updated, len(result.instant)) == (2, 0, 17)
    assert parka.read("t").to_arrow().to_pydict() == ROWS


def test_every_library_takes_rows_and_they_stay_the_same():
    parka.write("t", pa.table(ROWS), key="id")
    rows = parka.read("t")
    parka.write("t", pa.table(ROWS | {"id": [3, 4]}))
    assert pa.table(rows).to_pydict() == rows.to_polars().to_dict(as_series=False) == ROWS
    assert list(rows.to_pandas()["id"]) == [1, 2]
    assert duckdb.sql("SELECT sum(id) FROM rows").fetchall() == [(3,)]
    assert parka.write("copy", rows, key=[]).inserted == 2


def test_reads_by_arguments_and_by_hudis_options(table_type):
    first = parka.write("t", rows_of([1, 2]), key="id", ordering="ts", type=table_type).instant
    result = parka.write("t", pa.concat_tables([rows_of([2, 3], 2), rows_of([1], 0)]))
    assert (result.inserted, result.updated, result.stale) == (1, 1, 1)
    completed = parka.Table("t").timeline().to_pylist()[0]["completed"]
    incremental = {
        "hoodie.datasource.query.type": "incremental",
        "hoodie.datasource.read.begin.instanttime": completed,
    }
    assert ids(as_of=first) == ids(options={"as.of.instant": first}) == [1, 2]
    assert ids(since=completed) == ids(options=incremental) == ids(where="ts > 1") == [2, 3]
    assert ids(as_of=dt.datetime.now(dt.UTC), columns="id") == [1, 2, 3]
    assert parka.read("t", columns=["TS"], meta=True).columns[4:] == ["_hoodie_file_name", "ts"]
    assert [row["op"] for row in parka.read("t", since=first, changes=True).to_pylist()] == [
        "u",
        "i",
    ]


@pytest.mark.parametrize("version", [6, 9])
def test_a_writes_completed_time_is_a_checkpoint(version):
    options = {"hoodie.write.table.version": version}
    first, second, third = (
        parka.write("t", rows_of([number]), key="id", options=options) for number in (1, 2, 3)
    )
    assert ids(since=first.completed, until=second.completed) == [2]
    assert ids(since=second.completed) == [3]
    assert ids(since=third.completed) == []
    assert parka.write("t", rows_of([4]), mode="ignore").completed is None


def test_dataframe_options_and_save_modes(recwarn):
    options = {
        "hoodie.table.name": "trips",
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.precombine.field": "ts",
        "hoodie.datasource.write.partitionpath.field": "",
        "hoodie.datasource.write.table.type": "MERGE_ON_READ",
        "hoodie.datasource.write.operation": "upsert",
        "hoodie.datasource.write.hive_style_partitioning": True,
        "hoodie.bulkinsert.shuffle.parallelism": 2,
        "hoodie.bloom.index.keys.per.bucket": 10,
    }
    parka.write("t", rows_of([1]), options=options, mode="errorifexists")
    with pytest.raises(parka.InvalidInputError, match="exists"):
        parka.write("t", rows_of([2]), options=options, mode="errorifexists")
    assert parka.write("t", rows_of([2]), options=options, mode="ignore").instant is None
    assert ids() == [1]
    parka.write("t", rows_of([3, 3]), options=options, mode="overwrite")
    assert (ids(), list(recwarn)) == ([3], [])
    with pytest.raises(parka.UnsupportedError, match="bad rows"):
        parka.write("t", rows_of([4]), options={"hoodie.errortable.enable": "true"})
    with pytest.warns(parka.ParkaWarning, match="Did you mean"):
        parka.read("t", options={"as.of.instent": "1"})


def test_one_large_batch_of_coded_and_nested_values_may_spill():
    count = 300_000
    names = pa.array([f"{i % 7}" * 60 for i in range(count)])
    rows = pa.table(
        {
            "id": range(count),
            "n": pa.repeat(1, count),
            "name": names.dictionary_encode(),
            "l": [[i] for i in range(count)],
        }
    )
    parka.write("t", rows.slice(0, 1).set_column(1, "n", [pa.array([1], pa.int32())]), key="id")
    parka.write("t", rows, options={"parka.memory.limit": "64MB"})
    found = parka.read("t").to_arrow().sort_by("id")
    assert found["name"].equals(pa.chunked_array([names]))
    assert found["l"].to_pylist() == rows["l"].to_pylist()


def test_a_column_widens_only_if_a_value_needs_it():
    parka.write("t", pa.table({"id": [1], "n": pa.array([1], pa.int32())}), key="id")
    for value, expected in [(2, pa.int32()), (2**40, pa.int64())]:
        parka.write("t", pa.table({"id": [1], "n": [value]}))
        assert parka.read("t").to_arrow()["n"].equals(pa.chunked_array([[value]], expected))


def test_sql_gives_the_last_statements_rows_once():
    create = "CREATE TABLE t (id INT) USING hudi TBLPROPERTIES (primaryKey = 'id')"
    assert "2 inserted" in parka.sql(f"{create}; INSERT INTO t VALUES (1), (2)", "w").summary
    rows = parka.sql("SELECT 1; SELECT id FROM t ORDER BY id;", warehouse="w")
    assert repr(rows) == "id\nint\n1\n2"
    assert duckdb.sql("SELECT sum(id) FROM rows").fetchall() == [(3,)]
    with pytest.raises(parka.UsageError, match="have been read"):
        rows.to_arrow()
    with pytest.raises(parka.InvalidInputError, match="nope"):
        parka.sql("SELECT nope FROM t", "w")


def test_a_reader_may_leave_early():
    parka.write("t", rows_of(range(1_000_000)), key="id")
    for rows in (parka.read("t"), parka.sql("SELECT * FROM range(10000000000)")):
        assert "(the first 10 rows)" in repr(rows)
        assert rows.to_reader().read_next_batch().num_rows > 0
    assert parka.read("t", where="id < 5").to_arrow().num_rows == 5


def run_script(text, *arguments):
    """In a process of its own, which may hang."""
    command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(text), *arguments]
    result = subprocess.run(
        command, env=os.environ | PYTHON_PATH, text=True, capture_output=True, timeout=60
    )
    assert result.returncode == 0, result.stderr


def test_two_readers_of_one_read_may_take_turns():
    rows = pa.table({"id": range(4000), "p": [i % 40 for i in range(4000)]})
    parka.write("t", rows, key="id", partition_by="p")
    run_script("""
        import parka
        for _ in range(30):
            rows = parka.read("t", options={"parka.threads": 4})
            readers = [rows.to_reader(), rows.to_reader()]
            firsts = [reader.read_next_batch().num_rows for reader in readers]
            for first, reader in zip(firsts, readers):
                assert first + reader.read_all().num_rows == 4000
    """)


FORKS = """
    import os, signal, sys, pyarrow, parka
    table, options = sys.argv[1], dict(word.split("=", 1) for word in sys.argv[2:])

    def write(ids):
        rows = pyarrow.table({"id": ids, "p": [i % 8 for i in ids]})
        parka.write(table, rows, key="id", partition_by="p", options=options)

    def check_first(count):
        for _ in range(3):
            rows = parka.read(table, where=f"id < {count}", options=options)
            query = f"SELECT count(*) AS n FROM hudi_scan('{table}') WHERE id < {count}"
            assert len(rows.to_pylist()) == count
            assert parka.sql(query, options=options).to_pylist() == [{"n": count}]

    write(range(100))
    check_first(100)
    inherited = parka.read(table, options=options | {"parka.threads": 2})
    reader = inherited.to_reader()
    taken = reader.read_next_batch().num_rows
    children = []
    for number in range(3):
        if child := os.fork():
            children.append(child)
            continue
        signal.alarm(50)
        try:
            inherited.to_arrow()
            sys.exit("the parent's rows were read")
        except parka.UnsupportedError as error:
            assert "forked" in str(error)
        del inherited, reader
        check_first(100)
        write([100 + number])
        sys.exit()
    assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
    assert taken + reader.read_all().num_rows == 100
    check_first(103)
"""


def test_a_forked_process_works_but_not_with_its_parents_rows():
    run_script(FORKS, "./t")


def test_a_forked_process_works_on_s3(s3):
    run_script(FORKS, s3.new_folder(), *(f"{key}={value}" for key, value in s3.settings().items()))


def test_connections_are_not_kept_for_every_key_ever_used(s3):
    def read_as(user):
        with pytest.raises(parka.StorageError, match="access key is unknown"):
            parka.read("s3://bucket/t", options=s3.settings() | {"fs.s3a.access.key": user})

    read_as("first")
    before = len(os.listdir("/proc/self/fd"))
    for number in range(40):
        read_as(f"user{number}")
    assert len(os.listdir("/proc/self/fd")) - before < 30


def test_a_tables_services_and_display():
    first = parka.write("t", pa.table({"id": [1], "v": ["<b>"]}), key="id", type="mor").instant
    table = parka.Table("t")
    assert table.savepoint().instants == [first]
    table.write(pa.table({"id": [1], "v": ["new"]}))
    assert "Compacted 1" in table.compact().summary
    assert "Clustered 1" in table.cluster(sort_by="v").summary
    assert table.restore(dry_run=True).removed and pa.table(table)["v"].to_pylist() == ["new"]
    table.restore()
    assert (len(table.files().to_pylist()), table.check().to_pylist()) == (1, [])
    assert "<td>&lt;b&gt;</td>" in table._repr_html_()


def test_bad_input_commits_nothing():
    parka.write("t", rows_of([1]), key="id")

    def batches():
        yield from rows_of([2]).to_batches()
        raise RuntimeError("the source broke")

    broken = pa.RecordBatchReader.from_batches(rows_of([1]).schema, batches())
    until = {"hoodie.datasource.read.end.instanttime": "20200101"}
    unmerged = {"hoodie.datasource.merge.type": "skip_merge"}
    too_long = duckdb.sql(f"SELECT {2**127 - 1}::HUGEINT AS id")
    for kind, message, call in [
        (parka.InvalidInputError, "the source broke", lambda: parka.write("t", broken)),
        (parka.InvalidInputError, "row 2, column id", lambda: parka.write("t", rows_of([2, None]))),
        (parka.InvalidInputError, "not a table", lambda: parka.write("t", pa.chunked_array([[1]]))),
        (parka.InvalidInputError, "needs a key", lambda: parka.write("u", rows_of([1]))),
        (parka.InvalidInputError, "nope", lambda: parka.read("t", where="nope = 1")),
        (parka.UsageError, "the mode", lambda: parka.write("t", rows_of([2]), mode="replace")),
        (parka.UsageError, "NUL", lambda: parka.read("t\0x")),
        (FileNotFoundError, "no Hudi table", lambda: parka.Table("u")),
        (TypeError, "not list", lambda: parka.write("t", [{"id": 2}])),
        (TypeError, "not int", lambda: parka.read(7)),
        (TypeError, "key takes", lambda: parka.write("t", rows_of([2]), key=1)),
        (parka.UsageError, "dry_run takes", lambda: parka.Table("t").rollback(dry_run=1)),
        (parka.UsageError, "not both", lambda: parka.read("t", since="earliest", options=until)),
        (parka.UnsupportedError, "skip_merge", lambda: parka.read("t", options=unmerged)),
        (parka.InvalidInputError, "precision", lambda: parka.write("u", too_long, key="id")),
        (TypeError, "options takes", lambda: parka.read("t", options=["a"])),
    ]:
        with pytest.raises(kind, match=message):
            call()
    assert (ids(), len(parka.Table("t").timeline().to_pylist())) == ([1], 1)


@pytest.mark.parametrize("index", ["GLOBAL_BLOOM", "RECORD_INDEX"])
def test_an_overwrite_keeps_a_global_key_once(index, recwarn):
    rows = pa.table({"id": [1, 1, 2], "ts": [2, 1, 1], "p": ["a", "b", "b"]})
    definition = {"key": "id", "ordering": "ts", "partition_by": "p"}
    for _ in range(2):
        parka.write("t", rows, mode="overwrite", options={"hoodie.index.type": index}, **definition)
        assert parka.read("t").to_arrow().sort_by("id")["p"].to_pylist() == ["a", "b"]
    assert (parka.Table("t").check().to_pylist(), recwarn.list) == ([], [])


@pytest.mark.parametrize("mode", ["overwrite", "errorifexists", "ignore"])
def test_a_save_mode_notices_a_table_that_is_made_meanwhile(mode):
    def batches():
        parka.write("t", rows_of([1]), key="id")
        yield from rows_of([2]).to_batches()

    slow = pa.RecordBatchReader.from_batches(rows_of([2]).schema, batches())
    with pytest.raises(parka.InvalidInputError, match="another writer has made the table"):
        parka.write("t", slow, key="id", mode=mode)
    assert ids() == [1]


def test_a_time_with_no_zone_is_local(monkeypatch):
    parka.write("t", rows_of([1]), key="id")
    with monkeypatch.context() as changed:
        changed.setenv("TZ", "WEST8")
        time.tzset()
        soon = dt.datetime.now() + dt.timedelta(seconds=1)
        try:
            assert ids(as_of=soon) == ids(as_of=str(soon.astimezone())) == [1]
            for name in ("as_of", "since"):
                with pytest.raises(parka.UsageError, match="has no time zone"):
                    ids(**{name: str(soon)})
        finally:
            changed.undo()
            time.tzset()


def test_a_failure_while_reading_keeps_its_kind(tmp_path):
    parka.write("t", rows_of([1]), key="id")
    rows = parka.read("t")
    next(tmp_path.glob("t/*.parquet")).write_bytes(b"x" * 100)
    for read in (
        rows.to_arrow,
        rows.to_polars,
        lambda: parka.write("copy", rows, key="id"),
        lambda: parka.read("t", where="ts > 0").to_arrow(),
        lambda: parka.sql("SELECT sum(ts) FROM hudi_scan('t')").to_arrow(),
    ):
        with pytest.raises(parka.CorruptTableError):
            read()
    with pytest.raises(parka.NotFoundError, match="no Hudi table"):
        parka.sql("SELECT * FROM hudi_scan('./absent')")


def test_other_threads_run_while_a_write_waits():
    schema, has_begun, may_end = rows_of([1]).schema, threading.Event(), threading.Event()

    def batches():
        has_begun.set()
        may_end.wait(60)
        yield from rows_of([1]).to_batches()

    parka.write("t", rows_of([0]), key="id")
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(parka.write, "t", pa.RecordBatchReader.from_batches(schema, batches()))
        has_begun.wait(60)
        parka.write("t", rows_of([2]))
        may_end.set()
        assert slow.result().inserted == 1
    assert ids() == [0, 1, 2]


@pytest.mark.parametrize(
    "call",
    [
        "parka.sql('SELECT sum(id) FROM range(1000000000000000)')",
        "import polars; parka.sql('SELECT sum(id) FROM range(1000000000000000)')",
        "parka.write('t', parka.sql('SELECT id FROM range(1000000000000000)'), key='id')",
    ],
)
def test_the_gil_is_released_and_ctrl_c_stops_the_work(call, tmp_path):
    imports, _, call = f"import parka, threading; {call}".rpartition("; ")
    script = f"{imports}; threading.Timer(0.5, print, ['busy']).start(); {call}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(
        [sys.executable, "-uc", script],
        env=os.environ | PYTHON_PATH,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    )
    try:
        assert process.stdout.readline() == "busy\n"
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert not (tmp_path / "t").exists()


def python_examples(page):
    return "\n".join(
        re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    )


PAGES = ["README.md", *(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
SPARK_PAGES = [page for page in PAGES if "parka.spark." in python_examples(page)]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if python_examples(page) and page not in SPARK_PAGES]
)
def test_the_examples_in_the_docs(page):
    exec(python_examples(page), {})


@pytest.mark.parametrize("page", SPARK_PAGES)
def test_those_that_need_spark(page, java):
    exec(python_examples(page), {"spark": java.spark})


def test_the_example_program():
    command = [sys.executable, ROOT / "examples" / "upsert.py", "t"]
    assert "1 inserted, 1 updated" in subprocess.check_output(
        command, env=os.environ | PYTHON_PATH, text=True
    )


def test_the_package_outlives_the_thread_that_imported_it():
    script = """if True:
        import threading, pyarrow
        def write():
            import parka
            print(parka.write("t", pyarrow.table({"id": [1]}), key="id").updated)
        for _ in range(4):
            thread = threading.Thread(target=write)
            thread.start()
            thread.join()"""
    variables = {"PYTHONPATH": os.path.dirname(os.path.dirname(parka.__file__))}
    output = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    assert output.split() == ["0", "1", "1", "1"]
