"""A search for a few keys reads only the files and pages that may hold them, and finds them all."""

import random
import re

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import bytes_read, data_files
from java_reference import definition

INDEXES = {
    "BLOOM": [],
    "BUCKET": ["-ohoodie.bucket.index.num.buckets=2"],
    "RECORD_INDEX": [],
}
KEY_FORMS = {
    "hex": lambda draw: f"{draw.getrandbits(128):032x}",
    # Java orders the last two of these otherwise than their bytes do.
    "unicode": lambda draw: draw.choice(["a", "é", "\uff21", "😀"]) + str(draw.getrandbits(99)),
    "shared start": lambda draw: f"https://example.com/0000/{draw.getrandbits(60):o}",
    "some too long for statistics": lambda draw: (
        f"{draw.getrandbits(64):x}" + "x" * draw.choice([0] * 9 + [300])
    ),
}


def load(parka, index, keys, *flags):
    rows = pa.table({"id": keys, "ts": [5] * len(keys)})
    keyed = ["--key=id", "--ordering=ts", f"-ohoodie.index.type={index}", *INDEXES[index]]
    parka.write("t", rows, *keyed, *flags)


def disown_files(parka):
    """Makes them another writer's, in which only statistics narrow a search."""
    for path in data_files(parka.folder / "t", "*.parquet"):
        path.write_bytes(path.read_bytes().replace(b"PARKACRC", bytes(8)))


def hex_keys(count):
    draw = random.Random(0)
    return [KEY_FORMS["hex"](draw) for _ in range(count)]


def stored(parka):
    rows = parka.arrow("t", "--columns=id,ts").to_pydict()
    return sorted(zip(rows["id"], rows["ts"], strict=True))


def check_few_pages_are_read(parka, keys, share):
    changes = [{"id": key, "ts": ts} for key, ts in zip(keys, [4, 9, 9], strict=False)]
    result = parka.write("t", changes, "--stats")
    assert result.counts == {"stale": 1, "updated": 2}
    assert bytes_read(result.text) < 32 * len(keys) * share


@pytest.mark.parametrize("index", INDEXES)
def test_a_few_keys_cost_a_few_pages(parka, index):
    keys = hex_keys(300_000)
    load(parka, index, keys, "--type=mor")
    check_few_pages_are_read(parka, keys, 1 / 10)


def test_other_writers_sorted_keys_cost_a_few_pages(parka):
    keys = hex_keys(300_000)
    load(parka, "BLOOM", sorted(keys), "--type=mor")
    disown_files(parka)
    check_few_pages_are_read(parka, keys, 1 / 3)


@pytest.mark.parametrize("change", ["update", "delete", "update of another writer's file"])
def test_a_compacted_file_has_the_index_of_its_keys(parka, change):
    keys = hex_keys(300_000)
    load(parka, "BLOOM", keys, "--type=mor")
    if "another" in change:
        disown_files(parka)
    changed = [{"id": key, "ts": 6} for key in keys[1000::1000]]
    parka.write("t", changed, "--op=delete" if change == "delete" else "--op=upsert")
    parka.run("compact", "t")
    # All but the first come after rows that a delete has moved.
    check_few_pages_are_read(parka, keys[::-1], 1 / 10)
    parka.run("check", "t")


def test_a_read_by_key_costs_a_few_pages(parka, table_type):
    keys = hex_keys(300_000)
    load(parka, "BLOOM", keys, f"--type={table_type}")
    parka.write("t", [{"id": keys[7], "ts": 6}, {"id": keys[9], "ts": 7}])
    parka.write("t", [{"id": keys[8]}], "--op=delete")
    wanted = ", ".join(map(repr, [keys[7], keys[8], keys[250_000], "8-absent"]))
    result = parka.run("read", "t", f"--where=id IN ({wanted})", "--format=csv", "--stats")
    assert sorted(result.stdout.split()[1:]) == sorted([f"{keys[7]},6", f"{keys[250_000]},5"])
    assert bytes_read(result.stderr) < 32 * len(keys) / 10


def test_every_copy_of_a_key_is_found_by_the_index(parka, table_type):
    keys = hex_keys(20_000)
    load(parka, "BLOOM", keys + [keys[0]] * 5000, "--op=insert", f"--type={table_type}")
    parka.write("t", [{"id": keys[0], "ts": 6}])
    assert [ts for key, ts in stored(parka) if key == keys[0]] == [6] * 5001


@pytest.mark.parametrize("part", ["buckets", "directory"])
@pytest.mark.parametrize("sought", [1, 2000])
def test_a_damaged_index_is_done_without_reported_and_built_again(parka, part, sought):
    keys = hex_keys(20_000)
    load(parka, "BLOOM", keys, "--type=mor", "-ohoodie.parquet.block.size=8MB")
    (path,) = data_files(parka.folder / "t", "*.parquet")
    first_chunk = pq.read_metadata(path).metadata[b"parka.searchable.chunks"].split(b",")[0]
    buckets = int(first_chunk.split(b":")[2])
    directory = buckets + 4 * len(keys)
    content = bytearray(path.read_bytes())
    start, end = (buckets, directory) if part == "buckets" else (directory, directory + 4)
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    changes = [{"id": key, "ts": 6} for key in keys[-sought:]]
    assert parka.write("t", changes).counts == {"updated": sought}
    assert "the index of its keys" in parka.run("check", "t", status=1).stdout
    parka.run("compact", "t")
    parka.run("check", "t")


@pytest.mark.parametrize("finder", ["index", "statistics"])
@pytest.mark.parametrize(
    ("index", "form"),
    [(index, form) for form, index in zip(KEY_FORMS, [*INDEXES, "BUCKET"], strict=True)],
)
def test_keys_are_found_wherever_they_lie(parka, table_type, index, form, finder):
    draw = random.Random(form)
    model = {KEY_FORMS[form](draw): 5 for _ in range(60_000)}
    keys = list(model) if finder == "index" else sorted(model)
    load(parka, index, keys, f"--type={table_type}", "-ohoodie.parquet.block.size=3MB")
    if finder == "statistics":
        disown_files(parka)
    path = data_files(parka.folder / "t", "*.parquet")[0]
    in_file = pq.read_table(path, columns=["id"])["id"].to_pylist()
    gone = []
    for ts in range(6, 10):
        chosen = {in_file[0], in_file[-1], *draw.sample(in_file, 2)} - set(gone)
        stale = draw.choice(sorted(set(model) - chosen))
        # A deleted key may return with a lower ordering value than it had.
        new = [KEY_FORMS[form](draw), *gone]
        changes = dict.fromkeys(chosen, ts) | dict.fromkeys(new, 1)
        rows = [{"id": key, "ts": value} for key, value in (changes | {stale: 0}).items()]
        counts = parka.write("t", rows).counts
        assert counts == {"updated": len(chosen), "inserted": len(new), "stale": 1}
        gone = draw.sample(in_file, 2)
        deletes = parka.write("t", [{"id": key} for key in gone], "--op=delete")
        assert deletes.counts == {"deleted": 2}
        model = {key: value for key, value in (model | changes).items() if key not in gone}
    assert stored(parka) == sorted(model.items())
    parka.run("check", "t")


@pytest.mark.parametrize("finder", ["index", "statistics"])
def test_the_first_and_last_key_of_every_page_are_found(parka, finder):
    keys = [f"{number:060}" for number in range(40_000)]
    load(parka, "BLOOM", keys, "--type=mor")
    if finder == "statistics":
        disown_files(parka)
    (path,) = data_files(parka.folder / "t", "*.parquet")
    for edges, ts in ((keys[::1024], 6), (keys[1023::1024], 7)):
        counts = parka.write("t", [{"id": key, "ts": ts} for key in edges]).counts
        assert counts == {"updated": len(edges)}
        # DuckDB goes by the pages' statistics too.
        for key in edges:
            query = "SELECT count(*) FROM read_parquet(?) WHERE id = ?"
            assert duckdb.execute(query, [str(path), key]).fetchone() == (1,)


def spoil_bound(path, key, replacement):
    """Changes the greatest key of a page in its header, where the least follows it."""
    stored = path.read_bytes()
    bound = key.encode() + b"\x18"
    assert bound in stored
    path.write_bytes(stored.replace(bound, replacement.encode() + b"\x18"))


@pytest.mark.parametrize("damage", ["checksummed", "contradictory", "plausible"])
def test_damaged_page_bounds_are_ignored_or_reported(parka, damage):
    keys = [f"k{number:059}" for number in range(40_000)]
    load(parka, "BLOOM", keys, "--type=mor")
    (path,) = data_files(parka.folder / "t", "*.parquet")
    stored = path.read_bytes()
    last = next(i for i in range(1023, len(keys), 1024) if keys[i].encode() + b"\x18" in stored)
    if damage == "checksummed":
        spoil_bound(path, keys[last], keys[last - 1])
        assert "CRC" in parka.fails("write", "t", parka.parquet([{"id": keys[last], "ts": 6}]))
        return
    disown_files(parka)
    if damage == "contradictory":
        spoil_bound(path, keys[last], "j" + keys[last][1:])
        assert parka.write("t", [{"id": keys[last], "ts": 6}]).counts == {"updated": 1}
    else:
        spoil_bound(path, keys[last], keys[last - 1])
        assert "leave out a value" in parka.run("check", "t", status=1).stdout


@pytest.mark.parametrize(("count", "width"), [(150_000, 100), (600, 200_000)])
def test_copies_of_a_key_keep_their_order_when_the_sort_spills(parka, count, width):
    rows = pa.table(
        {
            "id": [str(number % 30) for number in range(count)],
            "n": range(count),
            "text": pa.repeat("x" * width, count),
        }
    )
    parka.write("t", rows, "--key=id", "--op=insert")
    (loaded,) = data_files(parka.folder / "t", "*.parquet")
    parka.run("cluster", "t", "--sort-by=id", "--memory-limit=64MB")
    (path,) = set(data_files(parka.folder / "t", "*.parquet")) - {loaded}
    expected = rows.select(["id", "n"]).sort_by([("id", "ascending"), ("n", "ascending")])
    assert pq.read_table(path, columns=["id", "n"]).to_pydict() == expected.to_pydict()


@pytest.mark.parametrize("spell", [int, "a:{},b".format], ids=["number", "text"])
def test_a_read_opens_only_the_buckets_of_its_keys(parka, table_type, spell):
    rows = [{"id": spell(n), "p": f"p{n % 2}", "ts": 1} for n in range(4000)]
    buckets = ["-ohoodie.index.type=BUCKET", "-ohoodie.bucket.index.num.buckets=47"]
    parka.write("t", rows, "--key=id", "--partition-by=p", f"--type={table_type}", *buckets)
    parka.write("t", [{"id": spell(n), "p": "p1", "ts": 2} for n in (7, 5001)])
    wanted = ", ".join(repr(spell(n)) for n in (7, 10, 5001, 9999))
    query = ["read", "t", f"--where=id IN ({wanted})", "--columns=ts", "--format=csv", "--stats"]
    skipping, whole = parka.run(*query), parka.run(*query, "-ohoodie.enable.data.skipping=false")
    assert sorted(skipping.stdout.split()) == sorted(whole.stdout.split()) == ["1", "2", "2", "ts"]
    fewer, most = (int(re.search(r"(\d+) reads", one.stderr)[1]) for one in (skipping, whole))
    assert fewer < most / 2


@pytest.mark.long
def test_a_read_finds_keys_that_java_hashed_to_another_number_of_buckets(parka, java):
    options = definition("mor", partition="p") | {"hoodie.index.type": "BUCKET"}
    for partition, count in (("b", 4), ("c", 11), ("a", 8)):
        rows = [{"id": key, "ts": 1, "p": partition} for key in range(400)]
        java.write(parka.folder / "t", rows, options | {"hoodie.bucket.index.num.buckets": count})
    for key in range(16):
        assert sorted(row["p"] for row in parka.rows("t", f"--where=id = {key}")) == ["a", "b", "c"]
