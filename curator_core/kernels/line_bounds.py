"""Where the records of a line-based file begin and end."""

import numpy as np

from curator_core.kernels.blocks import BLOCK, equal, load_block, without_first
from curator_core.kernels.jit import Bytes, Ints, inline, kernel, trailing_zeros


@inline
def _is_padding(byte: int) -> bool:
    return byte == 32 or byte == 13 or byte == 9


@kernel
def line_feeds(data: Bytes, count: int) -> Ints:
    """The positions of all `count` of them."""
    positions, found = np.empty(count, np.int64), 0
    for position in range(0, len(data), BLOCK):
        feeds = equal(load_block(data, position), 10)
        while feeds:
            positions[found] = position + trailing_zeros(feeds)
            feeds, found = without_first(feeds), found + 1
    return positions


@kernel
def trim(data: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The bounds of lines without padding or a byte order mark, which joining files leaves on any line."""
    new_starts, new_ends = np.empty_like(starts), np.empty_like(ends)
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        if end - start >= 3 and data[start] == 0xEF and data[start + 1] == 0xBB and data[start + 2] == 0xBF:
            start += 3
        while start < end and _is_padding(data[start]):
            start += 1
        while start < end and _is_padding(data[end - 1]):
            end -= 1
        new_starts[row], new_ends[row] = start, end
    return new_starts, new_ends
