"""Hashing runs of words, without regard to case, accents, spacing or punctuation.

A word is a run of letters and digits. In scripts that have no spaces each character is a word, as is each emoji.
"""

import re
import unicodedata

import numpy as np

from curator_core.kernels.blocks import ALL, NONE
from curator_core.kernels.hashing import Hashes, scramble
from curator_core.kernels.jit import Bytes, Ints, Mask, inline, kernel

_BASE, _WORD_BASE = 0x9E3779B97F4A7C15, np.uint64(0xD6E8FEB86659FD93)
_PAGE_BITS = 8
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf\u1b00-\u1b7f\ua980-\ua9df"  # South-East Asia and Tibet
    "\u2e80-\u312f\u31a0-\u31ff\u3400-\ua4cf\uf900-\ufaff\U0001b000-\U0001b2ff\U00020000-\U0003ffff]"  # Han, kana, Yi
)
_HAN = range(0x4E00, 0xA000)
"""Many pages, in which each character is a word with no other spelling."""
# Marks that writers add or leave out at will: accents, Hebrew and Arabic vowels, and variation selectors.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f\U000e0100-\U000e01ef]")

# A character takes a word's hash to `hash * factor + term`, and a factor of zero starts the next word. After a
# character whose `reach` is zero, only one whose `grip` is not zero (a combining mark) goes on with the word.
_FACTOR, _TERM, _GRIP, _REACH = range(4)
_table = np.zeros((0x110000, 4), np.uint64)
_is_filled = np.zeros(0x110000 >> _PAGE_BITS, np.bool_)


def _entry(character: str) -> tuple[int, int, int, int]:
    category = unicodedata.category(character)
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    kept = [part for part in _OPTIONAL_MARKS.sub("", folded) if unicodedata.category(part)[0] in "LNM"]
    # Unassigned characters are most likely emoji that are newer than this Python.
    is_symbol = category in ("So", "Cn", "Co") and ord(character) >= 0x2190 and not kept
    if is_symbol:
        kept = [character]
    elif category[0] not in "LNM" and (category != "Cf" or character == "\u200b"):
        return 0, 0, 0, 0
    factor, term, every_bit = 1, 0, 2**64 - 1
    for part in kept:
        factor, term = factor * _BASE & every_bit, (term * _BASE + ord(part)) & every_bit
    if not kept or unicodedata.category(kept[0])[0] == "M":
        return factor, term, every_bit, 0
    return (0, term, 0, 0) if is_symbol or _UNSPACED.match(kept[0]) else (factor, term, 0, every_bit)


def _fill_pages(wanted: Mask) -> None:
    """Describing all of Unicode would take each worker seconds, so pages are filled as text needs them."""
    for page in np.flatnonzero(wanted & ~_is_filled).tolist():
        points = range(page << _PAGE_BITS, (page + 1) << _PAGE_BITS)
        if points.start in _HAN:
            _table[points.start : points.stop, _TERM] = points
        else:
            _table[points.start : points.stop] = np.array([_entry(chr(point)) for point in points], np.uint64)
        _is_filled[page] = True


def word_prefixes(data: Bytes, starts: Ints, ends: Ints) -> tuple[Hashes, Ints]:
    """A running hash over all words, from which `shingle` gives that of any run, and each document's first word."""
    prefixes = np.empty(int((ends - starts + 1).sum()) // 2 + 2, np.uint64)
    offsets = np.zeros(len(starts) + 1, np.int64)
    wanted = np.zeros_like(_is_filled)
    wanted[0], row = True, 0
    while row < len(starts):
        _fill_pages(wanted)
        row = _hash_words(data, starts, ends, row, _table.ravel(), _is_filled.copy(), wanted, prefixes[1:], offsets)
    return _accumulate(prefixes[: offsets[-1] + 1]), offsets


@kernel
def _hash_words(
    data: Bytes,
    starts: Ints,
    ends: Ints,
    first_row: int,
    table: Hashes,
    is_filled: Mask,
    wanted: Mask,
    words: Hashes,
    offsets: Ints,
) -> int:
    """Stops at a document that needs more pages of the table, and gives its row."""
    for row in range(first_row, len(starts)):
        position, end, count = np.uint64(starts[row]), np.uint64(ends[row]), np.uint64(offsets[row])
        word, reach, is_complete = NONE, ALL, True
        while position < end:
            point = np.uint64(data[position])
            position += np.uint64(1)
            if point >= 0x80:
                extra = np.uint64(1 + (point >= 0xE0) + (point >= 0xF0))
                point &= np.uint64(0x3F) >> extra
                for _ in range(extra):
                    point = point << np.uint64(6) | np.uint64(data[position] & 0x3F)
                    position += np.uint64(1)
                if not is_filled[point >> np.uint64(_PAGE_BITS)]:
                    wanted[point >> np.uint64(_PAGE_BITS)], is_complete = True, False
            entry = point << np.uint64(2)
            grip = table[entry + np.uint64(_GRIP)]
            factor = table[entry + np.uint64(_FACTOR)] & (reach | grip)
            # No branch, since the ends of words can't be predicted.
            words[count] = word
            count += np.uint64((factor == NONE) & (word != NONE))
            word = word * factor + table[entry + np.uint64(_TERM)]
            reach = table[entry + np.uint64(_REACH)] | (reach & grip)
        if not is_complete:
            return row
        words[count] = word
        offsets[row + 1] = np.int64(count) + (word != NONE)
    return len(starts)


@kernel
def _accumulate(words: Hashes) -> Hashes:
    running = words[0] = NONE
    for index in range(1, len(words)):
        running = running * _WORD_BASE + scramble(words[index])
        words[index] = running
    return words


@inline
def power_for(length: int) -> np.uint64:
    power = np.uint64(1)
    for _ in range(length):
        power *= _WORD_BASE
    return power


@inline
def shingle(prefixes: Hashes, first: int, length: int, power: np.uint64) -> np.uint64:
    """The hash of `length` words from word `first` on. `power` is `power_for(length)`."""
    return scramble(prefixes[np.uint64(first + length)] - prefixes[np.uint64(first)] * power)


@kernel
def shingles(prefixes: Hashes, length: int) -> Hashes:
    """The hash of the run that starts at each word. Runs that cross into the next document are among them."""
    hashes = np.empty(max(len(prefixes) - length, 0), np.uint64)
    power = power_for(length)
    for first in range(len(hashes)):
        hashes[first] = shingle(prefixes, first, length, power)
    return hashes
