"""Counting characters by their class."""

import numpy as np

from curator_core.kernels.blocks import BLOCK, NONE, between, load_block, lowest, signed
from curator_core.kernels.hints import borrowed
from curator_core.kernels.jit import Bytes, Ints, Mask, count_bits, inline, kernel

TABLE_SIZE = 0x40000
"""Tables cover the first four planes of Unicode. The others hold no letters, and read as the table's last entry."""


@inline
def read_utf8(data: Bytes, position: int) -> tuple[int, int]:
    """The code point at `position`, as an index into a table, and the position of the next."""
    point = signed(data[np.uint64(position)])
    if point < 0x80:
        return point, position + 1
    following = 1 + (point >= 0xE0) + (point >= 0xF0)
    point &= 0x3F >> following
    for index in range(position + 1, position + 1 + following):
        point = (point << 6) | (data[np.uint64(index)] & 0x3F)
    return min(point, TABLE_SIZE - 1), position + 1 + following


@kernel
def count_bytes(data: Bytes, starts: Ints, ends: Ints, ranges: Ints) -> Ints:
    """The bytes of each document that lie in one of the ranges, given as lowest and highest in turn."""
    counts = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        count = 0
        for position in range(starts[row], ends[row], BLOCK):
            block, found = load_block(data, position), NONE
            for index in range(0, len(ranges), 2):
                found |= between(block, ranges[np.uint64(index)], ranges[np.uint64(index + 1)])
            count += count_bits(found & lowest(ends[row] - position))
        counts[row] = count
    return counts


@kernel
def count_marked(data: Bytes, starts: Ints, ends: Ints, table: Mask, enough: int) -> Ints:
    """The characters of each document that the table marks, up to `enough`."""
    data = borrowed(data)
    counts = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        position, count = starts[row], 0
        while position < ends[row] and count < enough:
            point, position = read_utf8(data, position)
            count += table[point]
        counts[row] = count
    return counts


@kernel
def bytes_by_class(data: Bytes, starts: Ints, ends: Ints, classes: Bytes, class_count: int) -> Ints:
    """For each document, a row with the bytes that the characters of each class take. It may start in a character."""
    data = borrowed(data)
    sizes = np.zeros(len(starts) * class_count, np.int64)
    for row in range(len(starts)):
        position = starts[row]
        while position < ends[row] and data[position] & 0xC0 == 0x80:
            position += 1
        while position < ends[row]:
            point, following = read_utf8(data, position)
            sizes[row * class_count + classes[point]] += following - position
            position = following
    return sizes
