"""JSON string literals to UTF-8 and back, a column at a time and with no Python string in between."""

from typing import Any

import numpy as np

from curator_core.kernels.blocks import BLOCK, between, equal, load_block, lowest, store_block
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
def _copy_plain(out: Bytes, size: int, block: Any, special: np.uint64, position: int, end: int) -> tuple[int, int]:
    """Copy a block up to its first special byte, and give the new position and size."""
    store_block(out, size, block)
    plain = min(trailing_zeros(special), end - position)
    return position + plain, size + plain


@inline
def _to_escape(block: Any) -> np.uint64:
    return between(block, 0, 31) | equal(block, _QUOTE) | equal(block, _BACKSLASH)


@kernel
def unescape(data: Bytes, starts: Ints, ends: Ints) -> tuple[Bytes, Ints]:
    """Decode valid JSON values that are strings; others give nothing. A lone surrogate becomes U+FFFD."""
    data, out = borrowed(data), np.empty((ends - starts).sum() + BLOCK, np.uint8)
    offsets = np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        position, end = starts[row] + 1, ends[row] - 1
        if position < end and data[position - 1] != _QUOTE:
            position = end
        while position < end:
            block = load_block(data, position)
            position, size = _copy_plain(out, size, block, equal(block, _BACKSLASH), position, end)
            if position == end or data[position] != _BACKSLASH:
                continue
            if data[position + 1] != _U:
                out[size] = _UNESCAPED[data[position + 1]]
                position, size = position + 2, size + 1
            else:
                point = _hex4(data, position + 2)
                position += 6
                if 0xD800 <= point < 0xE000:
                    paired = point < 0xDC00 and data[position] == _BACKSLASH and data[position + 1] == _U
                    low = _hex4(data, position + 2) if paired else 0
                    if 0xDC00 <= low < 0xE000:
                        point = 0x10000 + ((point - 0xD800) << 10) + low - 0xDC00
                        position += 6
                    else:
                        point = 0xFFFD
                size = _put_utf8(out, size, point)
        offsets[row + 1] = size
    return out[:size], offsets


@kernel
def escape(data: Bytes, starts: Ints, ends: Ints) -> tuple[Bytes, Ints]:
    """Each document as a JSON string, quotes included."""
    capacity = BLOCK
    for row in range(len(starts)):
        for position in range(starts[row], ends[row], BLOCK):
            capacity += 5 * count_bits(_to_escape(load_block(data, position)) & lowest(ends[row] - position))
        capacity += ends[row] - starts[row] + 2
    out = np.empty(capacity, np.uint8)
    offsets = np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        position, end = starts[row], ends[row]
        out[size] = _QUOTE
        size += 1
        while position < end:
            block = load_block(data, position)
            position, size = _copy_plain(out, size, block, _to_escape(block), position, end)
            if position == end or not _ESCAPE_LETTER[data[position]]:
                continue
            byte, position = data[position], position + 1
            letter = _ESCAPE_LETTER[byte]
            out[size], out[size + 1] = _BACKSLASH, letter
            size += 2
            if letter == _U:
                for index in range(4):
                    out[size + index] = _HEX_DIGITS[(byte >> (12 - 4 * index)) & 15]
                size += 4
        out[size] = _QUOTE
        size += 1
        offsets[row + 1] = size
    return out[:size], offsets
