"""Reading other writers' tables, whole and damaged."""

import datetime as dt
import json
import re
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import META, PROGRAM, VERSION_9, data_files, unordered


@pytest.fixture
def copy(parka, corpus):
    return lambda name: shutil.copytree(corpus / "tables" / name, parka.folder / "t")


def without_checksums(file):
    """The bytes of a file of Parka's, as another writer's that can be edited in place."""
    content = file.read_bytes().replace(b"parka.properties.checksum", b"#")
    return content.replace(b"parka.crc32", b"x" * 11).replace(b"PARKACRC", bytes(8))


def set_properties(table, **values):
    with (table / ".hoodie" / "hoodie.properties").open("a") as file:
        file.writelines(
            f"hoodie.{key.replace('_', '.')}={value}\n" for key, value in values.items()
        )


def test_the_corpus_gives_javas_answers(shared):
    command = [sys.executable, shared / "tools" / "check_corpus.py", PROGRAM]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def comparable(changes):
    def image(text):
        return sorted(
            item for item in (json.loads(text or "null") or {}).items() if item[0] not in META
        )

    return unordered(
        {"op": c["op"], "at": c["ts_ms"], "before": image(c["before"]), "after": image(c["after"])}
        for c in changes
    )


def test_change_data_is_javas(parka, corpus):
    files = sorted(corpus.glob("expected/*/changes.json"))
    assert files
    for file in files:
        for query in json.loads(file.read_text()):
            rows = parka.rows(corpus / "tables" / file.parent.name, *query["arguments"].split())
            assert comparable(rows) == comparable(query["rows"]), file


@pytest.mark.parametrize(
    ("name", "condition"),
    [
        ("gen__1.2.0_mor_all_types", "part = 'east'"),
        ("gen__1.2.0_mor_all_types", "amount > 500 AND id >= 'k03'"),
        ("gen__1.2.0_mor_all_types", "twice > 1e308 OR day IS NULL"),
        ("gen__0.15.0_mor_schema_on_read", "amount < 500"),
        ("hudi__trino_hudi_multi_pt_v8_mor", "part_date = DATE '2023-01-15' AND part_bool"),
        ("hudi__trino_hudi_non_extractable_partition_path", "hh = '10'"),
        ("hudirs__cow_v9_timebasedkeygen_epochmillis", "ts_millis = '1705367700000'"),
        ("hudi__trino_hudi_custom_keygen_pt_v8_mor", "partition_field_country = 'US'"),
        ("presto-sp__data_partition_prune", "year = 2022 AND month IN (11, 12)"),
    ],
)
def test_skipping_changes_no_answer(parka, corpus, name, condition):
    table = corpus / "tables" / name
    # Wrapped in a function, the condition can skip nothing.
    expected = parka.rows(table, f"--where=coalesce({condition}, false)")
    assert expected
    assert unordered(parka.rows(table, f"--where={condition}")) == unordered(expected)


def test_partition_values_with_slashes_are_not_pruned_away(parka):
    rows = [{"id": n, "a": a, "b": b} for n, (a, b) in enumerate([("x/y", "z"), ("w", "y/z")])]
    parka.write("t", rows, "--key=id", "--partition-by=a,b")
    for row in rows:
        assert parka.rows("t", f"--where=a = '{row['a']}' AND b = '{row['b']}'") == [row]


def test_paths_whose_spelling_is_not_recorded_are_not_pruned_away(parka):
    rows = [{"id": 1, "p": "plain"}, {"id": 2, "p": "a:b"}]
    spellings = ("hive_style_partitioning", "partitionpath.urlencode")
    options = [f"-ohoodie.datasource.write.{name}=true" for name in spellings]
    parka.write("t", rows, "--key=id", "--partition-by=p", *options)
    properties = parka.folder / "t" / ".hoodie" / "hoodie.properties"
    lines = properties.read_text().splitlines(keepends=True)
    properties.write_text("".join(line for line in lines if "datasource" not in line))
    for row in rows:
        assert parka.rows("t", f"--where=p = '{row['p']}'") == [row]


def test_a_lost_archive_never_gives_fewer_rows(parka, copy):
    table = copy("gen__0.15.0_mor_archived")
    expected = parka.rows("t")
    shutil.rmtree(table / ".hoodie" / "archived")
    assert unordered(parka.rows("t", "--since=earliest")) == unordered(expected)
    assert "cleaned" in parka.fails("read", "t", "--as-of=20261225190721000")
    assert "archive" in parka.fails("read", "t", "--changes")


def test_an_archived_commit_that_completed_late_is_in_range(parka, copy):
    timeline = copy("gen__1.2.0_mor_non_blocking") / ".hoodie" / "timeline"
    queries = [["--since=20261225190850000", *flags] for flags in ([], ["--changes"])]
    expected = [unordered(parka.rows("t", *query)) for query in queries]
    archived = []
    for file in sorted(timeline.glob("2*")):
        if file.name[:17] <= "20261225190835516":
            if "_" in file.name:
                values = (*file.stem.split("_"), file.suffix[1:], file.read_bytes())
                names = ("instantTime", "completionTime", "action", "metadata")
                archived.append(dict(zip(names, values, strict=True)))
            file.unlink()
    (timeline / "history").mkdir(exist_ok=True)
    name = f"{archived[0]['instantTime']}_{archived[-1]['instantTime']}_0.parquet"
    pq.write_table(pa.Table.from_pylist(archived), timeline / "history" / name)
    (timeline / "history" / "manifest_1").write_text(f'{{"files":[{{"fileName":"{name}"}}]}}')
    assert [unordered(parka.rows("t", *query)) for query in queries] == expected


def test_logs_that_an_unscheduled_compaction_renamed(parka, copy):
    table = copy("gen__0.15.0_mor_pending_compaction")
    expected = parka.rows("t")
    (plan,) = table.glob(".hoodie/*.compaction.requested")
    planned_at = plan.name.split(".")[0]
    renamed = [file for file in parka.report("files", "t") if planned_at in file["file"]]
    for file in renamed:
        name = file["file"].replace(f"{planned_at}.log.", f"{file['instant']}.log.9")
        (table / file["file"]).rename(table / name)
    plan.unlink()
    assert renamed
    assert unordered(parka.rows("t")) == unordered(expected)


def test_lost_schema_history_is_named(parka, copy):
    shutil.rmtree(copy("gen__0.15.0_mor_schema_on_read") / ".hoodie" / ".schema")
    assert ".schema" in parka.fails("read", "t")


def test_an_emptied_replace_commit_is_named(parka, copy):
    table = copy("hudirs__cow_v6_simplekeygen_nonhivestyle_overwritetable")
    (commit,) = table.glob(".hoodie/*.replacecommit")
    commit.write_bytes(b"")
    assert commit.name in parka.fails("read", "t")


def test_a_block_whose_instant_is_damaged_is_named(parka):
    parka.write("t", [{"id": 1}], "--key=id", "--type=mor")
    instant = parka.write("t", [{"id": 1}]).instant.encode()
    (log,) = data_files(parka.folder / "t", ".*.log.*")
    log.write_bytes(log.read_bytes().replace(instant, b"9" + instant[1:], 1))
    assert log.name in parka.fails("read", "t")


def test_a_stale_row_that_fills_a_gap_is_a_change(parka):
    schema = pa.schema({"id": pa.int32(), "ts": pa.int32(), "v": pa.string()})
    flags = ["--key=id", "--ordering=ts", "--type=mor"]
    parka.write("t", [{"id": 1, "ts": 0x11111}, {"id": 2, "ts": 1}], *flags, schema=schema)
    parka.write("t", [{"id": 1, "ts": 0x11112, "v": "late"}], schema=schema)
    # Parka doesn't log stale rows, so this one's ordering value is lowered in place.
    (log,) = data_files(parka.folder / "t", ".*.log.*")
    log.write_bytes(without_checksums(log).replace(b"\xa4\xc4\x08", b"\xa0\xc4\x08"))
    set_properties(parka.folder / "t", table_partial_update_mode="IGNORE_DEFAULTS")
    changes = parka.rows("t", "--changes")
    assert [change["op"] for change in changes] == ["i", "i", "u"]
    assert json.loads(changes[2]["after"]) == {"id": 1, "ts": 0x11111, "v": "late"}


def test_nan_is_not_pruned_away(parka):
    parka.write("t", [{"id": 1, "v": 1.0}, {"id": 2, "v": float("nan")}], "--key=id")
    assert parka.rows("t", "--columns=id", "--where=v > 5") == [{"id": 2}]


def test_times_may_be_instants_dates_or_timestamps(parka):
    first = parka.write("t", [{"id": 1}], "--key=id").instant
    parka.write("t", [{"id": 2}])
    moment = dt.datetime.strptime(first + "+0000", "%Y%m%d%H%M%S%f%z")
    in_tokyo = moment.astimezone(dt.timezone(dt.timedelta(hours=9)))
    millis = round(moment.timestamp() * 1000)
    assert parka.rows("t", "--as-of", millis // 1000 - 1) == []
    assert len(parka.rows("t", "--as-of", millis // 1000 + 3600)) == 2
    for time in (first, str(moment.replace(tzinfo=None)), in_tokyo.isoformat(), millis):
        assert parka.rows("t", "--as-of", time) == [{"id": 1}]
    assert parka.rows("t", "--as-of=2001-01-01") == []
    assert len(parka.rows("t", "--since=20010101000000", "--until=2999-01-01")) == 2
    assert "not a time" in parka.fails("read", "t", "--as-of=yesterday")
    assert "not both" in parka.fails("read", "t", "--as-of", first, "--since", first, status=2)


def test_a_table_of_version_0(parka, corpus):
    rows = parka.rows(corpus / "tables" / "impala__hudi_parquet", "--meta")
    newest = data_files(corpus / "tables" / "impala__hudi_parquet", "*_20200210090618.parquet")
    expected = [row for file in newest for row in pq.ParquetFile(file).read().to_pylist()]
    assert unordered(rows) == unordered(expected)


def test_hfile_base_files(parka, corpus):
    table = corpus / "tables" / "gen__0.15.0_mor_metadata_indexes"
    metadata = table / ".hoodie" / "metadata"
    assert "HoodieMetadataPayload" in parka.fails("read", metadata)
    records = parka.rows(metadata, "--read-optimized", "--columns=key,type,filesystemMetadata")
    listed = {row["key"]: dict(row["filesystemMetadata"]) for row in records if row["type"] == 2}
    assert listed.keys() == {"east", "west"}
    for partition, files in listed.items():
        assert all((table / partition / name).exists() for name in files) and files


def test_flinks_operation_column_marks_deletes(parka):
    """Flink can't be run here, so its files are Parka's with a column renamed in place."""
    schema = pa.schema({"xhoodie_operation": pa.string(), "id": pa.int32(), "v": pa.int32()})
    flags = ["--key=id", "--type=mor", VERSION_9]
    for batch in ([("I", n, 0) for n in range(4)], [("U", 1, 1), ("-U", 2, 1), ("D", 3, 1)]):
        rows = [dict(zip(schema.names, row, strict=True)) for row in batch]
        parka.write("t", rows, *flags, schema=schema)
    for file in filter(lambda path: path.is_file(), (parka.folder / "t").rglob("*")):
        file.write_bytes(
            without_checksums(file).replace(b"xhoodie_operation", b"_hoodie_operation")
        )
    assert parka.rows("t") == [{"id": 0, "v": 0}, {"id": 1, "v": 1}]
    assert [row["_hoodie_operation"] for row in parka.rows("t", "--meta")] == ["I", "U"]


@pytest.mark.parametrize(
    ("properties", "name"),
    [
        ({"table_version": 10}, "table version 10"),
        ({"table_base_file_format": "ORC"}, "ORC"),
        ({"table_base_file_format": "LANCE"}, "LANCE"),
        ({"bootstrap_base_path": "/old"}, "bootstrapped"),
    ],
)
def test_refusals_by_name(parka, copy, properties, name):
    set_properties(copy("gen__1.2.0_mor_all_types"), **properties)
    assert name in parka.fails("read", "t")


def test_a_custom_merger_is_refused_only_where_it_would_run(parka, copy):
    table = copy("gen__1.2.0_mor_all_types")
    expected = parka.rows("t", "--read-optimized")
    set_properties(table, record_merge_mode="CUSTOM", compaction_payload_class="com.acme.Payload")
    assert "com.acme.Payload" in parka.fails("read", "t")
    assert unordered(parka.rows("t", "--read-optimized")) == unordered(expected)


DAMAGE = {
    "deleted": None,
    "emptied": lambda data: b"",
    "cut short": lambda data: data[:-30],
    "magic overwritten": lambda data: b"X" + data[1:-1] + b"X",
    "start overwritten": lambda data: b"\xff" * 40 + data[40:],
    "end overwritten": lambda data: data[:-12] + b"\xff" * 12,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", ["base", "log"])
@pytest.mark.parametrize("name", ["gen__0.15.0_mor_pending_compaction", "gen__1.2.0_mor_all_types"])
def test_a_damaged_committed_file_is_named(parka, copy, name, kind, damage):
    table = copy(name)
    file = table / next(row["file"] for row in parka.report("files", "t") if row["kind"] == kind)
    if DAMAGE[damage]:
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    else:
        file.unlink()
    assert file.name in parka.fails("read", "t", "--meta", "--output=out.parquet")
    assert not list(parka.folder.glob("out.*"))


def test_a_lost_partition_and_a_damaged_commit_are_named(parka, copy):
    table = copy("gen__1.2.0_mor_all_types")
    shutil.rmtree(table / "east")
    assert "east" in parka.fails("read", "t")
    commit = max((table / ".hoodie" / "timeline").glob("*_*.deltacommit"))
    commit.write_bytes(commit.read_bytes()[:-40])
    assert commit.name in parka.fails("read", "t")


def test_a_flipped_bit_in_our_base_file_is_noticed(parka):
    parka.write("t", [{"id": n, "v": n * 7919 % 1009} for n in range(1000)], "--key=id")
    (file,) = data_files(parka.folder / "t", "*.parquet")
    chunk = pq.read_metadata(file).row_group(0).column(6)
    data = bytearray(file.read_bytes())
    data[chunk.data_page_offset + chunk.total_compressed_size // 2] ^= 1
    file.write_bytes(data)
    assert file.name in parka.fails("read", "t")


def test_a_failed_writes_torn_block_is_harmless(parka, copy):
    table = copy("gen__0.15.0_mor_pending_compaction")
    expected = parka.rows("t")
    log = data_files(table, ".*.log.*[0-9]")[0]
    log.write_bytes(log.read_bytes() + log.read_bytes()[:20])
    assert unordered(parka.rows("t")) == unordered(expected)
    assert "damaged block" in parka.fails("log", log)


def test_files_lists_the_current_slices(parka):
    parka.write("t", [{"id": 1}], "--key=id", "--type=mor")
    base = parka.write("t", [{"id": 2}]).instant
    parka.write("t", [{"id": 1}])
    files = parka.report("files", "t")
    assert [(file["kind"], file["instant"]) for file in files] == [("base", base), ("log", base)]
    assert all(
        file["bytes"] == (parka.folder / "t" / file["file"]).stat().st_size for file in files
    )
    info = parka.report("info", "t")
    assert (info["version"], info["commits"], info["log_files"]) == (6, 3, 1)


def test_log_prints_every_kind_of_block(parka, corpus):
    kinds = set()
    for pattern in ("*kryo*", "*_log_block", "*mor_failed_writes", "*cdc_before_after"):
        for log in (
            log for t in corpus.glob(f"tables/{pattern}") for log in data_files(t, ".*.log.*")
        ):
            blocks = [] if log.suffix == ".crc" else parka.report("log", log)
            kinds |= {
                block["type"] for block in blocks if block["rows"] or block["type"] == "command"
            }
    assert kinds == {"avro", "parquet", "hfile", "delete", "command", "changes"}


def test_the_planner_counts_rows_that_only_archived_commits_wrote(parka):
    def estimate():
        query = "EXPLAIN SELECT v FROM hudi_scan('t')"
        plan = parka.run("sql", "--dialect=duckdb", "-c", query).stdout
        return int(re.findall(r"~([\d,]+) [Rr]ows?", plan)[-1].replace(",", ""))

    rows = [{"id": n, "p": "old", "v": n * 7919} for n in range(100_000)]
    parka.write("t", rows, "--key=id", "--partition-by=p")
    assert estimate() == 100_000
    keep = ["-ohoodie.keep.min.commits=2", "-ohoodie.keep.max.commits=3"]
    for version in range(5):
        parka.write("t", [{"id": 0, "p": "new", "v": version}], *keep)
    assert len(parka.report("timeline", "t")) < 6
    assert 25_000 < estimate() < 400_000
    parka.run("drop-partition", "t", "old")
    assert estimate() == 1
