"""Finding and replacing the members of JSON objects that a parser has found valid."""

import numpy as np

from curator_core.kernels.blocks import (
    ALL,
    BLOCK,
    NONE,
    ONE,
    equal,
    load_block,
    lowest,
    signed,
    with_bits,
    without_first,
)
from curator_core.kernels.hints import borrowed
from curator_core.kernels.jit import Bytes, Ints, Mask, copy_bytes, inline, kernel, trailing_zeros

_QUOTE, _BACKSLASH, _COLON, _COMMA, _OPEN, _CLOSE, _LINE_FEED = b'"\\:,{}\n'
_TO_BRACE = 32
"""Setting this bit turns a bracket into a brace."""


@inline
def _unescaped(data: Bytes, position: int, quotes: np.uint64) -> np.uint64:
    suspects = quotes & equal(load_block(data, position - 1), _BACKSLASH)
    while suspects:
        place, backslashes = trailing_zeros(suspects), 1
        while data[position + place - backslashes - 1] == _BACKSLASH:
            backslashes += 1
        quotes ^= np.uint64(backslashes & 1) << np.uint64(place)
        suspects = without_first(suspects)
    return quotes


@inline
def _between_pairs(quotes: np.uint64) -> np.uint64:
    for step in range(6):
        quotes ^= quotes << (ONE << np.uint64(step))
    return quotes


@kernel
def find_members(data: Bytes, starts: Ints, ends: Ints, room: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Each value's range of members, and where each member starts, has its colon and ends. Only objects have any."""
    data = borrowed(data)
    offsets = np.zeros(len(starts) + 1, np.int64)
    firsts, colons, lasts = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    count = 0
    for row in range(len(starts)):
        first, end = starts[row] + 1, ends[row]
        colon, depth, in_string = 0, 1, NONE
        for position in range(first, end if first < end and data[first - 1] == _OPEN else first, BLOCK):
            block, inside = load_block(data, position), lowest(end - position)
            quotes = equal(block, _QUOTE) & inside
            if in_string and not quotes:
                continue
            strings = _between_pairs(_unescaped(data, position, quotes)) ^ in_string
            in_string = ALL if strings >> np.uint64(BLOCK - 1) else NONE
            folded, outside = with_bits(block, _TO_BRACE), inside & ~strings
            opens, closes = equal(folded, _OPEN), equal(folded, _CLOSE)
            marks = (opens | closes | equal(block, _COLON) | equal(block, _COMMA)) & outside
            while marks:
                place = trailing_zeros(marks)
                if depth == 1 and data[position + place] == _COLON:
                    colon = position + place
                elif depth == 1 and colon and not (opens >> np.uint64(place)) & ONE:
                    firsts[count], colons[count], lasts[count] = first, colon, position + place
                    first, count = position + place + 1, count + 1
                depth += signed((opens >> np.uint64(place)) & ONE) - signed((closes >> np.uint64(place)) & ONE)
                marks = without_first(marks)
        offsets[row + 1] = count
    return offsets, firsts[:count], colons[:count], lasts[:count]


@inline
def _append(out: Bytes, size: int, data: Bytes, start: int, end: int) -> int:
    copy_bytes(out, size, data, start, end - start)
    return size + end - start


@kernel
def put_member(
    objects: tuple[Bytes, Ints, Ints],
    members: tuple[Ints, Ints, Ints, Ints],
    is_named: Mask,
    key: Bytes,
    values: tuple[Bytes, Ints, Ints],
    changed: Mask,
) -> tuple[Bytes, Ints]:
    """The objects, each followed by a line feed. In those that are `changed`, the value replaces the named members.

    `members` is each object's range of them, and where each one's name starts and its value starts and ends. `key` is a
    comma, the name and a colon. An empty value leaves the member out.
    """
    (data, starts, ends), (offsets, name_starts, value_starts, value_ends) = objects, members
    new, new_starts, new_ends = values
    out = np.empty((ends - starts + len(key) + 1).sum() + (new_ends - new_starts).sum(), np.uint8)
    bounds, size = np.zeros(len(starts) + 1, np.int64), 0
    for row in range(len(starts)):
        position, kept, is_owed = starts[row], 0, changed[row] and new_starts[row] < new_ends[row]
        for member in range(offsets[row], offsets[row + 1] if changed[row] else 0):
            if not is_named[member]:
                kept += 1
            elif is_owed:
                size = _append(out, size, data, position, value_starts[member])
                size = _append(out, size, new, new_starts[row], new_ends[row])
                position, kept, is_owed = value_ends[member], kept + 1, False
            elif kept:
                size = _append(out, size, data, position, value_ends[member - 1])
                position = value_ends[member]
            else:
                size = _append(out, size, data, position, name_starts[member])
                position = name_starts[member + 1] if member + 1 < offsets[row + 1] else value_ends[member]
        if is_owed:
            size = _append(out, size, data, position, ends[row] - 1)
            size = _append(out, size, key, 0 if kept else 1, len(key))
            size = _append(out, size, new, new_starts[row], new_ends[row])
            position = ends[row] - 1
        size = _append(out, size, data, position, ends[row])
        out[size] = _LINE_FEED
        size = bounds[row + 1] = size + 1
    return out[:size], bounds
