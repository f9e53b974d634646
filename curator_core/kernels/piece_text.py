"""Text as a SentencePiece model sees it: normalized by the model's own rules, and cut where no piece can reach across.

SentencePiece writes a space as U+2581. Here both are the byte 32, so that ASCII text is copied as it is.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.blocks import BLOCK, NONE, ONE, between, equal, load_block, lowest, with_bits, without_first
from curator_core.kernels.hints import borrowed
from curator_core.kernels.interning import Bounds
from curator_core.kernels.jit import Bytes, Ints, copy_bytes, count_bits, inline, kernel, trailing_zeros
from curator_core.kernels.tries import Trie, build_trie

MARK_CUT = re.compile("[A-Za-z][!-/:-@]")
"""Few models have a piece like this, and cutting there leaves a quarter fewer bytes of distinct words."""
_SPACE = 32
_MOST_MATCHES = 32
"""SentencePiece looks no further for a longer rule."""
_NO_RULES = b"\xff\0\0\0" * 256  # Every label is one that UTF-8 lacks.
_Units = NDArray[np.uint32]


class Rules(NamedTuple):
    units: _Units
    """The model's rules, as the Darts-clone trie in which it stores them."""
    replacements: Bytes
    """What the rules give, each ended by a zero byte."""
    symbols: Trie
    """User-defined pieces, which no rule touches."""
    lowest_special: int
    highest_special: int
    """Printable ASCII outside this range is left alone wherever ASCII follows it."""
    adds_prefix: bool
    collapses_spaces: bool


def split_charsmap(charsmap: bytes) -> tuple[bytes, bytes]:
    """A model's `precompiled_charsmap` as its trie and its replacements."""
    size = int.from_bytes(charsmap[:4], "little")
    return charsmap[4 : 4 + size], charsmap[4 + size :]


def read_rules(charsmap: bytes, symbols: Iterable[bytes], adds_prefix: bool, collapses_spaces: bool) -> Rules:
    """From a model's `precompiled_charsmap`, which SentencePiece must have validated."""
    trie, results = split_charsmap(charsmap)
    units = np.frombuffer(trie or _NO_RULES, "<u4")
    values = dict.fromkeys(symbols, 0.0)
    special = {symbol[0] for symbol in values} | {byte for byte in range(128) if _starts_ascii_rule(units, byte)}
    printable = special & set(range(32, 127)) or {127}
    replacements = np.frombuffer(results, np.uint8)
    return Rules(units, replacements, build_trie(values), min(printable), max(printable), adds_prefix, collapses_spaces)


@inline
def character_size(lead: int) -> int:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@inline
def _offset(unit: int) -> int:
    return (unit >> 10) << ((unit & 512) >> 6)


@inline
def _label(unit: int) -> int:
    return unit & 0x800000FF


@kernel
def _starts_ascii_rule(units: _Units, byte: int) -> bool:
    node = _offset(units[0]) ^ byte
    if _label(units[node]) != byte:
        return False
    found = units[node] & 256 != 0
    for following in range(128):
        found |= _label(units[node ^ _offset(units[node]) ^ following]) == following
    return found


@inline
def _longest_rule(units: _Units, data: Bytes, start: int, end: int) -> tuple[int, int]:
    """How many bytes the rule takes, 0 if none applies, and where its replacement starts."""
    node, taken, replacement, matches = np.int64(_offset(units[0])), 0, 0, 0
    for position in range(start, end):
        byte = data[np.uint64(position)]
        unit = units[np.uint64(node ^ byte)]
        if _label(unit) != byte or matches == _MOST_MATCHES:
            break
        node ^= byte ^ _offset(unit)
        if unit & 256:
            taken, replacement, matches = position + 1 - start, units[np.uint64(node)] & 0x7FFFFFFF, matches + 1
    return taken, replacement


@inline
def longest_symbol(symbols: Trie, data: Bytes, start: int, end: int) -> int:
    link, taken = symbols[0]["link"], 0
    for position in range(start, end):
        byte = data[np.uint64(position)]
        node = np.uint64((link >> 8) + byte)
        link = symbols[node]["link"]
        if link & 255 != byte:
            break
        if symbols[node]["value"] == 0:
            taken = position + 1 - start
    return taken


@inline
def _append(out: Bytes, size: int, source: Bytes, start: int, end: int, skips_spaces: bool) -> tuple[int, bool]:
    """The new size, and whether the text now ends in a space that absorbs the next one."""
    while skips_spaces and start < end and source[np.uint64(start)] == _SPACE:
        start += 1
    while start < end:
        byte = source[np.uint64(start)]
        skips_spaces = byte == _SPACE
        if byte == 0xE2 and start + 2 < end and source[start + 1] == 0x96 and source[start + 2] == 0x81:
            byte, start = np.uint8(_SPACE), start + 2
        out[np.uint64(size)] = byte
        start, size = start + 1, size + 1
    return size, skips_spaces


def normalize(data: Bytes, starts: Ints, ends: Ints, rules: Rules) -> tuple[Bytes, Ints]:
    """Each document as SentencePiece's normalizer gives it, packed."""
    room = int((ends - starts + 1).sum()) + len(rules.replacements) + BLOCK
    offsets = np.zeros(len(starts) + 1, np.int64)
    while True:
        room *= 2
        out = np.empty(room, np.uint8)
        if _normalize(data, starts, ends, *rules, out, offsets):
            return out[: offsets[-1]], offsets


@kernel
def _normalize(
    data: Bytes,
    starts: Ints,
    ends: Ints,
    units: _Units,
    replacements: Bytes,
    symbols: Trie,
    lowest_special: int,
    highest_special: int,
    adds_prefix: bool,
    collapses_spaces: bool,
    out: Bytes,
    offsets: Ints,
) -> bool:
    """Whether `out` was large enough."""
    data, units, replacements = borrowed(data), borrowed(units), borrowed(replacements)
    symbols, out = borrowed(symbols), borrowed(out)
    size = 0
    for row in range(len(starts)):
        position, end = starts[row], ends[row]
        if size + end - position >= len(out):
            return False
        if adds_prefix and position < end:
            out[size] = _SPACE
            size += 1
        after_space = collapses_spaces
        while position < end:
            if data[np.uint64(position)] < 0x80:
                block = load_block(data, position)
                plain = between(block, 32, 126) & ~between(block, lowest_special, highest_special)
                plain &= between(load_block(data, position + 1), 0, 127) & lowest(end - position)
                spaces = equal(block, _SPACE) if collapses_spaces else NONE
                count = trailing_zeros(~plain | (spaces & ((spaces << ONE) | np.uint64(after_space))))
                if count:
                    copy_bytes(out, size, data, position, count)
                    position, size = position + count, size + count
                    after_space = (spaces >> np.uint64(count - 1)) & ONE == ONE
                    if count == BLOCK or position == end:
                        continue
            taken = longest_symbol(symbols, data, position, end)
            replaced, first = (0, 0) if taken else _longest_rule(units, data, position, end)
            if replaced:
                last = first
                while replacements[np.uint64(last)]:
                    last += 1
                if size + last - first + end - position >= len(out):
                    return False
                size, after_space = _append(out, size, replacements, first, last, after_space)
                position += replaced
            else:
                stop = min(position + (taken or character_size(data[np.uint64(position)])), end)
                size, after_space = _append(out, size, data, position, stop, after_space)
                position = stop
            after_space &= collapses_spaces
        while collapses_spaces and size > offsets[row] and out[size - 1] == _SPACE:
            size -= 1
        offsets[row + 1] = size
    return True


@inline
def _cuts(data: Bytes, position: int, end: int, at_marks: bool) -> np.uint64:
    block, previous = load_block(data, position), load_block(data, position - 1)
    cuts = equal(block, _SPACE) & ~equal(previous, _SPACE)
    if at_marks:
        cuts |= (between(block, 33, 47) | between(block, 58, 64)) & between(with_bits(previous, 32), 97, 122)
    return cuts & lowest(end - position)


@kernel
def split_words(data: Bytes, starts: Ints, ends: Ints, at_marks: bool) -> tuple[Ints, Bounds]:
    """Words with the spaces before them, as pieces (see `kernels.interning`). `at_marks` also cuts at `MARK_CUT`."""
    data = borrowed(data)
    offsets = np.zeros(len(starts) + 1, np.int64)
    for row in range(len(starts)):
        offsets[row + 1] = offsets[row] + (starts[row] < ends[row])
        for position in range(starts[row] + 1, ends[row], BLOCK):
            offsets[row + 1] += count_bits(_cuts(data, position, ends[row], at_marks))
    bounds = np.empty(2 * offsets[-1] + 32, np.uint32)
    for row in range(len(starts)):
        start, end, size = starts[row], ends[row], 2 * offsets[row] + 1
        bounds[size - 1] = 0
        for position in range(start + 1, end, BLOCK):
            cuts = _cuts(data, position, end, at_marks)
            written, size = size, size + 2 * count_bits(cuts)
            while written < size:
                for index in range(0, 32, 2):
                    cut = position - start + trailing_zeros(cuts)
                    bounds[np.uint64(written + index)] = bounds[np.uint64(written + index + 1)] = cut
                    cuts = without_first(cuts)
                written += 32
        bounds[size] = end - start
    return offsets, bounds[: 2 * offsets[-1]]
