"""Unreadable records, written as they were."""

import json
from collections.abc import Iterator
from typing import IO

from curator_core.data.trail import Unreadable
from curator_core.io.compression import open_decompressed
from curator_core.io.storage import Location
from curator_core.run.state import Shard


def write_record(file: IO[bytes], shard: Shard, record: Unreadable) -> None:
    """One line of JSON. In `raw`, a byte that is not UTF-8 is spelled as Python's "surrogateescape" spells it."""
    head = json.dumps({"file": shard.file, "line": record.number, "cause": record.cause, "raw": ""})
    file.write(head.removesuffix('"}').encode())
    for chunk in _from_input(shard, record) if record.length else [record.raw]:
        file.write(json.dumps(chunk.decode("utf-8", "surrogateescape"))[1:-1].encode())
    file.write(b'"}\n')


def _from_input(shard: Shard, record: Unreadable) -> Iterator[bytes]:
    with open_decompressed(Location(shard.url), shard.file) as stream:
        stream.seek(record.offset)
        remaining = record.length
        while remaining and (chunk := stream.read(min(remaining, 1 << 20))):
            remaining -= len(chunk)
            yield chunk
