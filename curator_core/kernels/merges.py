"""Counting the tokens that a SentencePiece BPE model gives single words."""

import numpy as np

from curator_core.kernels.hints import borrowed
from curator_core.kernels.jit import Bytes, Ints, inline, kernel
from curator_core.kernels.piece_text import character_size, longest_symbol
from curator_core.kernels.tries import Trie

LEFT_OUT = -1
_LONGEST_WORD = 256
"""In bytes. Finding the best pair takes a look at all of them, which is quickest only while they are few."""
_NEVER = np.float32(-np.inf)


@inline
def _follow(pieces: Trie, node: int, data: Bytes, start: int, end: int) -> int:
    """The node that the bytes lead to from `node`, or -1."""
    while node >= 0 and start < end:
        byte = data[np.uint64(start)]
        child = (pieces[np.uint64(node)]["link"] >> 8) + byte
        node, start = (child if pieces[np.uint64(child)]["link"] & 255 == byte else -1), start + 1
    return node


@inline
def _rank(pieces: Trie, node: int) -> np.float32:
    return pieces[np.uint64(node)]["value"] if node >= 0 else _NEVER


@kernel
def count_merged(data: Bytes, starts: Ints, ends: Ints, pieces: Trie, symbols: Trie, byte_fallback: bool) -> Ints:
    """The pair with the highest value in `pieces` merges first, the leftmost of equals.

    A word that is long, or holds one of the user-defined `symbols`, is `LEFT_OUT`.
    """
    data, pieces, symbols = borrowed(data), borrowed(pieces), borrowed(symbols)
    counts = np.full(len(starts), LEFT_OUT, np.int64)
    # For each token so far: where it starts, its node, and the node and rank of its merge with the next.
    cuts, nodes = np.empty(_LONGEST_WORD + 1, np.int64), np.empty(_LONGEST_WORD, np.int64)
    pairs, ranks = np.empty(_LONGEST_WORD, np.int64), np.empty(_LONGEST_WORD, np.float32)
    for word in range(len(starts)):
        position, end, count = starts[word], ends[word], 0
        if end - position > _LONGEST_WORD:
            continue
        while position < end and not longest_symbol(symbols, data, position, end):
            following = min(position + character_size(data[position]), end)
            cuts[count], nodes[count] = position, _follow(pieces, 0, data, position, following)
            position, count = following, count + 1
        if position < end:
            continue
        cuts[count] = end
        first, stop = 0, count - 1
        while count > 1:
            for left in range(first, stop):
                pairs[left] = _follow(pieces, nodes[left], data, cuts[left + 1], cuts[left + 2])
                ranks[left] = _rank(pieces, pairs[left])
            best = 0
            for left in range(1, count - 1):
                best = left if ranks[left] > ranks[best] else best
            if ranks[best] == _NEVER:
                break
            nodes[best], count = pairs[best], count - 1
            for moved in range(best + 1, count):
                cuts[moved], nodes[moved] = cuts[moved + 1], nodes[moved + 1]
                pairs[moved], ranks[moved] = pairs[moved + 1], ranks[moved + 1]
            cuts[count] = end
            first, stop = max(best - 1, 0), min(best + 1, count - 1)
        tokens, after_unknown = 0, False
        for token in range(count):
            is_unknown = _rank(pieces, nodes[token]) == _NEVER
            size = cuts[token + 1] - cuts[token]
            tokens += size if is_unknown and byte_fallback else not (is_unknown and after_unknown)
            after_unknown = is_unknown
        counts[word] = tokens
    return counts
