"""64-bit hashes: making them, and finding equal ones. Output folders store them, so their values must never change."""

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.blocks import ONE, load8_padded, lowest
from curator_core.kernels.jit import Bytes, Ints, inline, kernel, load8

Hashes = NDArray[np.uint64]


@inline
def scramble(value: np.uint64) -> np.uint64:
    """A one-to-one mapping in which every bit depends on every other (the finalizer of SplitMix64)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inline
def hash_span(data: Bytes, start: int, end: int, seed: int) -> np.uint64:
    state = scramble(np.uint64((seed << 40) + end - start + 1))
    while start + 8 < end:
        state = scramble(state ^ load8(data, start))
        start += 8
    return scramble(state ^ (load8_padded(data, start) & lowest(8 * (end - start))))


@kernel
def hash_spans(data: Bytes, starts: Ints, ends: Ints) -> Hashes:
    hashes = np.empty(len(starts), np.uint64)
    for row in range(len(starts)):
        hashes[row] = hash_span(data, starts[row], ends[row], 0)
    return hashes


@kernel
def first_equal(hashes: Hashes) -> NDArray[np.int32]:
    """For each hash, the index of the first one equal to it."""
    bits = 1
    while 1 << bits < 2 * len(hashes):
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    firsts = np.empty(len(hashes), np.int32)
    for index in range(len(hashes)):
        slot = hashes[index] >> np.uint64(64 - bits)
        while table[slot] >= 0 and hashes[np.uint64(table[slot])] != hashes[index]:
            slot = (slot + ONE) & np.uint64(len(table) - 1)
        if table[slot] < 0:
            table[slot] = index
        firsts[index] = table[slot]
    return firsts


class HashIndex:
    """A set of hashes, for look-ups that nearly all miss. A Bloom filter answers those without leaving the cache."""

    def __init__(self, hashes: Hashes) -> None:
        self.sorted = np.sort(hashes)
        self._filter = np.zeros(1 << (len(hashes) // 4).bit_length(), np.uint64)
        _fill_filter(self._filter, hashes)

    def find(self, hashes: Hashes) -> tuple[Ints, Ints]:
        """The indices of the hashes that the set holds, and the first place of each in `sorted`."""
        suspects = _pass_filter(self._filter, hashes)
        places = np.minimum(np.searchsorted(self.sorted, hashes[suspects]), len(self.sorted) - 1)
        held = self.sorted[places] == hashes[suspects]
        return suspects[held], places[held]


@inline
def _filter_bits(value: np.uint64) -> np.uint64:
    low = np.uint64(63)
    return (
        ONE << (value >> np.uint64(58)) | ONE << (value >> np.uint64(52) & low) | ONE << (value >> np.uint64(46) & low)
    )


@kernel
def _fill_filter(words: Hashes, hashes: Hashes) -> None:
    for index in range(len(hashes)):
        words[hashes[index] & np.uint64(len(words) - 1)] |= _filter_bits(hashes[index])


@kernel
def _pass_filter(words: Hashes, hashes: Hashes) -> Ints:
    passed, count = np.empty(len(hashes), np.int64), 0
    for index in range(len(hashes)):
        bits = _filter_bits(hashes[index])
        passed[np.uint64(count)] = index
        count += words[hashes[index] & np.uint64(len(words) - 1)] & bits == bits
    return passed[:count]
