"""JSON string literals to UTF-8 and back, a column at a time and with no Python string in between."""

import numpy as np

from curator_core.kernels.jit import Bytes, Ints, inline, kernel, load8, store8, trailing_zeros
from curator_core.kernels.spans import first_below, first_equal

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
def put_utf8(out: Bytes, size: int, point: int) -> int:
    """Write a code point at `out[size]` and return the new size."""
    if point < 0x80:
        out[size] = point
        return size + 1
    following = 1 if point < 0x800 else 2 if point < 0x10000 else 3
    out[size] = ((0xFF80 >> following) & 0xFF) | (point >> (6 * following))
    for index in range(1, following + 1):
        out[size + index] = 0x80 | ((point >> (6 * (following - index))) & 0x3F)
    return size + following + 1


@kernel
def unescape(data: Bytes, starts: Ints, ends: Ints) -> tuple[Bytes, Ints]:
    """Decode valid JSON values that are strings; others give nothing. A lone surrogate becomes U+FFFD."""
    out = np.empty((ends - starts).sum() + 8, np.uint8)
    offsets = np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        position, end = starts[row] + 1, ends[row] - 1
        if position < end and data[position - 1] != _QUOTE:
            position = end
        while position < end:
            while position + 8 <= end:
                word = load8(data, position)
                store8(out, size, word)
                found = first_equal(word, _BACKSLASH)
                if found:
                    plain = trailing_zeros(found) >> 3
                    position, size = position + plain, size + plain
                    break
                position, size = position + 8, size + 8
            if position == end:
                break
            if data[position] != _BACKSLASH:
                out[size] = data[position]
                position, size = position + 1, size + 1
            elif data[position + 1] != _U:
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
                size = put_utf8(out, size, point)
        offsets[row + 1] = size
    return out[:size], offsets


@kernel
def escape(data: Bytes, starts: Ints, ends: Ints) -> tuple[Bytes, Ints]:
    """Each document as a JSON string, quotes included."""
    capacity = 8
    for row in range(len(starts)):
        text = data[starts[row] : ends[row]]
        for index in range(len(text)):
            capacity += 5 * (text[index] < 32) + ((text[index] == _QUOTE) | (text[index] == _BACKSLASH))
        capacity += len(text) + 2
    out = np.empty(capacity, np.uint8)
    offsets = np.zeros(len(starts) + 1, np.int64)
    size = 0
    for row in range(len(starts)):
        position, end = starts[row], ends[row]
        out[size] = _QUOTE
        size += 1
        while position < end:
            while position + 8 <= end:
                word = load8(data, position)
                store8(out, size, word)
                found = first_below(word, 32) | first_equal(word, _QUOTE) | first_equal(word, _BACKSLASH)
                if found:
                    plain = trailing_zeros(found) >> 3
                    position, size = position + plain, size + plain
                    break
                position, size = position + 8, size + 8
            if position == end:
                break
            byte = data[position]
            letter = _ESCAPE_LETTER[byte]
            position += 1
            if letter == 0:
                out[size] = byte
                size += 1
                continue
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
