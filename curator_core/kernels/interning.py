"""Numbering the distinct pieces (words, lines) of a column, so that work on a piece is done once.

Splitters give pieces as `(offsets, bounds)`: document `row` has the pieces from `offsets[row]` to `offsets[row + 1]`,
and piece `i` runs from `bounds[2 * i]` to `bounds[2 * i + 1]`, counted from the start of its document.
"""

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.blocks import ONE, load8_padded, lowest, prefetch, signed
from curator_core.kernels.hints import borrowed
from curator_core.kernels.jit import Bytes, Ints, inline, kernel, load8
from curator_core.kernels.spans import same_bytes

Bounds = NDArray[np.uint32]
Ids = NDArray[np.uint32]

_ODD, _OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
_SHORT = 11
"""A piece of up to this many bytes is held in the table itself, and so needs no look at the text."""
_RUN = 128
"""Pieces are hashed this many at a time before any is looked up, so that their slots have reached the cache."""
_Table = NDArray[np.uint64]
"""Two entries for each slot: a piece's head; and its number in the high half, with its tail in the low one."""


@inline
def mix(state: np.uint64, word: np.uint64) -> np.uint64:
    """One round of a hash whose high bits are the best."""
    state = (state ^ word) * _ODD
    return (state ^ (state >> _HALF)) * _OTHER_ODD


@inline
def _slot(head: np.uint64, tail: np.uint64, shift: np.uint64) -> np.uint64:
    return mix(head, tail * _OTHER_ODD) >> shift << ONE


@kernel
def _move(old: _Table, table: _Table, bits: int) -> None:
    for held in range(0, len(old), 2):
        if old[held + 1]:
            slot = _slot(old[held], old[held + 1] & _LOW_HALF, np.uint64(64 - bits))
            while table[slot + ONE]:
                slot = (slot + ONE + ONE) & np.uint64(len(table) - 1)
            table[slot], table[slot + ONE] = old[held], old[held + 1]


@kernel
def _fill(
    data: Bytes,
    starts: Ints,
    offsets: Ints,
    bounds: Bounds,
    ids: Ids,
    spans: Ints,
    table: _Table,
    bits: int,
    done: int,
    count: int,
) -> tuple[int, int]:
    """Number the pieces from `done` on, until the table's 2**bits slots are half full. It gives how far it got."""
    data = borrowed(data)
    shift, wrap = np.uint64(64 - bits), np.uint64(len(table) - 1)
    heads, tails, slots = np.empty(_RUN, np.uint64), np.empty(_RUN, np.uint64), np.empty(_RUN, np.uint64)
    row = 0
    while done < len(ids) and 2 * (count + _RUN) <= 1 << bits:
        while done >= offsets[row + 1]:
            row += 1
        origin, run = starts[row], min(_RUN, offsets[row + 1] - done)
        for index in range(run):
            first = signed(bounds[np.uint64(2 * (done + index))])
            start, size = origin + first, signed(bounds[np.uint64(2 * (done + index) + 1)]) - first
            head = load8_padded(data, start) & lowest(8 * size)
            tail = (load8_padded(data, start + 8) & lowest(8 * size - 64)) | np.uint64((size + 1) << 24)
            if size > _SHORT:
                for position in range(start + 8, start + size - 8, 8):
                    head = (head ^ (head >> _HALF)) * _ODD + load8(data, position)
                head, tail = mix(mix(head, np.uint64(size)), load8(data, start + size - 8)), _LOW_HALF
            heads[index], tails[index], slots[index] = head, tail, _slot(head, tail, shift)
            prefetch(table, slots[index])
        for index in range(run):
            head, tail, slot = heads[index], tails[index], slots[index]
            while True:
                entry = table[slot + ONE]
                number = signed(entry >> _HALF)
                is_alike = (table[slot] == head) & (entry & _LOW_HALF == tail)
                if is_alike & (tail != _LOW_HALF):
                    break
                start, end = origin + bounds[np.uint64(2 * done)], origin + bounds[np.uint64(2 * done + 1)]
                if not entry:
                    table[slot], table[slot + ONE] = head, tail | (np.uint64(count) << _HALF)
                    spans[2 * count], spans[2 * count + 1] = start, end
                    number, count = count, count + 1
                    break
                is_alike = is_alike and spans[2 * number + 1] - spans[2 * number] == end - start
                if is_alike and same_bytes(data, start, data, spans[2 * number], end - start):
                    break
                slot = (slot + ONE + ONE) & wrap
            ids[np.uint64(done)] = number
            done += 1
    return done, count


def intern(data: Bytes, starts: Ints, offsets: Ints, bounds: Bounds) -> tuple[Ids, Ints, Ints]:
    """Each piece's number, in order of first appearance, and where in `data` each distinct piece starts and ends."""
    ids = np.empty(offsets[-1], np.uint32)
    spans, table = np.empty(0, np.int64), np.empty(0, np.uint64)
    done, count = 0, 0
    # Most of a few pieces are distinct, and about one in seven of a million words.
    bits = int(min(2 * (len(ids) + _RUN), 100_000 + len(ids) // 4, 1 << 19)).bit_length()
    while done < len(ids):
        table, old = np.zeros(2 << bits, np.uint64), table
        _move(old, table, bits)
        spans, known = np.empty(1 << bits, np.int64), spans
        spans[: len(known)] = known
        done, count = _fill(data, starts, offsets, bounds, ids, spans, table, bits, done, count)
        bits += 1
    return ids, spans[0 : 2 * count : 2].copy(), spans[1 : 2 * count : 2].copy()
