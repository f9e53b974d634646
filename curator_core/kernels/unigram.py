"""Counting a unigram model's tokens exactly as SentencePiece does, with about one search for each distinct word.

SentencePiece finds a document's best path with one running float32 score, so its rounding, which grows along the
document, decides near ties: a word's tokens depend on the score at which the word is reached. The kernel carries that
same score. It searches a word with the same operations in the same order, and notes by how much each step of the
winning path led. When the word comes again, at a score too small for rounding to eat that lead, the same path must
win, and adding its pieces' scores gives the same bits as a search. Otherwise it searches again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.hints import borrowed, choose
from curator_core.kernels.interning import Ids
from curator_core.kernels.jit import Bytes, Ints, inline, kernel
from curator_core.kernels.piece_text import character_size
from curator_core.kernels.tries import Trie

_RESET = np.float32(100_000)
"""Past this, SentencePiece shifts its scores back to zero."""
_ROUNDING = 2.0**-24
"""The largest relative error of one float32 addition."""
_NEVER = np.float32(-np.inf)
# A word's row of notes: the running score below which they hold, its tokens, and its path's scores, padded with zeros.
_LIMIT, _TOKENS, _PATH, _WIDTH = 0, 1, 2, 8
_STEP = np.dtype([("best", np.float32), ("second", np.float32), ("last", np.int64)])
"""The best path to a position: its total, the runner-up's, and its last piece's size and node (0 if unknown)."""


class Unigram(NamedTuple):
    pieces: Trie
    unknown_score: np.float32
    largest_score: float
    """In magnitude, the unknown's included."""
    byte_fallback: bool


def count_tokens(ids: Ids, starts: Ints, ends: Ints, words: tuple[Bytes, Ints, Ints], model: Unigram) -> Ints:
    """The tokens of documents made of numbered words. No piece may reach across words, and no unknown start one."""
    notes = np.zeros((len(words[1]), _WIDTH), np.float32)
    lattice = np.empty((words[2] - words[1]).max(initial=0) + 1, _STEP)
    data, word_starts, word_ends = words
    pieces, unknown, largest, byte_fallback = model
    return _count_tokens(
        ids, starts, ends, data, word_starts, word_ends, notes, lattice, pieces, unknown, largest, byte_fallback
    )


@inline
def _offer(step: np.void, total: np.float32, node: int, size: int) -> None:
    best = step["best"]
    step["second"] = max(step["second"], min(total, best))
    step["best"] = max(total, best)
    step["last"] = choose(total > best, (size << 32) | node, step["last"])


@inline
def _search(
    data: Bytes, first: int, size: int, running: np.float32, pieces: Trie, unknown: np.float32, lattice: NDArray
) -> None:
    for position in range(size + 1):
        lattice[np.uint64(position)]["best"] = lattice[np.uint64(position)]["second"] = _NEVER
    lattice[0]["best"] = running
    start = frontier = 0
    while start < size:
        before = lattice[np.uint64(start)]["best"]
        if abs(before) > _RESET:
            for position in range(start, frontier + 1):
                lattice[np.uint64(position)]["best"] -= before
            before = np.float32(0)
        following = min(start + character_size(data[np.uint64(first + start)]), size)
        link, position, is_known = pieces[0]["link"], start, False
        while position < size:
            byte = data[np.uint64(first + position)]
            node = (link >> 8) + byte
            link, score = pieces[np.uint64(node)]["link"], pieces[np.uint64(node)]["value"]
            if link & 255 != byte:
                break
            position += 1
            _offer(lattice[np.uint64(position)], before + score, node, position - start)
            is_known |= (position == following) & (score > _NEVER)
        if not is_known:
            _offer(lattice[np.uint64(following)], before + unknown, 0, following - start)
        start, frontier = following, max(frontier, position, following)


@kernel
def _count_tokens(
    ids: Ids,
    starts: Ints,
    ends: Ints,
    data: Bytes,
    word_starts: Ints,
    word_ends: Ints,
    notes: NDArray[np.float32],
    lattice: NDArray[np.void],
    pieces: Trie,
    unknown_score: np.float32,
    largest_score: float,
    byte_fallback: bool,
) -> Ints:
    data, pieces, lattice = borrowed(data), borrowed(pieces), borrowed(lattice)
    counts = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        running, count = np.float32(0), 0
        for index in range(starts[row], ends[row]):
            word = ids[np.uint64(index)]
            if abs(running) < notes[word, _LIMIT]:
                count += int(notes[word, _TOKENS])
                for column in range(_PATH, _WIDTH):
                    running += notes[word, column]
                continue

            size = word_ends[word] - word_starts[word]
            _search(data, word_starts[word], size, running, pieces, unknown_score, lattice)
            position, tokens, column, lead, before_unknown = size, 0, _WIDTH, np.inf, False
            while position > 0:
                step = lattice[np.uint64(position)]
                node, length = np.uint32(step["last"]), step["last"] >> 32
                is_unknown = node == 0
                tokens += length if is_unknown and byte_fallback else not (is_unknown and before_unknown)
                lead = min(lead, np.float64(step["best"]) - step["second"])
                position, column, before_unknown = position - length, column - 1, is_unknown
                notes[word, np.uint64(max(column, _PATH))] = unknown_score if is_unknown else pieces[node]["value"]

            # No total within the word is further than `reach` from the running score. Each comes of at most `size`
            # additions, so two of them, in this search and in a later one, can't err by the lead below `limit`.
            reach = size * (largest_score + 1)
            highest = abs(running) + reach
            limit = min(np.float64(_RESET), 0.99 * lead / (2 * size * _ROUNDING) - highest) - reach
            notes[word, _LIMIT] = limit if column >= _PATH and highest < _RESET else 0
            notes[word, _TOKENS] = tokens
            for unused in range(_PATH, column):
                notes[word, unused] = 0
            running, count = lattice[size]["best"], count + tokens
        counts[row] = count
    return counts
