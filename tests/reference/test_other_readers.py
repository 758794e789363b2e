"""Engines that read only old table versions read a table that was made with no options."""

import json
import os
import subprocess
import sys
import urllib.request

import catalogs
import pytest
from harness import eventually, unordered

from tools import servers
from tools.toolchain import PARTS

pytestmark = pytest.mark.long

DAFT = "import daft, json, sys; print(json.dumps(daft.read_hudi(sys.argv[1]).to_pylist()))"


def fill(parka, name, *flags):
    """Enough commits to clean and archive. Returns the rows."""
    model = {}
    for ts in range(35):
        rows = [{"id": key, "ts": ts, "note": f"é{ts}", "part": f"p{key % 2}"} for key in (ts, 99)]
        parka.write(name, rows, "--key=id", "--ordering=ts", *flags)
        model |= {row["id"]: row for row in rows}
    parka.write(name, [model.pop(3)], "--op=delete")
    assert len(parka.report("timeline", name, "--archived")) > len(parka.report("timeline", name))
    return list(model.values())


def post(url, body, headers):
    with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as reply:
        return json.loads(reply.read() or "{}")


class Trino:
    def __init__(self, url):
        self.url = url

    def query(self, sql):
        rows, headers = [], {"X-Trino-User": "test"}
        reply = post(f"{self.url}/v1/statement", sql.encode(), headers)
        while "nextUri" in reply:
            reply = post(reply["nextUri"], None, headers)
            rows += reply.get("data", [])
        assert "error" not in reply, reply["error"]["message"]
        return rows


@pytest.fixture(scope="module")
def trino(tmp_path_factory, moto, hive2):
    with servers.trino(tmp_path_factory.mktemp("trino"), f"http://{moto}", hive2) as url:
        client = Trino(url)
        eventually(lambda: client.query("SHOW CATALOGS"))
        yield client


@pytest.mark.parametrize("partitions", [[], ["p0", "p1"]], ids=["whole", "partitioned"])
@pytest.mark.parametrize("catalog", ["hive2", "glue"], indirect=True)
def test_trino_by_name(parka, trino, catalog, table_type, partitions):
    definition = [f"--type={table_type}", *["--partition-by=part"] * bool(partitions)]
    rows = fill(parka, "t", *definition, *catalogs.flags(catalog.options()))
    if table_type == "mor":
        parka.run("compact", "t")  # Trino reads no logs.
    assert "Trino" in parka.report("info", "t")["readable_by"]
    kind = "glue" if catalog.uri == "glue://" else "hive"
    name = f"{kind}.{catalog.database}.{'t' if table_type == 'cow' else 't_ro'}"
    read = trino.query(f"SELECT id, ts, note, part FROM {name}")
    assert sorted(read) == sorted(list(row.values()) for row in rows)


@pytest.mark.parametrize("catalog", ["hive2"], indirect=True)
def test_trino_finds_rows_in_a_file_with_a_page_index(parka, trino, catalog):
    rows = [{"id": n, "note": f"note-{n:06}", "tags": [n] * (n % 3)} for n in range(70_000)]
    flags = ["--key=id", *catalogs.flags(catalog.options())]
    parka.write("t", rows, *flags)
    rows[60_001]["note"] = "changed"
    parka.write("t", rows[60_001:60_002], *flags)
    for where, ids in {
        "id BETWEEN 16383 AND 16385": [16_383, 16_384, 16_385],
        "note = 'changed'": [60_001],
        "_hoodie_record_key = '69998'": [69_998],
    }.items():
        read = trino.query(f"SELECT id, note, tags FROM hive.{catalog.database}.t WHERE {where}")
        assert sorted(read) == [list(rows[n].values()) for n in ids]


@pytest.mark.parametrize("flags", [[], ["--partition-by=part"]], ids=["whole", "partitioned"])
def test_daft(parka, flags):
    rows = fill(parka, "t", *flags)
    assert "Daft" in parka.report("info", "t")["readable_by"]
    variables = {"PYTHONPATH": str(PARTS["daft"].folder), "DAFT_ANALYTICS_ENABLED": "0"}
    variables |= {"SCARF_NO_ANALYTICS": "true", "DO_NOT_TRACK": "true"}
    command = [sys.executable, "-c", DAFT, parka.folder / "t"]
    read = json.loads(subprocess.check_output(command, env=os.environ | variables))
    assert unordered({name: row[name] for name in rows[0]} for row in read) == unordered(rows)
