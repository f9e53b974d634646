"""What the normalizer's CPU and GPU kernels both read: an output for each code point, and the special tokens.

`scripts/make_normalizer_table.py` writes the table: a 32-bit entry for each code point with case kept, the same for
lower-casing, and then a pool of output bytes. An entry's low four bits are the output's length. With `ITSELF` the
output is the character, between two spaces if `PADDED`. Otherwise it lies in the pool at `entry >> POOL_SHIFT`,
which is a multiple of four.
"""

import gzip
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.jit import Bytes

CODE_POINTS = 0x110000
LENGTH, ITSELF, PADDED, POOL_SHIFT = 0xF, 0x10, 0x20, 8
MAX_GROWTH = 3
"""No character or token comes out more than this many times as long."""


class CharacterTable(NamedTuple):
    do_lower: bool
    entries: NDArray[np.uint32]
    pool: Bytes
    trie: NDArray[np.int32]
    """`trie[state, byte]` is the next state, or 0 where no token goes on that way. A search starts in state 0."""
    token_at: NDArray[np.int32]
    """For each state, where in `tokens` the token that ends there begins, or -1."""
    tokens: Bytes
    longest_token: int


def character_table(do_lower: bool, tokens: Sequence[bytes]) -> CharacterTable:
    states: dict[bytes, int] = {b"": 0}
    keys = [token.lower() if do_lower else token for token in tokens]
    for key in keys:
        for length in range(1, len(key) + 1):
            states.setdefault(key[:length], len(states))
    trie, token_at = np.zeros((len(states), 256), np.int32), np.full(len(states), -1, np.int32)
    for prefix, state in list(states.items())[1:]:
        trie[states[prefix[:-1]], [prefix[-1], (prefix.upper() if do_lower else prefix)[-1]]] = state
    token_at[[states[key] for key in keys]] = np.cumsum([0, *map(len, keys)])[:-1]
    entries, pool = _shipped()
    spelled = np.frombuffer(b"".join(tokens), np.uint8)
    return CharacterTable(
        do_lower, entries[int(do_lower)], pool, trie, token_at, spelled, max(map(len, tokens), default=0)
    )


@cache
def _shipped() -> tuple[NDArray[np.uint32], Bytes]:
    content = gzip.decompress(files(__package__).joinpath("character_table.bin.gz").read_bytes())
    entries = np.frombuffer(content, np.uint32, 2 * CODE_POINTS)
    return entries.reshape(2, CODE_POINTS), np.frombuffer(content, np.uint8, offset=entries.nbytes)
