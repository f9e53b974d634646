"""Finding any of millions of phrases in one pass: Aho and Corasick's automaton, over tokens rather than bytes.

`table[code point]` says what a character counts as, shifted left by two, and its role. The automaton's states are the
slots of a hash table, whose keys stand for a state and the token that follows it.
"""

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.findings import add_finding, as_table, no_findings
from curator_core.kernels.interning import mix
from curator_core.kernels.jit import Bytes, Ints, inline, kernel

Table = NDArray[np.int32]
Keys = NDArray[np.uint64]
SPACE, LETTER, ALONE, IGNORED = range(4)
"""A token is a run of letters, or one character that stands alone."""
_NONE = -1


@inline
def _next_token(data: Bytes, position: int, end: int, table: Table) -> tuple[np.uint64, int, int]:
    """A token's hash, start and end. The start is -1 if there is no more."""
    token, start = np.uint64(0), _NONE
    while position < end:
        point, width = np.int64(data[np.uint64(position)]), 1
        if point >= 0x80:
            width = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
            point &= 0xFF >> (width + 1)
            for index in range(1, width):
                point = (point << 6) | (data[position + index] & 0x3F)
        entry = np.int64(table[np.uint64(point)]) if point < len(table) else (point << 2) | ALONE
        role = entry & 3
        if role == LETTER:
            start = position if start == _NONE else start
            token = mix(token, np.uint64(entry))
        elif role != IGNORED and start != _NONE:
            break
        elif role == ALONE:
            return mix(token, np.uint64(entry)), position, position + width
        position += width
    return token, start, position


@inline
def _key(state: int, token: np.uint64, group: int) -> np.uint64:
    return mix(token, np.uint64((group << 32) + state + 1)) | np.uint64(1)


@inline
def _slot(keys: Keys, key: np.uint64) -> int:
    """Where the key is, or else where it would go."""
    slot = (int(np.int64(key >> np.uint64(33))) * len(keys)) >> 31
    while keys[slot] != key and keys[slot] != 0:
        slot = slot + 1 if slot + 1 < len(keys) else 0
    return slot


@inline
def _advance(keys: Keys, fallbacks: Table, state: int, token: np.uint64, group: int) -> int:
    while True:
        slot = _slot(keys, _key(state, token, group))
        if keys[slot] != 0:
            return slot
        if state == _NONE:
            return _NONE
        state = int(fallbacks[state])


@kernel
def count_tokens(data: Bytes, starts: Ints, ends: Ints, table: Table) -> Ints:
    counts = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        position = starts[row]
        while position < ends[row]:
            _, start, position = _next_token(data, position, ends[row], table)
            counts[row] += start != _NONE
    return counts


@kernel
def build(
    data: Bytes, starts: Ints, ends: Ints, groups: Ints, table: Table, lengths: Ints
) -> tuple[Keys, Table, Table]:
    """The keys, each state's fallback, and the longest phrase that ends in each state."""
    keys = np.zeros(2 * lengths.sum() + 4096, np.uint64)
    fallbacks, endings = np.full(len(keys), _NONE, np.int32), np.full(len(keys), _NONE, np.int32)
    positions, states = starts.copy(), np.full(len(starts), _NONE, np.int64)
    # All phrases grow by a token at a time, since a state's fallback is made from shallower states.
    growing, depth = np.flatnonzero(lengths), 0
    while len(growing):
        depth += 1
        for phrase in growing:
            token, _, positions[phrase] = _next_token(data, positions[phrase], ends[phrase], table)
            parent = states[phrase]
            key = _key(parent, token, groups[phrase])
            slot = _slot(keys, key)
            if keys[slot] == 0 and parent != _NONE:
                fallback = _advance(keys, fallbacks, int(fallbacks[parent]), token, groups[phrase])
                fallbacks[slot], endings[slot] = fallback, _NONE if fallback == _NONE else endings[fallback]
            keys[slot], states[phrase] = key, slot
            if lengths[phrase] == depth:
                endings[slot] = phrase
        growing = growing[lengths[growing] > depth]
    return keys, fallbacks, endings


@kernel
def find(
    data: Bytes,
    starts: Ints,
    ends: Ints,
    groups: Ints,
    table: Table,
    lengths: Ints,
    longest: int,
    keys: Keys,
    fallbacks: Table,
    endings: Table,
) -> Ints:
    """Row, start, end and phrase, for each token that ends a phrase of its document's group."""
    found = no_findings()
    wrap = 1
    while wrap < longest:
        wrap = 2 * wrap + 1
    recent_starts = np.zeros(wrap + 1, np.int64)
    for row in range(len(starts)):
        position, state, count = starts[row], _NONE, 0
        while True:
            token, start, position = _next_token(data, position, ends[row], table)
            if start == _NONE:
                break
            recent_starts[count & wrap] = start
            count += 1
            state = _advance(keys, fallbacks, state, token, groups[row])
            if state != _NONE and endings[state] != _NONE:
                phrase = int(endings[state])
                first = recent_starts[(count - lengths[phrase]) & wrap]
                add_finding(found, row, first - starts[row], position - starts[row], phrase)
    return as_table(found)
