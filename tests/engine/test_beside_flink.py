"""Tables that look like Flink's. tests/reference has Flink itself."""

import pytest
from harness import data_files, json_lines
from keyed_table import KeyedTable

STOPPED = "-oindex.bootstrap.enabled=true"
NO_READERS = "parka.flink.streaming.reads=false"
BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 1}


def flinks_table(parka, options=None):
    table = KeyedTable(parka, "mor", options)
    table.upsert([0, 2])
    (table.path / ".hoodie/.aux/view_storage_conf.properties").touch()
    return table


def test_new_keys_go_only_into_buckets_that_exist(parka):
    table = flinks_table(parka, BUCKETS)
    table.upsert([4])
    source = parka.parquet([{"id": 1, "ts": 9, "part": "p1"}])
    assert "can't add buckets" in parka.fails("write", table.path, source)
    table.upsert([1], STOPPED)
    table.verify()


def test_a_waiting_clustering_and_a_rollback_need_the_job_stopped(parka):
    table = flinks_table(parka)
    last = table.upsert([0]).instant
    assert "Stop the job" in parka.fails("rollback", table.path, last)
    table.run("cluster", "--schedule", "--sort-by=ts", STOPPED)
    assert "Stop the job" in parka.fails("cluster", table.path)
    assert "Clustered" in table.run("cluster", STOPPED)


def test_a_jobs_declaration_doesnt_say_that_it_is_stopped(parka):
    table = flinks_table(parka)
    parka.sql(
        f"CREATE TABLE f USING hudi LOCATION '{table.path}' "
        "TBLPROPERTIES ('index.bootstrap.enabled' = 'true')"
    )
    insert = "INSERT INTO f (id, ts, part) VALUES (7, 9, 'p1')"
    assert "Stop the job" in parka.sql_fails(insert)
    parka.sql(f"SET index.bootstrap.enabled = true; {insert}")
    assert table.values()[7] == 9


@pytest.mark.parametrize(("operation", "kept"), [("delete", {0: 3}), ("upsert", {})])
def test_only_a_changelogs_delete_with_an_ordering_value_keeps_older_rows_out(
    parka, operation, kept
):
    def row(ts, is_deleted=False):
        return [{"id": 0, "ts": ts, "part": "p0", "_hoodie_is_deleted": is_deleted}]

    table = KeyedTable(parka, "mor", {"changelog.enabled": "true"})
    table.write(row(5))
    table.write(row(6, is_deleted=True), "--op", operation)
    parka.run("write", table.path, parka.parquet(row(3)), "-o", NO_READERS)
    assert table.values() == kept


def test_a_follower_of_a_changelog_gets_the_old_row_of_an_update(parka):
    table = KeyedTable(parka, "mor", {"changelog.enabled": "true"})
    follow = ["read", table.path, "--checkpoint=position", "--format=jsonl"]
    table.upsert([0])
    parka.run(*follow)
    table.upsert([0])
    changes = json_lines(parka.run(*follow).stdout)
    assert [(row["op"], row["ts"]) for row in changes] == [("-U", 1), ("+U", 2)]


def test_flinks_default_payload_outlasts_its_files(parka):
    table = KeyedTable(parka, "cow", {"hoodie.write.table.version": 5})
    table.upsert([0])
    properties = table.path / ".hoodie/hoodie.properties"
    kept = [line for line in properties.read_text().splitlines() if "payload.class" not in line]
    properties.write_text("\n".join(line for line in kept if "checksum" not in line))
    view = table.path / ".hoodie/.aux/view_storage_conf.properties"
    view.touch()
    table.upsert([0], STOPPED)
    view.unlink()
    table.write([{"id": 0, "ts": 1, "part": "p0"}])
    assert table.values() == {0: 2}


@pytest.mark.parametrize(
    ("statement", "left"),
    [
        ("INSERT OVERWRITE t VALUES (2, 9, 'p0')", {2: 9}),
        ("TRUNCATE TABLE t", {}),
        ("ALTER TABLE t DROP PARTITION (part = 'p0')", {}),
        ("SET hoodie.record.merge.mode = COMMIT_TIME_ORDERING; UPDATE t SET ts = 0", {0: 0}),
    ],
)
def test_a_change_that_a_changelog_would_lack_is_refused(parka, statement, left):
    table = KeyedTable(parka, "mor", {"changelog.enabled": "true"})
    table.upsert([0])
    parka.sql(f"CREATE TABLE t USING hudi LOCATION '{table.path}'")
    assert "its changelog would lack the old rows" in parka.sql_fails(statement)
    table.verify()
    parka.sql(f"SET {NO_READERS}; {statement}")
    assert table.values() == left


def test_no_commit_overtakes_the_open_write_of_an_old_job(parka):
    table = flinks_table(parka, {"hoodie.write.table.version": 5})
    opened = int(max(table.history)) + 1
    (table.path / ".hoodie/.aux/ckp_meta").mkdir()
    for name in (
        ".aux/ckp_meta/{}.INFLIGHT",
        "{}.deltacommit.requested",
        "{}.deltacommit.inflight",
    ):
        (table.path / ".hoodie" / name.format(opened)).touch()
    source = parka.parquet([{"id": 0, "ts": 9, "part": "p0"}])
    assert f"before the write {opened}" in parka.fails("write", table.path, source)
    table.upsert([0], STOPPED)
    table.upsert([2], "-o", NO_READERS)
    table.verify()


@pytest.mark.parametrize("version", [5, 9])
@pytest.mark.parametrize("plan_has_the_delete", [True, False])
def test_a_deleted_key_returns_in_a_log_if_a_waiting_compaction_allows(
    parka, version, plan_has_the_delete
):
    table = flinks_table(parka, BUCKETS | {"hoodie.write.table.version": version})
    table.write([{"id": 0, "ts": 40, "part": "p0"}])
    steps = [lambda: table.run("compact", "--schedule"), lambda: table.delete([0])]
    for step in reversed(steps) if plan_has_the_delete else steps:
        step()
    table.upsert([0])
    assert len(data_files(table.path, "*.parquet")) == (1 if plan_has_the_delete else 2)
    table.verify()
    table.run("compact")
    table.verify()
