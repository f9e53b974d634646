"""A set of byte strings, each with a value, for finding all that start at a position: a double-array trie."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.jit import Bytes, Ints, kernel

NODE = np.dtype([("link", np.uint32), ("value", np.float32)])
"""A node's child for `byte` is at `(link >> 8) + byte`, if the low byte of the link there is `byte`. Node 0 is the
root. A node at which no key ends has the value minus infinity."""
Trie = NDArray[np.void]

_NO_LABEL = 0xFF  # It never occurs in UTF-8.
_SEARCHED = 512
"""Gaps further than this from the array's end are given up, which keeps building linear."""


def build_trie(values: Mapping[bytes, float]) -> Trie:
    keys = sorted(values)
    offsets = np.cumsum([0, *map(len, keys)])
    data, scores = np.frombuffer(b"".join(keys), np.uint8), np.array([values[key] for key in keys], np.float32)
    size = len(data) + 1024
    while not len(trie := _build(data, offsets, scores, np.empty(size, NODE))):
        size *= 2
    if len(trie) >= 1 << 24:
        raise ValueError(f"{len(keys)} keys are too many for a trie.")
    return trie.copy()


@kernel
def _build(data: Bytes, offsets: Ints, values: NDArray[np.float32], trie: Trie) -> Trie:
    """The part of `trie` that the sorted keys fill, or nothing if it is too small."""
    for slot in range(len(trie)):
        trie[slot]["link"], trie[slot]["value"] = _NO_LABEL, -np.inf
    is_taken, is_base = np.zeros(len(trie), np.bool_), np.zeros(len(trie), np.bool_)
    labels, firsts = np.empty(256, np.int64), np.empty(257, np.int64)
    free = top = 256
    pending = [(0, 0, len(values), 0)]
    while pending:
        node, key, stop, depth = pending.pop()
        if key < stop and offsets[key + 1] - offsets[key] == depth:
            trie[node]["value"] = values[key]
            key += 1
        count = 0
        for index in range(key, stop):
            if count == 0 or data[offsets[index] + depth] != labels[count - 1]:
                labels[count], firsts[count] = data[offsets[index] + depth], index
                count += 1
        if count == 0:
            continue  # Its base stays 0, which no parent has.
        if top + 1024 > len(trie):
            return trie[:0]
        firsts[count] = stop
        while is_taken[free] or free < top - _SEARCHED:
            free += 1
        base, fitting = free - labels[0], 0
        while fitting < count:
            if is_base[base] or is_taken[base + labels[fitting]]:
                base, fitting = base + 1, 0
            else:
                fitting += 1
        is_base[base] = True
        trie[node]["link"] |= base << 8
        for child in range(count):
            slot = base + labels[child]
            is_taken[slot], trie[slot]["link"] = True, labels[child]
            pending.append((slot, firsts[child], firsts[child + 1], depth + 1))
        top = max(top, base + labels[count - 1])
    return trie[: top + 256]
