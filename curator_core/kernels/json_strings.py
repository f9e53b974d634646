"""JSON string literals to UTF-8 and back, a column at a time and with no Python string in between."""

from typing import Any

import numpy as np

from curator_core.kernels.blocks import BLOCK, between, equal, load_block, lowest, store_block, without_first
from curator_core.kernels.hints import borrowed
from curator_core.kernels.jit import Bytes, Ints, count_bits, inline, kernel, trailing_zeros

_QUOTE, _BACKSLASH, _U = b'"\\u'
_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_LETTERS, _CHARACTERS = list(b'"\\bfnrt'), list(b'"\\\b\f\n\r\t')
_UNESCAPED = np.arange(256, dtype=np.uint8)
_UNESCAPED[_LETTERS] = _CHARACTERS
_ESCAPE_LETTER = np.zeros(256, np.uint8)
_ESCAPE_LETTER[:32] = _U
_ESCAPE_LETTER[_CHARACTERS] = _LETTERS


@inline
def _hex4(data: Bytes, position: int) -> int:
    value = 0
    for index in range(4):
        digit = data[position + index]
        value = value * 16 + (digit & 15) + 9 * (digit >> 6)
    return value


@inline
def _put_utf8(out: Bytes, size: int, point: int) -> int:
    """Write a code point at `out[size]` and return the new size."""
    if point < 0x80:
        out[size] = point
        return size + 1
    following = 1 if point < 0x800 else 2 if point < 0x10000 else 3
    out[size] = ((0xFF80 >> following) & 0xFF) | (point >> (6 * following))
    for index in range(1, following + 1):
        out[size + index] = 0x80 | ((point >> (6 * (following - index))) & 0x3F)
    return size + following + 1


@inline
def _to_escape(block: Any) -> np.uint64:
    return between(block, 0, 31) | equal(block, _QUOTE) | equal(block, _BACKSLASH)


@inline
def _put_unescaped(data: Bytes, position: int, out: Bytes, size: int) -> tuple[int, int]:
    """Write the character that is spelled at a backslash, and give the new position and size."""
    letter = data[np.uint64(position + 1)]
    if letter != _U:
        out[np.uint64(size)] = _UNESCAPED[letter]
        return position + 2, size + 1
    point, position = _hex4(data, position + 2), position + 6
    if 0xD800 <= point < 0xE000:
        paired = point < 0xDC00 and data[position] == _BACKSLASH and data[position + 1] == _U
        low = _hex4(data, position + 2) if paired else 0
        if 0xDC00 <= low < 0xE000:
            point, position = 0x10000 + ((point - 0xD800) << 10) + low - 0xDC00, position + 6
        else:
            point = 0xFFFD
    return position, _put_utf8(out, size, point)


@kernel
def unescape(data: Bytes, starts: Ints, ends: Ints) -> tuple[Bytes, Ints]:
    """Decode valid JSON values that are strings; others give nothing. A lone surrogate becomes U+FFFD."""
    result = np.empty((ends - starts).sum() + BLOCK, np.uint8)
    data, out = borrowed(data), borrowed(result)
    offsets = np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        position, end = starts[row] + 1, ends[row] - 1
        if position < end and data[position - 1] != _QUOTE:
            position = end
        for first in range(position, end, BLOCK):
            stop = min(first + BLOCK, end)
            marks = equal(load_block(data, first), _BACKSLASH) & lowest(stop - first) & ~lowest(position - first)
            while marks:
                store_block(out, size, load_block(data, position))
                mark = first + trailing_zeros(marks)
                position, size = _put_unescaped(data, mark, out, size + mark - position)
                marks &= ~lowest(position - first)
            store_block(out, size, load_block(data, position))
            position, size = max(position, stop), size + max(stop - position, 0)
        offsets[row + 1] = size
    return result[:size], offsets


@inline
def _put_escaped(byte: int, out: Bytes, size: int) -> int:
    letter = _ESCAPE_LETTER[byte]
    out[np.uint64(size)], out[np.uint64(size + 1)] = _BACKSLASH, letter
    if letter != _U:
        return size + 2
    for index in range(4):
        out[size + 2 + index] = _HEX_DIGITS[(byte >> (12 - 4 * index)) & 15]
    return size + 6


@kernel
def escape(data: Bytes, starts: Ints, ends: Ints) -> tuple[Bytes, Ints]:
    """Each document as a JSON string, quotes included."""
    capacity = BLOCK
    for row in range(len(starts)):
        for position in range(starts[row], ends[row], BLOCK):
            capacity += 5 * count_bits(_to_escape(load_block(data, position)) & lowest(ends[row] - position))
        capacity += ends[row] - starts[row] + 2
    result = np.empty(capacity, np.uint8)
    data, out = borrowed(data), borrowed(result)
    offsets = np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        out[size] = _QUOTE
        size += 1
        for first in range(starts[row], ends[row], BLOCK):
            position, stop = first, min(first + BLOCK, ends[row])
            marks = _to_escape(load_block(data, first)) & lowest(stop - first)
            while marks:
                store_block(out, size, load_block(data, position))
                mark = first + trailing_zeros(marks)
                position, size = mark + 1, _put_escaped(data[np.uint64(mark)], out, size + mark - position)
                marks = without_first(marks)
            store_block(out, size, load_block(data, position))
            size += stop - position
        out[size] = _QUOTE
        size = offsets[row + 1] = size + 1
    return result[:size], offsets
