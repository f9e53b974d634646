"""Finding fixed strings, in time linear in the text. With `fold`, ASCII capitals in the text read as small letters."""

import numpy as np

from curator_core.kernels.blocks import BLOCK, equal, load_block, lowest, with_bits, without_first
from curator_core.kernels.interning import Bounds
from curator_core.kernels.jit import Bytes, Ints, inline, kernel, trailing_zeros

_COLON, _SLASH, _S, _H, _T, _P = b":/shtp"


@inline
def _folded(byte: int, fold: bool) -> int:
    return byte | (32 * (fold & (byte >= 65) & (byte <= 90)))


@kernel
def count_needles(
    data: Bytes, starts: Ints, ends: Ints, needles: Bytes, needle_starts: Ints, needle_ends: Ints, fold: bool
) -> Ints:
    """`text.count(needle)`, with one needle for all documents or one for each. An empty needle counts 0.

    This is the search of Knuth, Morris and Pratt. Between partial matches it skips ahead a block at a time.
    """
    counts = np.zeros(len(starts), np.int64)
    longest = 0
    for row in range(len(needle_starts)):
        longest = max(longest, needle_ends[row] - needle_starts[row])
    borders = np.zeros(longest + 1, np.int64)
    case = 32 * fold
    needle, size = 0, 0
    for row in range(len(starts)):
        if row < len(needle_starts):
            needle, size, matched = needle_starts[row], needle_ends[row] - needle_starts[row], 0
            for index in range(1, size):
                while matched and needles[needle + index] != needles[needle + matched]:
                    matched = borders[matched]
                matched += needles[needle + index] == needles[needle + matched]
                borders[index + 1] = matched
        if size == 0:
            continue
        middle, last = size >> 1, size - 1
        first_byte, middle_byte = needles[needle] | case, needles[needle + middle] | case
        last_byte = needles[needle + last] | case
        position, end = starts[row], ends[row]
        while position + last < end:
            found = equal(with_bits(load_block(data, position), case), first_byte) & lowest(end - last - position)
            found &= equal(with_bits(load_block(data, position + middle), case), middle_byte)
            found &= equal(with_bits(load_block(data, position + last), case), last_byte)
            if not found:
                position += BLOCK
                continue
            position, matched = position + trailing_zeros(found), 0
            while position < end:
                byte = _folded(data[np.uint64(position)], fold)
                position += 1
                while matched and byte != needles[np.uint64(needle + matched)]:
                    matched = borders[np.uint64(matched)]
                matched += byte == needles[np.uint64(needle + matched)]
                if matched == 0 or matched == size:
                    counts[row] += matched == size
                    break
    return counts


@kernel
def longest_affix(
    data: Bytes, starts: Ints, ends: Ints, needles: Bytes, firsts: Ints, lasts: Ints, at_end: bool, fold: bool
) -> Ints:
    """The size in bytes of the longest needle that each document starts (or ends) with; 0 for none."""
    # Needles with the same outermost byte are chained together. Links count from 1.
    heads, links = np.zeros(256, np.int64), np.zeros(len(firsts), np.int64)
    for needle in range(len(firsts)):
        if firsts[needle] < lasts[needle]:
            byte = needles[lasts[needle] - 1 if at_end else firsts[needle]]
            links[needle], heads[byte] = heads[byte], needle + 1
    sizes = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        link = heads[_folded(data[end - 1 if at_end else start], fold)] if start < end else 0
        while link:
            first, size, link = firsts[link - 1], lasts[link - 1] - firsts[link - 1], links[link - 1]
            if sizes[row] < size <= end - start:
                position, matched = end - size if at_end else start, 0
                while matched < size and _folded(data[position + matched], fold) == needles[first + matched]:
                    matched += 1
                if matched == size:
                    sizes[row] = size
    return sizes


@inline
def _is_url_byte(byte: int) -> bool:
    return (byte == 0x21) | ((byte >= 0x24) & (byte <= 0x5F)) | ((byte >= 0x61) & (byte <= 0x7A))


@kernel
def url_spans(data: Bytes, starts: Ints, ends: Ints, room: int) -> tuple[Ints, Bounds]:
    """The matches of `https?://[!$-_a-z]+`, NeMo Curator's URLs, as pieces. There are at most `room`."""
    offsets, bounds = np.zeros(len(starts) + 1, np.int64), np.empty(2 * room, np.uint32)
    size = 0
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        free = start
        for position in range(start + 4, end - 3, BLOCK):
            found = equal(load_block(data, position), _COLON) & equal(load_block(data, position + 1), _SLASH)
            found &= lowest(end - 3 - position)
            while found:
                colon = position + trailing_zeros(found)
                found = without_first(found)
                first, after = colon - 4 - (data[colon - 1] == _S), colon + 3
                if first < free or data[colon + 2] != _SLASH or not _is_url_byte(data[after]):
                    continue
                if (data[first], data[first + 1], data[first + 2], data[first + 3]) == (_H, _T, _T, _P):
                    while after < end and _is_url_byte(data[after]):
                        after += 1
                    bounds[size], bounds[size + 1] = first - start, after - start
                    free, size = after, size + 2
        offsets[row + 1] = size >> 1
    return offsets, bounds[:size]
