"""The n-grams that come more than once in a document.

They are listed in `places` (the index of the first word, counted from the document's start) and `labels` (equal for
equal n-grams, and rising in order of first appearance). Document `row` has the entries from `firsts[row]` to
`lasts[row]`.
"""

import numpy as np

from curator_core.kernels.blocks import signed
from curator_core.kernels.interning import Ids
from curator_core.kernels.jit import Ints, kernel
from curator_core.kernels.sequences import Values

_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_ROOMY = 1 << 20


@kernel
def _table_bits(entries: int) -> int:
    """Room for four slots an entry, so that few collide, until memory matters more."""
    bits = 2
    while 1 << bits < entries + min(3 * entries, max(_ROOMY, entries >> 2)):
        bits += 1
    return bits


@kernel
def find_repeats(
    ids: Ids, starts: Ints, ends: Ints, n: int, places: Ids, labels: Ids, firsts: Ints, lasts: Ints
) -> tuple[Ids, Ids, Ints, Ints, Ints]:
    """The repeated n-grams, as places, labels and offsets; then each document's commonest, as a place and a count.

    For n above 2, the last four arguments list the repeated (n-1)-grams: an n-gram can repeat only where both of its
    (n-1)-grams do. Of equally common n-grams the first is taken.
    """
    total, most = 0, 0
    for row in range(len(starts)):
        entries = ends[row] - starts[row] if n <= 2 else lasts[row] - firsts[row]
        total, most = total + entries, max(most, entries)
    new_places, new_labels = np.empty(total + 1, np.uint32), np.empty(total + 1, np.uint32)
    offsets = np.zeros(len(starts) + 1, np.int64)
    top_places, top_counts = np.zeros(len(starts), np.int64), np.zeros(len(starts), np.int64)
    table = np.empty(1 << _table_bits(most), np.uint32)
    keys, counts = np.empty(most + 2, np.uint64), np.empty(most + 2, np.uint32)
    size = 0
    for row in range(len(starts)):
        start, stop = starts[row], size
        if n <= 2:
            for place in range(ends[row] - start - n + 1):
                new_places[np.uint64(stop)], new_labels[np.uint64(stop)] = place, ids[np.uint64(start + place)]
                stop += 1
        else:
            for index in range(firsts[row], lasts[row] - 1):
                place = places[np.uint64(index)]
                new_places[np.uint64(stop)], new_labels[np.uint64(stop)] = place, labels[np.uint64(index)]
                stop += places[np.uint64(index + 1)] == place + 1

        bits = _table_bits(stop - size)
        shift, wrap = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
        for slot in range(1 << bits):
            table[slot] = 0
        fresh = 1
        for index in range(size, stop):
            last_word = ids[np.uint64(start + new_places[np.uint64(index)] + n - 1)]
            key = (np.uint64(new_labels[np.uint64(index)]) << _HALF) | np.uint64(last_word)
            # An empty slot leads to keys[0]. Whether the key is new, which can't be predicted, then needs no branch.
            keys[0], keys[np.uint64(fresh)], counts[np.uint64(fresh)] = key, key, 0
            probe = (key * _ODD) >> shift
            while keys[table[probe]] != key:
                probe = (probe + np.uint64(1)) & wrap
            is_new = table[probe] == 0
            label = np.uint32(table[probe] | (fresh & -signed(is_new)))
            table[probe], new_labels[np.uint64(index)] = label, label
            counts[label] += 1
            fresh += is_new

        top_place, top_count = 0, signed(ends[row] - start >= n)
        for index in range(size, stop):
            place, label = new_places[np.uint64(index)], new_labels[np.uint64(index)]
            new_places[np.uint64(size)], new_labels[np.uint64(size)] = place, label
            size += counts[label] > 1
            if counts[label] > top_count:
                top_place, top_count = place, signed(counts[label])
        offsets[row + 1], top_places[row], top_counts[row] = size, top_place, top_count
    return new_places[:size], new_labels[:size], offsets, top_places, top_counts


@kernel
def covered_characters(
    ids: Ids, starts: Ints, lengths: Values, n: int, places: Ids, labels: Ids, firsts: Ints, lasts: Ints
) -> Ints:
    """The length of the words, and of the spaces between them, that lie in an n-gram's second or later appearance."""
    sums = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        total, newest, covered = 0, 0, 0
        for index in range(firsts[row], lasts[row]):
            if labels[index] > newest:
                newest = labels[index]
                continue
            first, end = max(signed(places[index]), covered), places[index] + n
            for place in range(first, end):
                total += lengths[ids[np.uint64(starts[row] + place)]]
            total, covered = total + min(end - first, n - 1), end
        sums[row] = total
    return sums


@kernel
def skipped_characters(
    ids: Ids, starts: Ints, ends: Ints, lengths: Values, n: int, places: Ids, labels: Ids, firsts: Ints, lasts: Ints
) -> Ints:
    """The length of the words that a reader skips who jumps over each n-gram that they have already read."""
    sums = np.empty(len(starts), np.int64)
    most = 0
    for row in range(len(starts)):
        most = max(most, ends[row] - starts[row])
    is_read = np.empty(most + 1, np.bool_)
    for row in range(len(starts)):
        for index in range(firsts[row], lasts[row]):
            is_read[labels[index]] = False
        total, resume = 0, 0
        for index in range(firsts[row], lasts[row]):
            if places[index] >= resume:
                if is_read[labels[index]]:
                    resume = places[index] + n
                    for place in range(resume - n, resume):
                        total += lengths[ids[np.uint64(starts[row] + place)]]
                is_read[labels[index]] = True
        sums[row] = total
    return sums
