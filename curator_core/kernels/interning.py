"""Numbering the distinct pieces (words, lines) of a column, so that work on a piece is done once.

Splitters give pieces as `(offsets, bounds)`: document `row` has the pieces from `offsets[row]` to `offsets[row + 1]`,
and piece `i` runs from `bounds[2 * i]` to `bounds[2 * i + 1]`, counted from the start of its document.
"""

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.blocks import ONE, load8_padded, lowest
from curator_core.kernels.jit import Bytes, Ints, inline, kernel, load8
from curator_core.kernels.spans import same_bytes

Bounds = NDArray[np.uint32]
Ids = NDArray[np.uint32]

_ODD, _OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
_SHORT = 11
"""A piece of up to this many bytes is held in the table itself, and so needs no look at the text."""


@inline
def mix(state: np.uint64, word: np.uint64) -> np.uint64:
    """One round of a hash whose high bits are the best."""
    state = (state ^ word) * _ODD
    return (state ^ (state >> _HALF)) * _OTHER_ODD


@inline
def _slot(head: np.uint64, tail: np.uint64, shift: np.uint64) -> np.uint64:
    return mix(head, tail * _OTHER_ODD) >> shift << ONE


@kernel
def _fill(
    data: Bytes, starts: Ints, offsets: Ints, bounds: Bounds, ids: Ids, spans: Ints, bits: int, done: int, count: int
) -> tuple[int, int]:
    """Number the pieces from `done` on, until a table of 2**bits slots is half full. It gives how far it got."""
    table = np.zeros(2 << bits, np.uint64)
    shift, wrap = np.uint64(64 - bits), np.uint64(len(table) - 1)
    # The `count` pieces that a smaller table held come first.
    known, row = 0, 0
    while done < len(ids) and 2 * count < 1 << bits:
        if known < count:
            start, size = spans[2 * known], spans[2 * known + 1] - spans[2 * known]
        else:
            while done >= offsets[np.uint64(row + 1)]:
                row += 1
            first = np.int64(bounds[np.uint64(2 * done)])
            start, size = starts[np.uint64(row)] + first, np.int64(bounds[np.uint64(2 * done + 1)]) - first
        head = load8_padded(data, start) & lowest(8 * size)
        tail = (load8_padded(data, start + 8) & lowest(8 * size - 64)) | np.uint64((size + 1) << 24)
        if size > _SHORT:
            for position in range(start + 8, start + size - 8, 8):
                head = (head ^ (head >> _HALF)) * _ODD + load8(data, position)
            head = mix(mix(head, np.uint64(size)), load8(data, start + size - 8))
            tail = _LOW_HALF
        slot, number = _slot(head, tail, shift), known
        while table[slot + ONE]:
            if table[slot] == head and table[slot + ONE] & _LOW_HALF == tail:
                held = np.int64(table[slot + ONE] >> _HALF)
                if size <= _SHORT or (
                    spans[2 * held + 1] - spans[2 * held] == size
                    and same_bytes(data, start, data, spans[2 * held], size)
                ):
                    number = held
                    break
            slot = (slot + ONE + ONE) & wrap
        if number == known:
            table[slot], table[slot + ONE] = head, tail | (np.uint64(known) << _HALF)
            known += 1
            if known <= count:
                continue
            spans[2 * count], spans[2 * count + 1] = start, start + size
            count += 1
        ids[np.uint64(done)] = number
        done += 1
    return done, count


def intern(data: Bytes, starts: Ints, offsets: Ints, bounds: Bounds) -> tuple[Ids, Ints, Ints]:
    """Each piece's number, in order of first appearance, and where in `data` each distinct piece starts and ends."""
    ids = np.empty(offsets[-1], np.uint32)
    spans = np.empty(0, np.int64)
    done, count = 0, 0
    # Most of a few pieces are distinct, and about one in seven of a million words.
    bits = int(min(2 * len(ids), 100_000 + len(ids) // 4, 1 << 19)).bit_length()
    while done < len(ids):
        spans, earlier = np.empty(1 << bits, np.int64), spans
        spans[: len(earlier)] = earlier
        done, count = _fill(data, starts, offsets, bounds, ids, spans, bits, done, count)
        bits += 1
    return ids, spans[0 : 2 * count : 2].copy(), spans[1 : 2 * count : 2].copy()
