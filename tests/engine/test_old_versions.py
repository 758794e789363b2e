"""Table versions 2 to 5 without Java. tests/reference has them beside Hudi 0.9 to 0.13."""

import re
import shutil

import pytest
from harness import unordered
from keyed_table import KeyedTable

KEY = "-ohoodie.table.recordkey.fields="
PARTITION = "-ohoodie.table.partition.fields="
IN_UTC = "-ohoodie.table.timeline.timezone=UTC"
PAYLOAD = "hoodie.datasource.write.payload.class=org.apache.hudi.common.model."


def at_version(version):
    return {"hoodie.write.table.version": version}


def properties_of(table):
    text = (table / ".hoodie/hoodie.properties").read_text()
    return dict(re.findall(r"^([\w.]+)=(.*)$", text, re.MULTILINE))


def forget(table, *keys):
    """Leaves the properties as a release of Java that didn't record those."""
    kept = {
        key: value
        for key, value in properties_of(table).items()
        if not key.startswith("parka.") and not any(word in key for word in keys)
    }
    lines = [f"{key}={value}\n" for key, value in kept.items()]
    (table / ".hoodie/hoodie.properties").write_text("".join(lines))


@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_writes_and_services_keep_the_version_and_its_forms(parka, table_type, version):
    table = KeyedTable(parka, table_type, at_version(version))
    first = table.upsert([0, 1, 2]).instant
    table.delete([1])
    undone = parka.write(table.path, [{"id": 9, "ts": 9, "part": "p1"}]).instant
    table.run("rollback", undone)
    table.run("compact")
    table.verify()
    table.run("check")
    assert table.report("info")["version"] == version
    assert len(first) == (14 if version == 2 else 17)
    assert any(table.path.glob(".hoodie/*.rollback.requested")) == (version > 2)


@pytest.mark.parametrize(
    ("version", "option", "needed"),
    [
        (5, "hoodie.index.type=RECORD_INDEX", 6),
        (4, "hoodie.table.cdc.enabled=true", 5),
        (3, "hoodie.index.type=BUCKET", 4),
        (3, "hoodie.metadata.index.column.stats.enable=true", 4),
        (3, "hoodie.schema.on.read.enable=true", 4),
        (2, "hoodie.logfile.data.block.format=parquet", 4),
    ],
)
def test_a_feature_that_the_version_lacks_names_the_one_that_has_it(parka, version, option, needed):
    source = parka.parquet([{"id": 1}])
    flags = ["--key=id", "--type=mor", f"-ohoodie.write.table.version={version}"]
    assert f"version {needed}" in parka.fails("write", "t", source, *flags, f"-o{option}")
    assert not (parka.folder / "t").exists()
    parka.write("t", source, *flags)
    assert f"version {needed}" in parka.fails("write", "t", source, f"-o{option}")
    assert len(parka.report("timeline", "t")) == 1


def test_an_old_metadata_table_is_dropped_only_on_request(parka):
    table = KeyedTable(parka, "cow", at_version(3))
    table.upsert([0])
    old = table.path / ".hoodie/metadata/.hoodie"
    old.mkdir(parents=True)
    (old / "hoodie.properties").write_text("hoodie.table.name=t_metadata\n")
    source = parka.parquet([{"id": 0, "ts": 9, "part": "p0"}])
    assert "--drop files" in parka.fails("write", table.path, source)
    table.run("index", "--drop", "files")
    assert not old.parent.exists()
    table.upsert([0])
    table.verify()


@pytest.mark.parametrize("hive_style", ["true", "false"])
def test_the_naming_of_folders_is_found_where_it_isnt_recorded(parka, hive_style):
    naming = "hoodie.datasource.write.hive_style_partitioning"
    table = KeyedTable(parka, "cow", at_version(2) | {naming: hive_style})
    table.upsert([0, 1])
    forget(table.path, "hive_style", "urlencode", "keygenerator")
    assert table.upsert([1, 2]).counts == {"inserted": 1, "updated": 1}
    table.run("upgrade", "--to", 3)
    recorded = properties_of(table.path)
    assert recorded[naming] == hive_style
    assert recorded["hoodie.table.keygenerator.class"].endswith(".SimpleKeyGenerator")


def test_folders_of_times_are_found_where_the_generator_isnt_recorded(parka):
    by_time = [
        "-ohoodie.datasource.write.keygenerator.type=TIMESTAMP",
        "-ohoodie.keygen.timebased.timestamp.type=UNIX_TIMESTAMP",
        "-ohoodie.keygen.timebased.output.dateformat=yyyy/MM/dd",
    ]
    rows = [{"id": 1, "at": 86_400}]
    parka.write(
        "t", rows, "--key=id", "--partition-by=at", "-ohoodie.write.table.version=2", *by_time
    )
    forget(parka.folder / "t", "keygen")
    assert parka.write("t", rows, IN_UTC).counts == {"updated": 1}
    assert parka.write("t", rows, IN_UTC, *by_time).counts == {"updated": 1}


def test_a_key_that_isnt_recorded_is_asked_for_and_checked(parka):
    table = KeyedTable(parka, "mor", at_version(5))
    table.upsert([1, 2])
    forget(table.path, "recordkey", "partition.fields", "keygenerator")
    source = parka.parquet([{"id": 1, "ts": 9, "part": "p1"}])
    assert "--to 5" in parka.fails("write", table.path, source)
    asked = parka.fails("upgrade", table.path, "--to=6")
    assert KEY[2:] in asked and PARTITION[2:] in asked
    # The first row's `ts` is its key too.
    assert "aren't made of" in parka.fails(
        "upgrade", table.path, "--to=5", KEY + "ts", PARTITION + "part"
    )
    table.run("upgrade", "--to=5", KEY + "id", PARTITION + "part")
    assert table.upsert([1]).counts == {"updated": 1}
    table.verify()


@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_an_upgrade_keeps_rows_and_history(parka, table_type, version):
    table = KeyedTable(parka, table_type, at_version(version))
    table.upsert([0, 1, 2])
    table.delete([1])
    for target in (9, 5, 6):
        table.run("upgrade", "--to", target)
        table.upsert([0, target])
        table.verify()
        table.run("check")
    for instant, model in table.history.items():
        assert table.values("--as-of", instant) == model
    assert "no lower than 5" in parka.fails("upgrade", table.path, "--to=4")


def test_rows_of_the_old_null_partition_stop_an_upgrade_past_4(parka):
    rows = [{"id": 1, "part": None}, {"id": 2, "part": "default"}]
    parka.write("t", rows, "--key=id", "--partition-by=part", "-ohoodie.write.table.version=4")
    assert {row["_hoodie_partition_path"] for row in parka.rows("t", "--meta")} == {"default"}
    assert "the folder 'default'" in parka.fails("upgrade", "t", "--to=5")
    parka.sql("CREATE TABLE t USING hudi LOCATION 't'; DELETE FROM t WHERE part IS NULL")
    parka.run("upgrade", "t", "--to=5")
    assert parka.write("t", rows).counts == {"inserted": 1, "updated": 1}


@pytest.mark.parametrize(
    ("flags", "feature"),
    [
        (["--no-key"], "generated keys"),
        (["--key=id", "-ohoodie.index.type=RECORD_INDEX"], "record_index"),
    ],
)
def test_a_downgrade_to_5_names_what_it_would_lose(parka, flags, feature):
    parka.write("t", [{"id": 1}], *flags)
    assert feature in parka.fails("upgrade", "t", "--to=5")


def test_a_downgrade_to_5_keeps_a_bare_complex_key_findable(parka):
    rows = [{"id": 1, "a": "x", "b": "y"}]
    parka.write("t", rows, "--key=id", "--partition-by=a,b")
    assert "CustomKeyGenerator" in parka.run("upgrade", "t", "--to=5").stderr
    assert parka.write("t", rows).counts == {"updated": 1}


def test_keys_that_later_writers_hash_differently_stop_an_upgrade(parka):
    rows = [{"a": f"10:{n}", "b": n} for n in range(20)]
    buckets = ["-ohoodie.index.type=BUCKET", "-ohoodie.bucket.index.num.buckets=4"]
    parka.write("t", rows, "--key=a,b", "-ohoodie.write.table.version=4", *buckets)
    parka.run("upgrade", "t", "--to=5")
    assert parka.write("t", rows).counts == {"updated": 20}
    assert "another bucket" in parka.fails("upgrade", "t", "--to=6")


def test_version_1_is_written_only_after_an_upgrade(parka, corpus):
    table = shutil.copytree(corpus / "tables" / "impala__hudi_parquet", parka.folder / "t")
    rows = parka.arrow("t")
    before = sorted(table.rglob("*"))
    assert "--to 2" in parka.fails("write", "t", parka.parquet(rows))
    assert sorted(table.rglob("*")) == before
    parka.run("upgrade", "t", "--to=2", KEY + "_row_key", PARTITION + "partition", IN_UTC)
    assert unordered(parka.rows("t")) == unordered(rows.to_pylist())


@pytest.mark.parametrize(
    ("flags", "is_flinks", "kept"),
    [([], False, 1), ([f"-o{PAYLOAD}DefaultHoodieRecordPayload"], False, 5), ([], True, 5)],
)
def test_a_table_that_records_no_payload_merges_as_its_writers_do(parka, flags, is_flinks, kept):
    table = KeyedTable(parka, "cow", at_version(5))
    table.write([{"id": 0, "ts": 5, "part": "p0"}])
    forget(table.path, "payload", "merger")
    if is_flinks:
        (table.path / ".hoodie/.aux/view_storage_conf.properties").touch()
    table.write([{"id": 0, "ts": 1, "part": "p0"}], *flags)
    assert table.values() == {0: kept}
    table.run("upgrade", "--to=9", *flags)
    table.write([{"id": 0, "ts": 0, "part": "p0"}])
    assert table.values() == {0: 0 if kept == 1 else 5}


def test_a_feature_that_the_version_lacks_cant_be_stored_either(parka):
    parka.sql(
        "CREATE TABLE s (id INT) USING hudi TBLPROPERTIES "
        "(primaryKey = 'id', type = 'mor', hoodie.write.table.version = 3)"
    )
    altering = "ALTER TABLE s SET TBLPROPERTIES ('hoodie.logfile.data.block.format' = 'parquet')"
    assert "version 4" in parka.sql_fails(altering)


def test_an_upgrade_refuses_partition_fields_that_dont_give_the_folders(parka):
    table = KeyedTable(parka, "cow", at_version(5))
    table.upsert([1, 2])
    forget(table.path, "recordkey", "partition.fields", "keygenerator")
    upgrade = ["upgrade", table.path, "--to=6", KEY + "id"]
    assert "don't follow" in parka.fails(*upgrade, PARTITION + "ts")
    parka.run(*upgrade, PARTITION)
    table.verify()
    source = parka.parquet([{"id": 1, "ts": 9, "part": "p1"}])
    assert "records no partition fields" in parka.fails("write", table.path, source)


def test_escaping_that_no_folder_shows_is_not_guessed(parka):
    escaping = "hoodie.datasource.write.partitionpath.urlencode"
    table = KeyedTable(parka, "cow", at_version(2))
    table.upsert([0])
    forget(table.path, "hive_style", "urlencode", "keygenerator")
    table.run("upgrade", "--to=3")
    assert escaping not in properties_of(table.path)
    source = parka.parquet([{"id": 1, "ts": 1, "part": "a/b"}])
    assert escaping in parka.fails("write", table.path, source)
    table.write(source, f"-o{escaping}=true")
    assert table.write(source).counts == {"updated": 1}
    assert (table.path / "a%2Fb").is_dir()


def table_with_a_late_row(parka):
    """Its logs have ts 9 and then 7, and it has no ordering field. The last commit is saved."""
    definition = ["--key=id", "--type=mor", "-ohoodie.write.table.version=5"]
    instants = [parka.write("t", [{"id": 1, "ts": ts}], *definition).instant for ts in (5, 9, 7)]
    parka.run("savepoint", "t")
    return instants


def test_a_precombine_field_that_an_upgrade_records_leaves_the_past_alone(parka):
    last = table_with_a_late_row(parka)[-1]
    parka.run("upgrade", "t", "--to=5", "-ohoodie.datasource.write.precombine.field=ts")
    assert properties_of(parka.folder / "t")["hoodie.table.precombine.field"] == "ts"
    assert parka.rows("t") == parka.rows("t", "--as-of", last) == [{"id": 1, "ts": 7}]
    assert "changed how they merge" in parka.fails("restore", "t", last)


def test_logs_of_hudi0_give_the_same_past_and_changes_after_an_upgrade(parka):
    first, _, last = table_with_a_late_row(parka)
    forget(parka.folder / "t")
    with (parka.folder / "t/.hoodie/hoodie.properties").open("a") as properties:
        properties.write("hoodie.table.precombine.field=ts\n")

    def past():
        position = parka.folder / "position"
        position.unlink(missing_ok=True)
        followed = parka.run("read", "t", "--since", first, "--checkpoint", position).stdout
        changes = parka.run("read", "t", "--changes", "--since", first).stdout
        return parka.rows("t", "--as-of", last), followed, changes

    before = past()
    assert before[0] == [{"id": 1, "ts": 9}]
    parka.run("upgrade", "t", "--to=6")
    assert past() == before
    assert "--to 5" in parka.fails("restore", "t", last)


@pytest.mark.parametrize("target", [5, 8])
def test_a_change_of_version_records_the_payload_that_it_is_given(parka, target):
    table = KeyedTable(parka, "cow", at_version(6))
    table.write([{"id": 0, "ts": 5, "part": "p0"}])
    forget(table.path, "payload", "merger")
    table.run("upgrade", "--to", target, f"-o{PAYLOAD}OverwriteWithLatestAvroPayload")
    table.write([{"id": 0, "ts": 1, "part": "p0"}])
    assert table.values() == {0: 1}
