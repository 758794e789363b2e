"""The procedures that show a table, beside Java's on the same table."""

import json
from decimal import Decimal

import pytest
from cases import spell
from harness import json_lines

SHOWING = [
    "show_commits({table}, limit => 3)",
    "show_commits_metadata({table}, limit => 99)",
    "show_archived_commits({table}, end_ts => '9')",
    "show_archived_commits_metadata({table}, limit => 99, end_ts => '9')",
    "show_commit_files({table}, instant_time => '{commit}')",
    "show_commit_partitions({table}, instant_time => '{commit}')",
    "show_commit_write_stats({table}, instant_time => '{commit}')",
    "show_commit_extra_metadata({table}, instant_time => '{commit}')",
    "show_commit_extra_metadata({table}, metadata_key => 'schema')",
    "commits_compare({table}, path => '{path}')",
    "stats_wa({table})",
    "stats_file_sizes({table}, limit => 99)",
    "show_timeline({table})",
    "show_timeline({table}, startTime => '{commit}', endTime => '9')",
    "show_timeline({table}, filter => \"action = 'clean'\")",
    "show_cleans({table})",
    "show_cleans_metadata({table})",
    "show_clean_plans({table})",
    "show_rollbacks({table})",
    "show_rollback_detail({table}, instant_time => '{rollback}')",
    "show_fsview_all({table}, limit => 99)",
    "show_fsview_latest({table}, partition_path => 'town=oslo')",
    "show_metadata_table_partitions({table})",
    "show_metadata_table_files({table}, partition => 'town=oslo')",
    "validate_metadata_table_files({table}, verbose => true)",
    "show_metadata_table_column_stats({table}, targetColumns => 'id,ts,town')",
    "show_file_status({table}, partition => 'town=oslo', file => '{cleaned}')",
    "show_file_status({table}, partition => 'town=oslo', file => '.hoodie_partition_metadata')",
    "show_file_status({table}, partition => 'town=oslo', file => 'nothing')",
    "show_table_properties({table}, limit => 99, filter => \"key LIKE 'hoodie.table.%'\")",
]


@pytest.fixture
def history(parka, table_type):
    """A table with archived commits, a compaction, a clean, a rollback and statistics."""
    path = parka.folder / "parka-warehouse/t"
    updates = "UPDATE t SET ts = ts + 1;" * 3
    parka.sql(
        f"""CREATE TABLE t (id INT, ts INT, town STRING) USING hudi PARTITIONED BY (town)
              TBLPROPERTIES (primaryKey = 'id', type = '{table_type}',
                hoodie.write.table.version = 9, hoodie.metadata.index.column.stats.enable = true,
                hoodie.metadata.compact.max.delta.commits = 1);
            INSERT INTO t VALUES (1, 1, 'oslo'), (2, 1, 'oslo'), (3, 1, 'lima');"""
    )
    (cleaned,) = (file.name for file in path.glob("town=oslo/*.parquet"))
    parka.sql(
        f"""{updates}
            {"CALL run_compaction('run', 't');" if table_type == "mor" else ""} {updates}
            CALL run_clean('t', retain_commits => 2);
            CALL archive_commits('t', min_commits => 5, max_commits => 6, retain_commits => 2);"""
    )
    undone, commit = (row[0] for row in parka.sql("CALL show_commits('t', 2)"))
    parka.sql(f"CALL rollback_to_instant('t', '{undone}')")
    ((rollback, *_),) = parka.sql("CALL show_rollbacks('t')")
    return {"commit": commit, "rollback": rollback, "path": path, "cleaned": cleaned}


def lines_of(rows):
    rounded = [
        {
            key: round(value, 6) if isinstance(value, float | Decimal) else value
            for key, value in row.items()
        }
        for row in rows
    ]
    return sorted(spell(row) for row in rounded)


@pytest.mark.long
def test_they_show_what_javas_show(parka, java, history):
    name = java.attach(history["path"])
    queries = [f"CALL {call}" for call in SHOWING] + [
        "SELECT key, type, size(filesystemMetadata) AS files,"
        " ColumnStatsMetadata.maxValue.member1.value AS high FROM hudi_metadata('{name}')"
    ]
    differences = []
    for query in queries:
        ours = query.format(table="table => 't'", name="t", **history)
        found = json_lines(parka.run("sql", "--format=jsonl", "-c", ours).stdout)
        try:
            wanted = java.sql(query.format(table=f"table => '{name}'", name=name, **history))
        except AssertionError as error:
            wanted = [{"error": str(error)}]
        assert wanted, query
        if lines_of(found) != lines_of(wanted):
            differences.append((query, set(lines_of(found)) ^ set(lines_of(wanted))))
    assert not differences, "\n".join(map(str, differences))


def test_each_shows_something(parka, history):
    for call in SHOWING:
        assert parka.sql("CALL " + call.format(table="table => 't'", **history)), call
    assert parka.sql("CALL validate_metadata_table_files('t')") == []
    assert parka.sql("CALL show_cleans('t', filter => 'total_files_deleted < 0')") == []
    assert "in the filter" in parka.sql_fails("CALL show_cleans('t', filter => 'nothing = 1')")
    listed = "SELECT key FROM hudi_metadata('t') WHERE type = 2 ORDER BY key"
    assert parka.sql(listed) == [("town=lima",), ("town=oslo",)]


def test_those_that_change_a_table(parka, history):
    assert "already" in parka.sql_fails("CALL create_metadata_table('t')")
    parka.sql("CALL delete_metadata_table('t')")
    assert "no metadata table" in parka.sql_fails("CALL show_metadata_table_partitions('t')")
    parka.sql("CALL create_metadata_table('t'); CALL init_metadata_table('t')")
    assert len(parka.sql("CALL show_metadata_table_partitions('t')")) == 2

    copy = f"CALL copy_to_temp_view('t', view_name => 'v', as_of_instant => '{history['commit']}')"
    assert parka.sql("CALL drop_partition('t', 'town=oslo')") == [("Success",)]
    assert parka.sql(f"{copy}; SELECT id FROM v ORDER BY id") == [(0,), (1,), (2,), (3,)]
    assert parka.sql("SELECT id FROM t") == [(3,)]
    assert parka.sql("CALL truncate_table('t'); SELECT count(*) FROM t") == [(0,)]


@pytest.fixture
def logged(parka):
    """A table with one log, of one row with values of many types."""
    parka.sql(
        """CREATE TABLE t USING hudi TBLPROPERTIES (primaryKey = 'id', type = 'mor') AS
           SELECT 1 AS id, 'é"' AS s, 0.5D AS d, -12.5 AS n, DATE '1970-01-03' AS day, X'41E9' AS b,
             array(1, NULL) AS a, map('k', named_struct('x', true)) AS m;
           UPDATE t SET d = 1e10"""
    )
    return parka.folder / "parka-warehouse/t"


def test_a_logs_blocks_and_records(parka, logged):
    logs = "table => 't', log_file_path_pattern => 'parka-warehouse/t/.*.log.*'"
    ((record,),) = parka.sql(f"CALL show_logfile_records({logs})")
    assert record.endswith(
        '"id": 1, "s": "é\\"", "d": 1.0E10, "n": [-1, -125], "day": 2, "b": "Aé", "a": [1, null],'
        ' "m": {"k": {"x": true}}}'
    )
    ((instant, *block, header, _),) = parka.sql(f"CALL show_logfile_metadata({logs})")
    assert block == [1, "AVRO_DATA_BLOCK"] and json.loads(header)["INSTANT_TIME"] == instant
    assert "no log file" in parka.sql_fails(f"CALL show_logfile_records({logs[:-1]}x')")


@pytest.mark.long
def test_logs_and_damaged_files_show_as_in_java(parka, java, logged):
    (logged / "f-0_0-0-0_20200101000000000.parquet").write_text("not whole")
    logs = f"path => '{logged}', log_file_path_pattern => '{logged}/.*.log.*'"
    for call in (f"show_logfile_records({logs})", f"show_invalid_parquet('{logged}')"):
        wanted = [tuple(row.values()) for row in java.sql(f"CALL {call}")]
        assert parka.sql(f"CALL {call}") == wanted != []


@pytest.mark.long
def test_files_overlap_as_in_java(parka, java):
    ranges = [(1, 9), (3, 5), (5, 7), (20, 20)]
    parka.sql(
        """CREATE TABLE t (n INT, s STRING) USING hudi TBLPROPERTIES (primaryKey = '',
             hoodie.parquet.small.file.limit = 0, hoodie.write.table.version = 9,
             hoodie.metadata.index.column.stats.enable = true);"""
        + "".join(f"INSERT INTO t VALUES ({a}, '{a}'), ({b}, '{b}');" for a, b in ranges)
    )
    path = parka.folder / "parka-warehouse/t"
    call = f"CALL show_metadata_column_stats_overlap(path => '{path}', targetColumns => 'n,s')"
    found = json_lines(parka.run("sql", "--format=jsonl", "-c", call).stdout)
    assert lines_of(found) == lines_of(java.sql(call)) != []


def test_plans_are_run_up_to_a_limit_or_rolled_back(parka):
    parka.sql(
        """CREATE TABLE t (id INT, n INT, p INT) USING hudi PARTITIONED BY (p)
           TBLPROPERTIES (primaryKey = 'id', type = 'mor');
           INSERT INTO t VALUES (1, 0, 1), (2, 0, 2), (3, 0, 3)"""
    )
    schedule = "UPDATE t SET n = 1 WHERE id = {}; CALL run_compaction('schedule', 't')"
    first, second, third = (parka.sql(schedule.format(key))[0][0] for key in (1, 2, 3))
    assert parka.sql("CALL run_compaction('run', 't', limit => 1)") == [(first, 1, "COMPLETED")]
    rollback = "CALL run_rollback_inflight_tableservice('t', pending_instant => '{}'{})"
    assert "keeping its plan" in parka.sql_fails(rollback.format(third, ""))
    deleting = ", delete_request_instant_file => true"
    assert "is pending" in parka.sql_fails(rollback.format(first, deleting))
    parka.sql(rollback.format(third, deleting))
    assert [row[::2] for row in parka.sql("CALL show_compaction('t')")] == [
        (second, "REQUESTED"),
        (first, "COMPLETED"),
    ]
    assert parka.sql("SELECT sum(n) FROM t") == [(3,)]


def test_a_procedure_that_we_lack_is_refused_by_name(parka):
    assert "run_bootstrap" in parka.sql_fails("CALL run_bootstrap()")
    assert "show_timeline(table, path" in parka.run("sql", "-c", "CALL help()").stdout
