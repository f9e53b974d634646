"""Whitespace as Python's `str.split` sees it."""

import numpy as np

from curator_core.kernels.jit import Bytes, Ints, inline, kernel


@inline
def is_ascii_space(byte: int) -> bool:
    return (byte == 32) | ((byte >= 9) & (byte <= 13)) | ((byte >= 28) & (byte <= 31))


@inline
def may_start_wide_space(byte: int) -> bool:
    return (byte == 0xC2) | ((byte >= 0xE1) & (byte <= 0xE3))


@inline
def space_width(data: Bytes, position: int) -> int:
    """The length in bytes of the whitespace character at `position`, or 0. The text must be valid UTF-8."""
    byte = data[position]
    if not may_start_wide_space(byte):
        return 1 if is_ascii_space(byte) else 0
    second = data[position + 1]
    if byte == 0xC2:
        return 2 if second == 0x85 or second == 0xA0 else 0
    point = ((byte & 0x0F) << 12) | ((second & 0x3F) << 6) | (data[position + 2] & 0x3F)
    return 3 if 0x2000 <= point <= 0x200A or point in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000) else 0


_BLOCK = 256


@kernel
def count_words(data: Bytes, starts: Ints, ends: Ints) -> Ints:
    """`len(text.split())` for each document."""
    counts = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        position, after_space = starts[row], True
        while position < ends[row]:
            block = data[position : min(position + _BLOCK, ends[row])]
            # This loop has no branches, so it is vectorized. It is right unless the block has a wide space.
            words = np.int32(after_space and not is_ascii_space(block[0]))
            suspects = np.int32(may_start_wide_space(block[0]))
            for index in range(len(block) - 1):
                words = np.int32(words + (is_ascii_space(block[index]) & ~is_ascii_space(block[index + 1])))
                suspects = np.int32(suspects + may_start_wide_space(block[index + 1]))
            stop = position + len(block)
            if suspects == 0:
                counts[row] += words
                position, after_space = stop, is_ascii_space(block[-1])
            while position < stop:
                width = space_width(data, position)
                counts[row] += after_space and width == 0
                after_space = width > 0
                position += max(width, 1)
    return counts
