"""Cutting a stream into whole lines, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from curator_core.data.characters import count_bytes
from curator_core.data.texts import Texts
from curator_core.data.trail import Unreadable
from curator_core.io.reading import MAX_BATCH_RECORDS, MAX_RECORD_BYTES, TOO_LARGE, Span
from curator_core.io.storage import Location
from curator_core.kernels.jit import Bytes
from curator_core.kernels.line_bounds import line_feeds

_CHUNK_BYTES = 1 << 20
_SPARE_SHARE = 32
"""A batch's buffer has room for the rest of most last lines."""


@dataclass
class Lines:
    texts: Texts
    """The lines without their line feeds. They may not be valid UTF-8."""
    first_number: int
    origin: int | None = None
    """Where `texts.data` starts in the file, unless that is compressed."""


def split_at_lines(location: Location, size: int, shard_bytes: int) -> list[Span]:
    """Spans of about equal size that end at line ends. Counting the lines gives every record its true number."""
    span_bytes = size // -(-size // shard_bytes)
    spans, start, first_number, position, lines = [], 0, 1, 0, 0
    with location.open() as file:
        while chunk := file.read(min(_CHUNK_BYTES, span_bytes, size - position)):
            lines += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == 10))
            stop = position + chunk.rfind(b"\n") + 1
            if stop > position and stop - start >= span_bytes and stop < size:
                spans.append(Span(start, stop, first_number))
                start, first_number = stop, lines + 1
            position += len(chunk)
    return [*spans, Span(start, size, first_number)]


def read_lines(stream: IO[bytes], span: Span, bounded: bool, batch_bytes: int) -> Iterator[Lines | Unreadable]:
    """A span's lines. If not `bounded`, the stream is read to its end, as a decompressed one must be."""
    position, number = span.start, span.first_number

    def allowance(wanted: int, done: int = 0) -> int:
        return min(wanted, span.stop - position - done) if bounded else wanted

    while wanted := allowance(batch_bytes):
        buffer = np.empty(wanted + wanted // _SPARE_SHARE, np.uint8)
        block = buffer[: stream.readinto(buffer[:wanted])]  # type: ignore[attr-defined]
        if not len(block):
            return
        whole = Texts.packed(block, np.array([0, len(block)]))
        ends = line_feeds(whole.data, int(count_bytes(whole, b"\n")[0]))
        last_line, oversized = int(ends[-1]) + 1 if len(ends) else 0, 0
        if last_line < len(block):
            rest = stream.readline(allowance(MAX_RECORD_BYTES + 1 - (len(block) - last_line), len(block)))
            if len(block) - last_line + len(rest) <= MAX_RECORD_BYTES or rest.endswith(b"\n"):
                block = _extended(buffer, len(block), rest)
                ends = np.append(ends, len(block) - rest.endswith(b"\n"))
            else:
                block, oversized = block[:last_line], len(block) - last_line + len(rest)
        starts = np.append(0, ends[:-1] + 1)
        for first in range(0, len(ends), MAX_BATCH_RECORDS):
            part = slice(first, first + MAX_BATCH_RECORDS)
            yield Lines(Texts(block, starts[part], ends[part]), number + first, position if bounded else None)
        position, number = position + len(block), number + len(ends)
        if oversized:
            rest = b""
            while not rest.endswith(b"\n") and (rest := stream.readline(allowance(_CHUNK_BYTES, oversized))):
                oversized += len(rest)
            yield Unreadable(number, TOO_LARGE, offset=position, length=oversized - rest.endswith(b"\n"))
            position, number = position + oversized, number + 1


def _extended(buffer: Bytes, size: int, rest: bytes) -> Bytes:
    room = buffer[: size + len(rest)] if size + len(rest) <= len(buffer) else None
    return np.concatenate([buffer[:size], np.frombuffer(rest, np.uint8)], out=room)
