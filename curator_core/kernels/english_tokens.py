"""Splitting a word into the tokens that spaCy's English tokenizer gives: `(don't),` into `(`, `do`, `n't`, `)`, `,`.

A word is held as one integer for each character: its code point, shifted past the flags below.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.blocks import signed
from curator_core.kernels.characters import read_utf8
from curator_core.kernels.hints import borrowed
from curator_core.kernels.interning import Bounds
from curator_core.kernels.jit import Bytes, Ints, Mask, inline, kernel

Word = NDArray[np.uint32]
Flags = NDArray[np.uint16]
OPENS, CLOSES, SPLITS, BEFORE_STOP, LOWER, UPPER, DIGIT, QUOTE, HYPHEN, CURRENCY, HOST, SCHEME, PLAIN = (
    1 << bit for bit in range(13)
)
FLAG_BITS = 13
_LETTER = LOWER | UPPER

# What the lexicon says of a string: an exception (with a bit for each place where it is cut), a unit, or both.
EXCEPTION, UNIT, FIRST_CUT = 1, 2, 4
LONGEST_ENTRY, LEXICON_BITS = 13, 14
HASH_FACTOR = 0x2545F4914F6CDD1D

_DOT, _COMMA, _COLON, _SLASH, _PLUS, _MINUS, _AT, _DOLLAR, _UNDERSCORE = b".,:/+-@$_"
_ELLIPSIS, _DASH, _DEGREE = map(ord, "…—°")
_APOSTROPHES, _ESSES, _SCALES = (tuple(map(ord, options)) for options in ("'’", "sS", "CFKcfk"))
_OPERATORS, _JOINERS, _PATH_STARTS = (tuple(options) for options in (b"+-*^", b":<>=/", b"/?#"))
_A, _C, _S, _U = b"ACSU"

# Left to LLVM to inline, since `inline` compiles a helper anew for each of its many calls.
_merged = numba.njit(forceinline=True, error_model="numpy")


@inline
def _point(word: Word, index: int) -> int:
    return signed(word[np.uint64(index)]) >> FLAG_BITS


@_merged
def _look_up(word: Word, start: int, end: int, lexicon: Ints) -> int:
    if not 0 < end - start <= LONGEST_ENTRY:
        return 0
    # Unsigned, since the compiler may assume that signed numbers never overflow.
    key = np.uint64(1)
    for index in range(start, end):
        key = (key + np.uint64(_point(word, index))) * np.uint64(HASH_FACTOR)
    slot = signed(key >> np.uint64(64 - LEXICON_BITS))
    while lexicon[2 * slot] and lexicon[2 * slot] != signed(key):
        slot += 1
    return lexicon[2 * slot + 1]


@_merged
def _dots(word: Word, start: int, stop: int, step: int) -> int:
    """The length of the run of dots from `start` towards `stop`, if there are at least two."""
    index = start
    while index != stop and _point(word, index) == _DOT:
        index += step
    size = (index - start) * step
    return size if size > 1 else 0


@_merged
def _prefix(word: Word, start: int, end: int) -> int:
    first = _point(word, start)
    second = _point(word, start + 1) if start + 1 < end else 0
    if word[start] & OPENS or (first == _PLUS and not 48 <= second <= 57):
        return 1
    if second == _DOLLAR and first in (_A, _C):
        return 2
    if first == _U and second == _S and start + 2 < end and _point(word, start + 2) == _DOLLAR:
        return 3
    return _dots(word, start, end, 1)


@_merged
def _suffix(word: Word, start: int, end: int, lexicon: Ints) -> int:
    if end - start < 2:
        return 1 if end > start and word[start] & CLOSES else 0
    last, before = _point(word, end - 1), _point(word, end - 2)
    if last == _DOT:
        if before == _DOT:
            return _dots(word, end - 1, start - 1, -1)
        if word[end - 2] & BEFORE_STOP:
            return 1
        is_upper = end - start > 2 and word[end - 2] & word[end - 3] & UPPER != 0
        return 1 if is_upper or (end - start > 2 and before in _SCALES and _point(word, end - 3) == _DEGREE) else 0
    if (last in _ESSES and before in _APOSTROPHES) or (last == _ELLIPSIS and before == _ELLIPSIS):
        return 2
    for index in range(end - 2, max(start, end - 6) - 1, -1):
        if word[index] & DIGIT:
            is_sign = index == end - 2 and (last == _PLUS or word[end - 1] & CURRENCY != 0)
            if is_sign or _look_up(word, index + 1, end, lexicon) & UNIT:
                return end - index - 1
            break
    return 1 if word[end - 1] & CLOSES else 0


@_merged
def _infix(word: Word, index: int, start: int, end: int) -> int:
    point = _point(word, index)
    if word[index] & SPLITS:
        return 1
    if index + 1 == end:
        return 0
    if point == _DOT and _point(word, index + 1) == _DOT:
        return _dots(word, index, end, 1)
    before, after = word[index - 1] if index > start else np.uint32(0), word[index + 1]
    if point == _DOT:
        return 1 if before & (LOWER | QUOTE) and after & (UPPER | QUOTE) else 0
    if point == _COMMA:
        return 1 if before & _LETTER and after & _LETTER else 0
    if before & DIGIT and point in _OPERATORS and (after & DIGIT or _point(word, index + 1) == _MINUS):
        return 1
    if not before & (_LETTER | DIGIT):
        return 0
    if not word[index] & HYPHEN:
        return 1 if after & _LETTER and point in _JOINERS else 0
    for size in range(1, min(4 if point == _MINUS else 3 if point == _DASH else 2, end - index)):
        if word[index + size] & _LETTER:
            return size
        if _point(word, index + size) != point:
            break
    return 0


@_merged
def _is_address(word: Word, start: int, end: int) -> bool:
    """Whether this is a domain or an IPv4 address, with or without a port and a path."""
    index, label, labels, numbers = start, start, 0, 0
    common = LOWER | DIGIT
    while True:
        if index < end and word[index] & HOST:
            common &= word[index]
            index += 1
            continue
        if index == label or _point(word, label) in (_MINUS, _UNDERSCORE):
            return False
        if _point(word, index - 1) in (_MINUS, _UNDERSCORE):
            return False
        labels, numbers = labels + 1, numbers + (common & DIGIT != 0 and index - label <= 3)
        if index == end or _point(word, index) != _DOT:
            break
        index, label, common = index + 1, index + 1, LOWER | DIGIT
    if not (labels == numbers == 4 or (labels > 1 and common & LOWER and 2 <= index - label <= 63)):
        return False
    if index < end and _point(word, index) == _COLON:
        port = index = index + 1
        while index < end and word[index] & DIGIT:
            index += 1
        if not 2 <= index - port <= 5:
            return False
    return index == end or _point(word, index) in _PATH_STARTS


@_merged
def _is_url(word: Word, start: int, end: int) -> bool:
    host = start
    while host < end and word[host] & SCHEME:
        host += 1
    has_scheme = start + 2 <= host < end - 3 and _point(word, host) == _COLON
    has_scheme = has_scheme and _point(word, host + 1) == _SLASH and _point(word, host + 2) == _SLASH
    if _is_address(word, host + 3 if has_scheme else start, end):
        return True
    for index in range(start + 1, end):  # noqa: SIM110
        if _point(word, index) == _AT and _is_address(word, index + 1, end):
            return True
    return False


@_merged
def _cut_exception(cuts: Mask, start: int, end: int, entry: int) -> None:
    for index in range(start + 1, end):
        cuts[index] = entry & (FIRST_CUT << (index - start)) != 0


@_merged
def _cut(word: Word, size: int, entry: int, lexicon: Ints, cuts: Mask) -> None:
    """Mark where tokens start: peel off prefixes and suffixes, then split what is left at its infixes."""
    start, end = signed(0), size
    while start < end and not entry & EXCEPTION:
        prefix = _prefix(word, start, end)
        suffix = _suffix(word, start + prefix, end, lexicon)
        if not prefix and not suffix:
            break
        if prefix and suffix:
            if _look_up(word, start + prefix, end, lexicon) & EXCEPTION:
                suffix = 0
            elif _look_up(word, start, end - suffix, lexicon) & EXCEPTION:
                prefix = 0
        start, end = start + prefix, end - suffix
        cuts[start] = cuts[end] = True
        entry = _look_up(word, start, end, lexicon)

    if entry & EXCEPTION:
        _cut_exception(cuts, start, end, entry)
        return
    index, is_split = start, False
    while index < end:
        infix = 0 if word[index] & PLAIN else _infix(word, index, start, end)
        if infix and index > start:
            if not is_split and _is_url(word, start, end):
                break
            cuts[index] = cuts[index + infix] = is_split = True
        index += max(infix, 1)


@_merged
def _rejoin(word: Word, size: int, lexicon: Ints, cuts: Mask) -> None:
    """Read neighbouring tokens that spell an exception, as `Dr` and `.` may after a hyphen, as that exception."""
    start = signed(0)
    while start < size:
        following = start + 1
        while not cuts[following]:
            following += 1
        for end in range(min(size, start + LONGEST_ENTRY), following, -1):
            entry = _look_up(word, start, end, lexicon) if cuts[end] else 0
            if entry & EXCEPTION:
                _cut_exception(cuts, start, end, entry)
                following = end
                break
        start = following


@kernel
def _split(
    data: Bytes, starts: Ints, ends: Ints, flags: Flags, lexicon: Ints, word: Word, cuts: Mask, bounds: Bounds
) -> Ints:
    word, cuts, data, lexicon = borrowed(word), borrowed(cuts), borrowed(data), borrowed(lexicon)
    offsets, written = np.zeros(len(starts) + 1, np.int64), 0
    for row in range(len(starts)):
        position, size, others = starts[row], signed(0), 0
        while position < ends[row]:
            point, position = read_utf8(data, position)
            word[size], cuts[size] = (point << FLAG_BITS) | flags[point], False
            others += flags[point] & PLAIN == 0
            size += 1
        bounds[written] = 0
        entry = _look_up(word, signed(0), size, lexicon)
        if others or entry & EXCEPTION:
            cuts[size] = True
            _cut(word, size, entry, lexicon, cuts)
            # With a single mark at its end, a word has only itself to spell.
            if others > 1 or (others and word[size - 1] & PLAIN):
                _rejoin(word, size, lexicon, cuts)
            position = 0
            for index in range(size - 1):
                point = _point(word, index)
                position += 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
                bounds[written + 1], bounds[written + 2] = position, position
                written += 2 * cuts[index + 1]
        bounds[written + 1] = ends[row] - starts[row]
        written += 2
        offsets[row + 1] = written >> 1
    return offsets


def split_tokens(data: Bytes, starts: Ints, ends: Ints, flags: Flags, lexicon: Ints) -> tuple[Ints, Bounds]:
    """The tokens of each word, as pieces: see `interning`."""
    sizes = ends - starts
    bounds, room = np.empty(2 * sizes.sum(), np.uint32), sizes.max(initial=0) + 1
    offsets = _split(data, starts, ends, flags, lexicon, np.empty(room, np.uint32), np.empty(room, bool), bounds)
    return offsets, bounds[: 2 * offsets[-1]]
