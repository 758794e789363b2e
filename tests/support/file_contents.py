"""Everything that a table's files hold, decompressed, for a search of their bytes."""

import contextlib
import zlib

import pyarrow as pa
import pyarrow.parquet as pq


def parquet_contents(content):
    file = pq.ParquetFile(pa.BufferReader(content))
    yield repr(file.read().to_pylist()).encode()
    yield repr(file.metadata.to_dict()).encode()


def contents_of(path):
    """The bytes as they are, each gzip stream in them, and each Parquet file's values."""
    content = path.read_bytes()
    yield content
    at = -1
    while (at := content.find(b"\x1f\x8b\x08", at + 1)) >= 0:
        with contextlib.suppress(zlib.error):
            yield zlib.decompressobj(31).decompress(content[at:])
    marks = [i for i in range(len(content)) if content.startswith(b"PAR1", i)]
    for start, end in zip(marks[::2], marks[1::2], strict=True):
        yield from parquet_contents(content[start : end + 4])


def files_with(table, *texts):
    return sorted(
        str(path.relative_to(table))
        for path in table.rglob("*")
        if path.is_file()
        and any(text.encode() in content for content in contents_of(path) for text in texts)
    )
