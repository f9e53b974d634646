"""Whitespace as Python's `str.split` sees it, and the words between."""

import numpy as np

from curator_core.kernels.blocks import BLOCK, NONE, ONE, between, equal, load_block, lowest, without_first
from curator_core.kernels.hints import borrowed
from curator_core.kernels.interning import Bounds
from curator_core.kernels.jit import Bytes, Ints, count_bits, inline, kernel, trailing_zeros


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


@inline
def _spaces(data: Bytes, position: int, inside: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The bytes of whitespace that starts in a block: those within it, and those that reach into the next one."""
    block = load_block(data, position)
    spaces, spilled = between(block, 9, 13) | between(block, 28, 32), NONE
    if between(block, 0xC2, 0xE3):
        second = load_block(data, position + 1)
        leads = equal(block, 0xC2) | equal(block, 0xE2) | (equal(block, 0xE3) & equal(second, 0x80))
        suspects = (leads | (equal(block, 0xE1) & equal(second, 0x9A))) & inside
        while suspects:
            first = trailing_zeros(suspects)
            end = first + space_width(data, position + first)
            spaces |= lowest(end) & ~lowest(first)
            spilled |= lowest(end - BLOCK)
            suspects = without_first(suspects)
    return spaces, spilled


@kernel
def _find_words(data: Bytes, starts: Ints, ends: Ints, plain: bool, bounds: Bounds) -> Ints:
    """The offsets of each document's words. Their bounds are written unless `bounds` is empty."""
    data = borrowed(data)
    offsets = np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        in_word, carried = NONE, NONE
        for position in range(start, end + 1, BLOCK):
            inside = lowest(end - position)
            if plain:
                block = load_block(data, position)
                spaces, spilled = between(block, 9, 10) | equal(block, 13) | equal(block, 32), NONE
            else:
                spaces, spilled = _spaces(data, position, inside)
            letters = inside & ~(spaces | carried)
            edges = letters ^ ((letters << ONE) | in_word)
            in_word, carried = letters >> np.uint64(63), spilled
            # Writing sixteen at a time, needed or not, spares a branch that the processor could not predict.
            written, size = size, size + count_bits(edges)
            while written < size and len(bounds):
                for index in range(16):
                    bounds[np.uint64(written + index)] = position - start + trailing_zeros(edges)
                    edges = without_first(edges)
                written += 16
        offsets[row + 1] = size >> 1
    return offsets


def count_words(data: Bytes, starts: Ints, ends: Ints) -> Ints:
    """`len(text.split())` for each document."""
    return np.diff(_find_words(data, starts, ends, False, np.empty(0, np.uint32)))


def split_words(data: Bytes, starts: Ints, ends: Ints, plain: bool) -> tuple[Ints, Bounds]:
    """`text.split()` for each document, as pieces. With `plain`, only space, tab, CR and LF part words."""
    # Counting first is cheaper than the page faults of a generous array.
    size = 2 * _find_words(data, starts, ends, plain, np.empty(0, np.uint32))[-1]
    bounds = np.empty(size + 16, np.uint32)
    return _find_words(data, starts, ends, plain, bounds), bounds[:size]


@kernel
def strip(data: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The bounds of `text.strip()` for each document."""
    data = borrowed(data)
    new_starts, new_ends = np.empty_like(starts), np.empty_like(ends)
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        while start < end:
            width = space_width(data, start)
            if not width:
                break
            start += width
        while start < end:
            last = end - 1
            while data[last] & 0xC0 == 0x80:
                last -= 1
            if not space_width(data, last):
                break
            end = last
        new_starts[row], new_ends[row] = start, end
    return new_starts, new_ends
