"""Several threads read one large file slice, and give each row once."""

import random

import pyarrow as pa
import pytest
from harness import data_files


@pytest.mark.parametrize("by_position", ["true", "false"])
def test_threads_share_a_large_slice_with_logs(parka, by_position):
    draw = random.Random(0)
    keys = [f"{draw.getrandbits(128):032x}" for _ in range(600_000)]
    flags = "--key=id", "--ordering=ts", "--type=mor", "-ohoodie.parquet.block.size=16MB"
    parka.write("t", pa.table({"id": keys, "ts": [5] * len(keys)}), *flags)
    (path,) = data_files(parka.folder / "t", "*.parquet")
    assert path.stat().st_size > 32 << 20
    positions = f"-ohoodie.write.record.positions={by_position}"
    parka.write("t", [{"id": key, "ts": 6} for key in keys[::1000]], positions)
    parka.write("t", [{"id": key} for key in keys[1::1000]], "--op=delete", positions)
    rows = parka.arrow("t", "--threads=2").to_pydict()
    expected = [(key, 5 if n % 1000 else 6) for n, key in enumerate(keys) if n % 1000 != 1]
    assert list(zip(rows["id"], rows["ts"], strict=True)) == expected
