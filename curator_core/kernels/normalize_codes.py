"""The character table in the form that normalize.cu reads: a code for each byte of a character.

A code says how many bytes of output its byte stands for, and whether one of them is the byte itself. The rest are
spaces. So "中" has the lengths 2, 1 and 2, and its first byte is `INDENTED`. Where the output has other bytes than the
character, an XOR changes them first. Only an output with more bytes, such as a Hangul syllable's, comes from a pool.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.character_table import (
    CODE_POINTS,
    ITSELF,
    LENGTH,
    MAX_GROWTH,
    PADDED,
    POOL_SHIFT,
    character_table,
)

BITS = {
    "SIZE": 0x03,
    "INDENTED": 0x04,  # The byte follows a space.
    "WRITTEN": 0x08,
    "POOLED": 0x10,  # Once changed, the character's first two bytes are a row of the pool.
    "CASE": 0x20,  # An ASCII byte's XOR.
    "STARTS_TOKEN": 0x80,
}
PAGE = 512
_CONTINUATIONS = slice(0x80, 0xC0)
Words = NDArray[np.uint32]


class Codes(NamedTuple):
    ascii: NDArray[np.uint8]
    """Each byte's code, and 0 beyond ASCII."""
    pages: Words
    """A trie of the other characters' UTF-8. The last 64 pages are those of the first bytes, from 0xC0 on.

    A page has a word for each value of the next byte: the codes of the character that ends there, the negative index
    of the page to go on in, or 0 for broken UTF-8. The XORs follow. Equal pages are kept once, so that a script takes
    little cache.
    """
    pool: Words
    """Rows of twelve bytes and how many of them count."""


@cache
def codes(do_lower: bool) -> Codes:
    table, pool = character_table(do_lower, []), bytearray(16)
    nodes, outputs = np.zeros((CODE_POINTS, 2), np.uint32), table.pool.data
    for sample in "中".encode(), "😀".encode():
        nodes[table.entries == ITSELF | len(sample)] = _encode(sample, sample, pool)
        nodes[table.entries == ITSELF | PADDED | len(sample) + 2] = _encode(sample, b" %b " % sample, pool)
    others = np.flatnonzero((table.entries & ITSELF == 0) & (table.entries & LENGTH != 0))
    nodes[others] = [
        _encode(chr(point).encode(), outputs[entry >> POOL_SHIFT :][: entry & LENGTH].tobytes(), pool)
        for point, entry in zip(others.tolist(), table.entries[others].tolist(), strict=True)
    ]
    ascii = np.zeros(256, np.uint8)
    ascii[:128] = nodes[:128, 0] | nodes[:128, 1]
    return Codes(ascii, _pages(nodes), np.frombuffer(pool, np.uint32))


def _encode(character: bytes, output: bytes, pool: bytearray) -> tuple[int, int]:
    """The codes of a character's bytes, and their XOR."""
    if output == b" ":
        return 1, 0
    is_padded = output[0] == output[-1] == ord(" ")
    spelled = output[1:-1] if is_padded else output
    if len(spelled) <= len(character):
        sizes = [BITS["WRITTEN"] | 1] * len(spelled)
        sizes[0] += is_padded * (BITS["INDENTED"] + 1)
        sizes[-1] += is_padded
    else:
        sizes = [min(len(output) - start, MAX_GROWTH) for start in range(0, len(output), MAX_GROWTH)]
        sizes[0] |= BITS["POOLED"]
        spelled = (len(pool) // 16).to_bytes(2, "little")
        pool += output.ljust(12) + len(output).to_bytes(4, "little")
    change = int.from_bytes(spelled, "little") ^ int.from_bytes(character[: len(spelled)], "little")
    return int.from_bytes(sizes, "little"), change


def _pages(nodes: Words) -> Words:
    """From the codes and XOR of each code point."""
    numbers: dict[bytes, int] = {}

    def parents(children: Words) -> Words:
        pages = [numbers.setdefault(page.tobytes(), 65 + len(numbers)) for page in children.reshape(-1, 128)]
        return np.array([(-page * PAGE, 0) for page in pages]).astype(np.uint32)

    # Indexed by the low six bits of a character's first two bytes.
    roots = np.zeros((64 * 64, 2), np.uint32)
    roots[0x80:0x800] = nodes[0x80:0x800]
    roots[0x820:0xC00] = parents(nodes[0x800:0x10000])
    roots[0xC10:0xD10] = parents(parents(nodes[0x10000:]))
    filled = np.frombuffer(b"".join([*reversed(numbers), roots.tobytes()]), np.uint32).reshape(-1, 64, 2)
    pages = np.zeros((len(filled), 2, PAGE // 2), np.uint32)
    pages[:, :, _CONTINUATIONS] = filled.transpose(0, 2, 1)
    return pages
