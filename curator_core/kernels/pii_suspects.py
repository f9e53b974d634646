"""The few stretches of text that could hold personal data, so that patterns need not look at the rest."""

import string

import numpy as np

from curator_core.kernels.blocks import BLOCK, NONE, between, equal, load_block, lowest, with_bits, without_first
from curator_core.kernels.findings import add_finding, as_table, no_findings
from curator_core.kernels.jit import Bytes, Ints, inline, kernel, trailing_zeros

ADDRESS, NUMBER, ACCOUNT, HEX_GROUPS, TOKEN, LABEL = range(6)
"""What a stretch looks like: `a@b`, digits in groups, `AB12`, `2abc:`, a long token, or the `-----B` of a PEM label."""

_DIGIT, _LETTER, _HEX, _ADDRESS, _TOKEN, _SEPARATOR = (1 << bit for bit in range(6))
_CLASSES = np.zeros(256, np.uint8)
for _class, _members in {
    _DIGIT: string.digits.encode(),
    _LETTER: string.ascii_letters.encode(),
    _HEX: string.hexdigits.encode(),
    _ADDRESS: (string.ascii_letters + string.digits + "._%+'-").encode() + bytes(range(0x80, 0xD7)),
    _TOKEN: (string.ascii_letters + string.digits + "._-").encode(),
    _SEPARATOR: b" .-/()\xc2\xa0\xe2\x80\x89\x90\x91\x92\x93\xaf",
}.items():
    _CLASSES[list(_members)] |= _class
_SHORTEST_TOKEN, _FEWEST_DIGITS, _WIDEST_GAP = 20, 7, 6
_LONGEST_NAME, _LONGEST_HOST = 128, 256


@inline
def _is(text: Bytes, position: int, kind: int) -> bool:
    return 0 <= position < len(text) and (_CLASSES[text[np.uint64(position)]] & kind) != 0


@inline
def _skip(text: Bytes, position: int, kind: int, step: int) -> int:
    while _is(text, position, kind):
        position += step
    return position


@inline
def _number(text: Bytes, position: int) -> tuple[int, bool]:
    """Where the groups of digits that begin here end, and whether there are enough for a phone or an IP address."""
    end, digits, dots = position, 0, 0
    while position < len(text) and position - end <= _WIDEST_GAP:
        if _is(text, position, _DIGIT):
            end, digits = position + 1, digits + 1
        elif not _is(text, position, _SEPARATOR):
            break
        dots += text[position] == 46
        position += 1
    return end, digits >= _FEWEST_DIGITS or (digits >= 4 and dots >= 3)


@inline
def _starts_account(text: Bytes, position: int) -> bool:
    is_country = _is(text, position - 1, _LETTER) and _is(text, position - 2, _LETTER)
    return is_country and _is(text, position + 1, _DIGIT) and not _is(text, position - 3, _LETTER | _DIGIT)


@inline
def _starts_hex_groups(text: Bytes, position: int) -> bool:
    return position + 5 < len(text) and text[position + 4] == 58 and _is(text, position + 3, _HEX)


@inline
def _run_starts(mask: np.uint64, following: np.uint64) -> np.uint64:
    """The bits that begin a run of 20 set bits, which may go on into the following block."""
    for shift in (1, 2, 4, 8, _SHORTEST_TOKEN - 16):
        mask &= (mask >> np.uint64(shift)) | (following << np.uint64(BLOCK - shift))
        following &= following >> np.uint64(shift)
    return mask


@inline
def _token_bytes(data: Bytes, position: int) -> np.uint64:
    block = load_block(data, position)
    return between(with_bits(block, 32), 97, 122) | between(block, 48, 57) | between(block, 45, 46) | equal(block, 95)


@kernel
def find_suspects(data: Bytes, starts: Ints, ends: Ints) -> Ints:
    """Shape, row, start and end of each stretch. Their total length is linear in the text's."""
    found = no_findings()
    for row in range(len(starts)):
        text = data[starts[row] : ends[row]]
        number_end, token_end, after_digit = 0, 0, NONE
        following = _token_bytes(text, 0)
        for base in range(0, len(text), BLOCK):
            block, tokens, following = load_block(text, base), following, _token_bytes(text, base + BLOCK)

            digits = between(block, 48, 57)
            marks, after_digit = digits & ~((digits << np.uint64(1)) | after_digit), digits >> np.uint64(BLOCK - 1)
            while marks:
                position, marks = base + trailing_zeros(marks), without_first(marks)
                if _starts_account(text, position):
                    add_finding(found, ACCOUNT, row, position - 2, position)
                if _starts_hex_groups(text, position):
                    add_finding(found, HEX_GROUPS, row, position, position + 1)
                if position >= number_end:
                    number_end, is_enough = _number(text, position)
                    if is_enough:
                        add_finding(found, NUMBER, row, max(position - 3, 0), number_end)

            marks = equal(block, 64)
            while marks:
                position, marks = base + trailing_zeros(marks), without_first(marks)
                start, end = _skip(text, position - 1, _ADDRESS, -1) + 1, _skip(text, position + 1, _ADDRESS, 1)
                if start < position < end - len("a.bc"):
                    start, end = max(start, position - _LONGEST_NAME), min(end, position + _LONGEST_HOST)
                    add_finding(found, ADDRESS, row, start, end)

            marks = _run_starts(tokens, following)
            while marks := marks & ~lowest(token_end - base):
                position = base + trailing_zeros(marks)
                token_end = _skip(text, position, _TOKEN, 1)
                add_finding(found, TOKEN, row, position, token_end)

            marks = equal(block, 45) & equal(load_block(text, base + 4), 45) & equal(load_block(text, base + 5), 66)
            while marks:
                position, marks = base + trailing_zeros(marks), without_first(marks)
                add_finding(found, LABEL, row, position, position + 1)
    return as_table(found)
