"""fastText's classifier without word n-grams, where a text's vector is a sum over its words.

A word's part is the sum of the rows of the word itself and of its character n-grams. It is worked out once for each
distinct word, where the library does so at every occurrence.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.interning import Ids
from curator_core.kernels.jit import Bytes, Ints, inline, kernel
from curator_core.kernels.spans import same_bytes

Matrix = NDArray[np.float32]
Numbers = NDArray[np.int32]
ENTRY_TAIL = 10
"""The bytes after each word in a model's dictionary: a NUL, its count and its type."""
_END, _LABEL = np.frombuffer(b"</s>", np.uint8), np.frombuffer(b"__label__", np.uint8)
_SEED, _PRIME = np.uint32(2166136261), np.uint32(16777619)
_CACHE_FLOATS = 1 << 24


class Embedding(NamedTuple):
    file: Bytes
    offsets: Ints
    """Where in the file each word's entry begins, and where the last one ends."""
    slots: Numbers
    bucket_rows: Numbers
    """The row for each hash of an n-gram, or -1 where the model was pruned."""
    rows: Matrix
    shortest: int
    longest: int


@inline
def _hashed(state: np.uint32, byte: int) -> np.uint32:
    """FNV-1a, but with the byte's sign extended, as in every released model."""
    return np.uint32((state ^ np.uint32(np.int8(byte))) * _PRIME)


@inline
def _first_slot(data: Bytes, start: int, end: int, slots: Numbers) -> int:
    state = _SEED
    for position in range(start, end):
        state = _hashed(state, data[position])
    return int(state) & (len(slots) - 1)


@kernel
def entry_offsets(file: Bytes, position: int, count: int) -> Ints:
    """Where the dictionary's entries begin. The last offset is past the file's end if the file is cut short."""
    offsets = np.full(count + 1, position, np.int64)
    for entry in range(count):
        while position < len(file) and file[position] != 0:
            position += 1
        position += ENTRY_TAIL
        offsets[entry + 1] = position
    return offsets


@kernel
def index_words(file: Bytes, offsets: Ints, size: int) -> Numbers:
    """A hash table of the words' numbers. Its size is a power of two."""
    slots = np.full(size, -1, np.int32)
    for word in range(len(offsets) - 1):
        slot = _first_slot(file, offsets[word], offsets[word + 1] - ENTRY_TAIL, slots)
        while slots[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        slots[slot] = word
    return slots


@inline
def _word_row(data: Bytes, start: int, end: int, file: Bytes, offsets: Ints, slots: Numbers) -> int:
    slot = _first_slot(data, start, end, slots)
    while slots[slot] >= 0:
        word = int(slots[slot])
        size = offsets[word + 1] - offsets[word] - ENTRY_TAIL
        if size == end - start and same_bytes(data, start, file, offsets[word], size):
            return word
        slot = (slot + 1) & (len(slots) - 1)
    return -1


@inline
def _add_row(sums: NDArray[np.floating], target: int, rows: Matrix, row: int) -> None:
    for index in range(np.uint64(rows.shape[1])):
        sums[np.uint64(target), index] += rows[np.uint64(row), index]


@inline
def _begins_with(data: Bytes, start: int, end: int, prefix: Bytes) -> bool:
    return end - start >= len(prefix) and same_bytes(data, start, prefix, 0, len(prefix))


@inline
def _word_end(data: Bytes, position: int, end: int) -> int:
    """NUL, VT and FF part words too."""
    while position < end and data[position] != 0 and data[position] != 11 and data[position] != 12:
        position += 1
    return position


@kernel
def _add_grams(
    sums: Matrix, target: int, data: Bytes, start: int, end: int, buckets: Numbers, rows: Matrix, least: int, most: int
) -> int:
    """Add the rows of the n-grams of `<word>`, whose brackets stand at `start - 1` and `end`, and count them."""
    count = 0
    for first in range(start - 1, end if len(buckets) else start - 1):
        if first >= start and data[np.uint64(first)] & 0xC0 == 0x80:
            continue
        state, position, length = _SEED, first, 0
        while position <= end and length < most:
            byte = 60 if position < start else 62 if position == end else data[np.uint64(position)]
            state, position = _hashed(state, byte), position + 1
            if position < end and data[np.uint64(position)] & 0xC0 == 0x80:
                continue
            length += 1
            if length >= least and (length > 1 or first >= start):
                row = int(buckets[np.uint32(state % np.uint32(len(buckets)))])
                if row >= 0:
                    _add_row(sums, target, rows, row)
                    count += 1
    return count


@kernel
def mean_vectors(
    ids: Ids, starts: Ints, ends: Ints, data: Bytes, word_starts: Ints, word_ends: Ints, model: Embedding
) -> Matrix:
    """Each document's vector, from its pieces between spaces, tabs and line ends."""
    file, offsets, slots, bucket_rows, rows, shortest, longest = model
    width, room = rows.shape[1], 1
    while room < len(word_starts) and 2 * room * width <= _CACHE_FLOATS:
        room *= 2
    parts = np.empty((room, width), np.float32)
    owners, counts, stops = np.full(room, -1, np.int64), np.zeros(room, np.int64), np.zeros(room, np.bool_)
    means, end_row = np.zeros((len(starts), width), np.float32), _word_row(_END, 0, len(_END), file, offsets, slots)
    total = np.zeros((1, width), np.float64)
    for row in range(len(starts)):
        total[:] = 0
        count = 0
        for piece in ids[starts[row] : ends[row]]:
            slot = int(piece) & (room - 1)
            if owners[slot] != piece:
                owners[slot], counts[slot], stops[slot] = piece, 0, False
                parts[slot] = 0
                start = word_starts[piece]
                while start < word_ends[piece] and not stops[slot]:
                    end = _word_end(data, start, word_ends[piece])
                    if end - start == len(_END) and _begins_with(data, start, end, _END):
                        stops[slot] = True
                    elif end > start and not _begins_with(data, start, end, _LABEL):
                        known = _word_row(data, start, end, file, offsets, slots)
                        if known >= 0:
                            _add_row(parts, slot, rows, known)
                        counts[slot] += known >= 0
                        counts[slot] += _add_grams(parts, slot, data, start, end, bucket_rows, rows, shortest, longest)
                    start = end + 1
            _add_row(total, 0, parts, slot)
            count += counts[slot]
            if stops[slot]:
                break
        if end_row >= 0:
            _add_row(total, 0, rows, end_row)
            count += 1
        for index in range(width):
            means[row, index] = total[0, index] / max(count, 1)
    return means


@kernel
def multiply(vectors: Matrix, weights: Matrix) -> Matrix:
    """`vectors @ weights`. BLAS would round by the batch's shape and the processor, and start threads."""
    products = np.zeros((len(vectors), weights.shape[1]), np.float32)
    for row in range(len(vectors)):
        target = products[row]
        for index in range(len(weights)):
            factor, source = vectors[row, index], weights[index]
            for column in range(len(target)):
                target[column] += factor * source[column]
    return products
