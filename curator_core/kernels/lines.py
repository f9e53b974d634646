"""Splitting documents into lines and paragraphs. Results are pieces: see `interning`."""

import numpy as np

from curator_core.kernels.blocks import BLOCK, between, equal, load_block, lowest, without_first
from curator_core.kernels.interning import Bounds
from curator_core.kernels.jit import Bytes, Ints, kernel, trailing_zeros

_LF, _CR = b"\n\r"


@kernel
def split_at_newlines(data: Bytes, starts: Ints, ends: Ints, least: int, most: int, room: int) -> tuple[Ints, Bounds]:
    """`re.split("\\n{least,most}", text)` for each document. There are at most `room` pieces."""
    offsets, bounds = np.zeros(len(starts) + 1, np.int64), np.empty(2 * room, np.uint32)
    size = 0
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        piece = start
        for position in range(start, end, BLOCK):
            found = equal(load_block(data, position), _LF) & lowest(end - position)
            while found:
                first = after = position + trailing_zeros(found)
                found = without_first(found)
                if first >= piece:
                    while after < end and after - first < most and data[after] == _LF:
                        after += 1
                    if after - first >= least:
                        bounds[size], bounds[size + 1] = piece - start, first - start
                        piece, size = after, size + 2
        bounds[size], bounds[size + 1] = piece - start, end - start
        size += 2
        offsets[row + 1] = size >> 1
    return offsets, bounds[:size]


LINE_BREAK_ENDS = b"\n\v\f\r\x1c\x1d\x1e\x85\xa8\xa9"
"""The last bytes of the characters at which `str.splitlines` splits."""


@kernel
def split_at_line_breaks(data: Bytes, starts: Ints, ends: Ints, room: int) -> tuple[Ints, Bounds]:
    """`text.splitlines()` for each document. There are at most `room` pieces."""
    offsets, bounds = np.zeros(len(starts) + 1, np.int64), np.empty(2 * room, np.uint32)
    size = 0
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        piece = start
        for position in range(start, end, BLOCK):
            block = load_block(data, position)
            found = between(block, _LF, _CR) | between(block, 0x1C, 0x1E)
            if between(block, 0xC2, 0xE2):
                found |= equal(block, 0xC2) & equal(load_block(data, position + 1), 0x85)
                separators = equal(block, 0xE2) & equal(load_block(data, position + 1), 0x80)
                found |= separators & between(load_block(data, position + 2), 0xA8, 0xA9)
            found &= lowest(end - position)
            while found:
                first = position + trailing_zeros(found)
                found = without_first(found)
                if first >= piece:
                    byte = data[first]
                    bounds[size], bounds[size + 1] = piece - start, first - start
                    piece, size = first + 1 + (byte >= 0xC2) + (byte == 0xE2), size + 2
                    if byte == _CR and piece < end and data[piece] == _LF:
                        piece += 1
        if piece < end:
            bounds[size], bounds[size + 1] = piece - start, end - start
            size += 2
        offsets[row + 1] = size >> 1
    return offsets, bounds[:size]
