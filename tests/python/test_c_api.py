"""The C interface: through a C compiler, and through ctypes for what the package never does."""

import ctypes
import enum
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64, c_void_p

import pyarrow as pa
import pytest
from harness import BUILD, ROOT

import parka
from parka import _abi
from parka._abi import String, StringList, library
from parka._arguments import as_option_list
from parka._operation import Exported
from parka.errors import KINDS
from tools.toolchain import PARTS

HEADERS = "".join(
    (ROOT / "include/parka" / name).read_text() for name in ("engine.h", "jobs.h", "distributed.h")
)
ONLY_FOR_THE_JAR = {"Snapshot", "Offset", "Statement"}
OK, USAGE, UNSUPPORTED, CONFLICT, CANCELLED = 0, 1, 4, 6, 8


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compile_c(source, *flags):
    compiler = PARTS["build"].folder / "bin/x86_64-conda-linux-gnu-gcc"
    strict = ["-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    subprocess.run([compiler, *strict, "-xc", "-", *flags], input=source, text=True, check=True)


def test_the_example_is_c99_and_upserts():
    folder = BUILD / "python/parka/lib"
    # The compiler has an older libc than the system, on which the library may depend.
    link = [f"-L{folder}", "-lparka", f"-Wl,-rpath,{folder},--allow-shlib-undefined"]
    compile_c((ROOT / "examples/c/upsert.c").read_text(), "-oupsert", *link)
    output = subprocess.check_output(["./upsert", "t"], text=True)
    assert output.endswith("1 inserted, 1 updated\n3 rows\n")


def test_the_example_in_the_docs_compiles():
    (source,) = re.findall(r"^```c\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.S | re.M)
    compile_c(source, "-fsyntax-only")


def test_pythons_layouts_and_constants_are_the_headers():
    code = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.S)
    expected = {"PARKA_ABI_VERSION": _abi.ABI_VERSION}
    for name, body in re.findall(r"typedef struct Parka(\w+) \{(.*?)\}", code, re.S):
        if name in ONLY_FOR_THE_JAR:
            continue
        struct, fields = getattr(_abi, name), re.findall(r"(\w+);", body)
        if fields[0] == "struct_size":  # Python may leave out the last few.
            fields = fields[: len(struct._fields_) + 1]
        else:
            expected[f"sizeof(Parka{name})"] = ctypes.sizeof(struct)
        assert [field for field in fields if field != "struct_size"] == list(dict(struct._fields_))
        for field in fields:
            expected[f"offsetof(Parka{name}, {field})"] = getattr(struct, field).offset
            expected[f"sizeof(((Parka{name}*)0)->{field})"] = getattr(struct, field).size
    enums = dict(re.findall(r"typedef enum Parka(\w+) \w+ \{(.*?)\}", code, re.S))
    errors = re.findall(r"PARKA_ERROR_\w+", enums.pop("Status"))
    expected |= {error: 1 + KINDS.index(kind) for error, kind in zip(errors, KINDS, strict=True)}
    for name in enums.keys() - ONLY_FOR_THE_JAR:
        body = enums[name]
        values = getattr(_abi, name)
        assert issubclass(values, enum.IntEnum)
        for constant, value in zip(re.findall(r"PARKA_\w+", body), values, strict=True):
            assert constant.endswith(f"_{value.name}")
            expected[constant] = value

    prints = "".join(f'printf("%d\\n", (int){expression});' for expression in expected)
    includes = "#include <parka/distributed.h>\n#include <parka/jobs.h>\n#include <stdio.h>\n"
    compile_c(f"{includes}int main(void) {{ {prints} }}\n", "-olayouts")
    found = map(int, subprocess.check_output(["./layouts"]).split())
    assert dict(zip(expected, found, strict=True)) == expected


def test_the_package_refuses_another_abi_version(monkeypatch):
    monkeypatch.setattr(_abi, "ABI_VERSION", _abi.ABI_VERSION + 1)
    with pytest.raises(ImportError, match="of Parka's C interface"):
        _abi._load(BUILD / "python/parka/lib/libparka.so")


@pytest.fixture
def new_operation():
    handles = []

    def new(runtime=None):
        handles.append(handle := library.parka_operation_new(runtime))
        return handle

    yield new
    for handle in handles:
        library.parka_operation_free(handle)


def error_of(operation):
    return library.parka_operation_error(operation).decode()


def write_request(table="t", options=None, **fields):
    options = as_option_list({"primaryKey": "id"} | (options or {}))
    return _abi.WriteRequest(table=String.of(table), options=options, **fields)


def stream_of(ids):
    return Exported.stream(pa.table({"id": ids}))


def with_newer_field(struct):
    return type("Newer", (struct,), {"_fields_": [("newer", c_int64)]})


def test_a_warning_comes_with_its_user_pointer(new_operation):
    seen, operation = [], new_operation()
    callback = _abi.WarningCallback(lambda *arguments: seen.append(arguments))
    library.parka_operation_on_warning(operation, callback, marker := object())
    request = write_request(options={"as.of.instent": 1})
    assert library.parka_write(operation, request, stream_of([1]), None) == OK
    ((user_data, message),) = seen
    assert user_data is marker and b"Did you mean" in message


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        (lambda reply: library.parka_step_fail(reply, CONFLICT, String.of("no")), CONFLICT, "no"),
        (lambda reply: library.parka_step_fail(reply, 99, String.of("no")), UNSUPPORTED, "99"),
        (lambda reply: library.parka_step_succeed(reply, StringList(None, 1)), USAGE, "NULL"),
        (lambda reply: None, CANCELLED, "cancelled"),
    ],
)
def test_a_step_comes_with_its_user_pointer_and_may_fail(new_operation, answer, status, message):
    seen, operation = [], new_operation()

    def run_step(user_data, step, reply):
        seen.append((user_data, step.contents.kind, step.contents.table.text()))
        answer(reply)

    cluster = _abi.Cluster(run_step=_abi.StepRunner(run_step), user_data=1234)
    columns = Exported.schema(pa.schema([("id", pa.int64())]))
    assert library.parka_operation_use_cluster(operation, cluster) == OK
    found = library.parka_distributed_write(operation, write_request(), columns, None, None)
    assert (found, seen) == (status, [(1234, _abi.StepKind.STAGE, os.path.abspath("t"))])
    assert message in error_of(operation)


def test_an_older_struct_is_used_only_up_to_its_size(new_operation):
    request = write_request(mode=99)
    request.struct_size = _abi.WriteRequest.mode.offset
    result = _abi.WriteResult(updated=-1)
    result.struct_size = size = _abi.WriteResult.updated.offset
    assert library.parka_write(new_operation(), request, stream_of([1, 2]), result) == OK
    assert (result.struct_size, result.inserted, result.updated) == (size, 2, -1)


def test_a_newer_struct_is_taken_if_its_new_fields_are_zero(new_operation):
    parka.write("t", pa.table({"id": [1]}), key="id")
    request = with_newer_field(_abi.ReadRequest)(table=String.of("t"))
    result = with_newer_field(_abi.ReadResult)(newer=7)
    assert library.parka_read(new_operation(), request, result) == OK
    assert (result.path.text(), result.newer) == (os.path.abspath("t"), 0)
    request.newer, operation = 1, new_operation()
    assert library.parka_read(operation, request, None) == UNSUPPORTED
    assert "a field that this library doesn't know" in error_of(operation)


def test_a_malformed_write_releases_its_rows_and_commits_nothing(new_operation):
    unsized_request, unsized_result = write_request(), _abi.WriteResult()
    unsized_request.struct_size = unsized_result.struct_size = 0
    for request, result, status, message in [
        (None, None, USAGE, "the request is NULL"),
        (unsized_request, None, USAGE, "the request has a struct_size of 0"),
        (write_request(), unsized_result, USAGE, "the result has a struct_size of 0"),
        (write_request(mode=4), None, UNSUPPORTED, "no save mode with the value 4"),
        (write_request("t\0x"), None, USAGE, "table has a NUL"),
    ]:
        operation, rows = new_operation(), stream_of([1])
        assert library.parka_write(operation, request, rows, result) == status
        assert message in error_of(operation)
        _, _, _, release = (c_void_p * 4).from_address(rows._as_parameter_.value)
        assert release is None
    assert os.listdir() == []


def test_an_operation_runs_once_and_may_be_cancelled_beforehand(new_operation):
    operation = new_operation()
    library.parka_operation_cancel(operation)
    assert library.parka_write(operation, write_request(), stream_of([1]), None) == CANCELLED
    assert library.parka_write(operation, write_request(), stream_of([1]), None) == USAGE
    assert "has run already" in error_of(operation)


def test_a_preview_keeps_nuls():
    parka.write("t", pa.table({"id": [1], "v": ["a\0b"]}), key="id")
    assert "a\\x00b" in repr(parka.read("t"))


def test_operations_share_a_runtime_and_outlive_its_handle(new_operation):
    runtime = c_void_p()
    assert library.parka_runtime_new(_abi.RuntimeRequest(threads=2), runtime, None, 0) == OK
    *operations, cancelled, with_threads = (new_operation(runtime) for _ in range(4))
    library.parka_runtime_free(runtime)

    def write(operation, table, options=None):
        rows = stream_of(range(10_000))
        return library.parka_write(operation, write_request(table, options), rows, None)

    library.parka_operation_cancel(cancelled)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(write, [*operations, cancelled], "abc")) == [OK, OK, CANCELLED]
    assert [parka.read(table).to_arrow().num_rows for table in "ab"] == [10_000, 10_000]
    assert write(with_threads, "d", {"parka.threads": 1}) == USAGE
    assert "can't go with a runtime" in error_of(with_threads)


@pytest.mark.parametrize("fields", [{"threads": -1}, {"memory_limit": 1}])
def test_a_bad_runtime_is_refused(fields):
    runtime, error = c_void_p(1), ctypes.create_string_buffer(8)
    assert library.parka_runtime_new(_abi.RuntimeRequest(**fields), runtime, error, 8) == USAGE
    assert (runtime.value, error.value.decode()) == (None, next(iter(fields))[:7])


INHERITED_RUNTIME = """
import ctypes, os, signal, sys
from parka._abi import ReadRequest, RuntimeRequest, library

runtime = ctypes.c_void_p()
library.parka_runtime_new(RuntimeRequest(threads=2), runtime, None, 0)
if child := os.fork():
    sys.exit(os.waitpid(child, 0)[1] != 0)
signal.alarm(30)
operation = library.parka_operation_new(runtime)
print(library.parka_read(operation, ReadRequest(), None), library.parka_operation_error(operation))
library.parka_operation_free(operation)
library.parka_runtime_free(runtime)
"""


def test_a_forked_process_can_only_free_its_parents_runtime():
    command = [sys.executable, "-W", "ignore", "-c", INHERITED_RUNTIME]
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    output = subprocess.check_output(command, env=environment, text=True, timeout=60)
    assert output.startswith(str(UNSUPPORTED)) and "forked" in output
