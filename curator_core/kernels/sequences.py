"""Documents as sequences of numbered pieces: document `row` is `ids[starts[row]:ends[row]]`."""

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.interning import Ids
from curator_core.kernels.jit import Bytes, Ints, Mask, copy_bytes, kernel

Values = NDArray[np.int32]
"""A number for each distinct piece."""


@kernel
def sum_by_document(ids: Ids, starts: Ints, ends: Ints, values: Values) -> Ints:
    sums = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        total = 0
        for index in range(starts[row], ends[row]):
            total += values[ids[np.uint64(index)]]
        sums[row] = total
    return sums


@kernel
def max_by_document(ids: Ids, starts: Ints, ends: Ints, values: Values) -> Ints:
    largest = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        most = 0
        for index in range(starts[row], ends[row]):
            most = max(most, values[ids[np.uint64(index)]])
        largest[row] = most
    return largest


@kernel
def sum_repeats(ids: Ids, starts: Ints, ends: Ints, values: Values) -> Ints:
    """The sum over the pieces that came earlier in the same document too."""
    sums = np.empty(len(starts), np.int64)
    last_seen = np.zeros(len(values), np.int64)
    for row in range(len(starts)):
        total = 0
        for index in range(starts[row], ends[row]):
            piece = ids[np.uint64(index)]
            total += values[piece] * (last_seen[piece] > row)
            last_seen[piece] = row + 1
        sums[row] = total
    return sums


@kernel
def mark(ids: Ids, starts: Ints, ends: Ints, distinct: int) -> Mask:
    marks = np.zeros(distinct, np.bool_)
    for row in range(len(starts)):
        for index in range(starts[row], ends[row]):
            marks[ids[np.uint64(index)]] = True
    return marks


@kernel
def select(ids: Ids, starts: Ints, ends: Ints, wanted: Mask, total: int) -> tuple[Ids, Ints]:
    """The documents with only the wanted pieces, of which there are at most `total`, and their offsets."""
    selected, offsets = np.empty(total + 1, np.uint32), np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        for index in range(starts[row], ends[row]):
            piece = ids[np.uint64(index)]
            selected[np.uint64(size)] = piece
            size += wanted[piece]
        offsets[row + 1] = size
    return selected[:size], offsets


@kernel
def select_runs(
    ids: Ids, starts: Ints, runs: tuple[Ids, Ints, Ints], sizes: Ints, wanted: Mask, total: int
) -> tuple[Ids, Ints]:
    """Like `select`, where a document's pieces come in numbered runs of known `sizes`, such as its words in lines."""
    run_ids, firsts, lasts = runs
    selected, offsets = np.empty(total, np.uint32), np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        position = starts[row]
        for index in range(firsts[row], lasts[row]):
            run = run_ids[index]
            for place in range(sizes[run] * wanted[run]):
                selected[np.uint64(size + place)] = ids[np.uint64(position + place)]
            position, size = position + sizes[run], size + sizes[run] * wanted[run]
        offsets[row + 1] = size
    return selected, offsets


@kernel
def expand(ids: Ids, starts: Ints, ends: Ints, parts: Ids, part_offsets: Ids, total: int) -> tuple[Ids, Ints]:
    """The documents with each piece replaced by its parts, `total` in all. `parts` ends with two spare entries."""
    expanded, offsets = np.empty(total + 2, np.uint32), np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        for index in range(starts[row], ends[row]):
            piece = np.int64(ids[np.uint64(index)])
            first = np.int64(part_offsets[piece])
            count = part_offsets[piece + 1] - first
            # Few pieces have more than two parts, so this way the loop's branch is seldom a surprise.
            expanded[np.uint64(size)], expanded[np.uint64(size + 1)] = parts[first], parts[first + 1]
            for part in range(2, count):
                expanded[np.uint64(size + part)] = parts[np.uint64(first + part)]
            size += count
        offsets[row + 1] = size
    return expanded[:size], offsets


@kernel
def join(
    ids: Ids, starts: Ints, ends: Ints, data: Bytes, firsts: Ints, lasts: Ints, separator: int, gap: int, total: int
) -> Bytes:
    """The documents' pieces end to end, `total` bytes in all. With a `gap` of 1, each is followed by `separator`."""
    joined = np.empty(total + 1, np.uint8)
    size = 0
    for row in range(len(starts)):
        for index in range(starts[row], ends[row]):
            first, count = firsts[ids[index]], lasts[ids[index]] - firsts[ids[index]]
            copy_bytes(joined, size, data, first, count)
            joined[size + count] = separator
            size += count + gap
    return joined[:size]
