"""Sentences as spaCy's sentencizer finds them: one starts at the first token after a stop that is not punctuation."""

import numpy as np

from curator_core.kernels.hints import borrowed
from curator_core.kernels.interning import Bounds, Ids
from curator_core.kernels.jit import Bytes, Ints, kernel
from curator_core.kernels.whitespace import space_width

WORD, PUNCTUATION, STOP = 0, 1, 2
KIND_BITS = 2


@kernel
def split_sentences(
    data: Bytes, starts: Ints, ends: Ints, ids: Ids, firsts: Ints, lasts: Ints, tokens: Ids, by_line: bool, room: int
) -> tuple[Ints, Bounds]:
    """The sentences of stripped documents, as pieces, of which there are at most `room`.

    `tokens` has each distinct token's size in bytes, shifted past its kind. With `by_line`, a newline cancels a stop.
    """
    data = borrowed(data)
    offsets, bounds = np.zeros(len(starts) + 1, np.int64), np.empty(2 * room, np.uint32)
    size = 0
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        position, after_stop = start, False
        bounds[size] = 0
        for index in range(firsts[row], lasts[row]):
            token = np.int64(tokens[ids[np.uint64(index)]])
            kind, gap = token & ((1 << KIND_BITS) - 1), position
            position += data[np.uint64(position)] == 32
            # One space only parts two tokens. Any other whitespace is a token itself, and may start a sentence.
            blank = position
            while not 32 < data[np.uint64(position)] < 0xC2:
                width = space_width(data, position)
                if not width:
                    break
                after_stop &= not (by_line and data[position] == 10)
                position += width
            if after_stop and (kind == WORD or position > blank):
                bounds[size + 1], bounds[size + 2] = gap - start, blank - start
                size, after_stop = size + 2, False
            after_stop |= kind == STOP
            position += token >> KIND_BITS
        bounds[size + 1] = end - start
        size += 2
        offsets[row + 1] = size >> 1
    return offsets, bounds[:size]
