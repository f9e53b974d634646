"""Replacing spans of documents."""

import numpy as np

from curator_core.kernels.jit import Bytes, Ints, copy_bytes, kernel


@kernel
def splice(
    data: Bytes, starts: Ints, ends: Ints, cuts: Ints, new: Bytes, new_starts: Ints, new_ends: Ints
) -> tuple[Bytes, Ints]:
    """The documents laid end to end, with `new[new_starts[i]:new_ends[i]]` in place of the span `cuts[i]`.

    A cut is a row, a start and an end within that document. They are in order, and one that overlaps the one before
    only extends it.
    """
    out = np.empty((ends - starts).sum() + (new_ends - new_starts).sum(), np.uint8)
    offsets = np.zeros(len(starts) + 1, np.int64)
    size, cut = 0, 0
    for row in range(len(starts)):
        position = starts[row]
        while cut < len(cuts) and cuts[cut, 0] == row:
            unchanged = starts[row] + cuts[cut, 1] - position
            if unchanged >= 0:
                copy_bytes(out, size, data, position, unchanged)
                copy_bytes(out, size + unchanged, new, new_starts[cut], new_ends[cut] - new_starts[cut])
                size += unchanged + new_ends[cut] - new_starts[cut]
            position = max(position, starts[row] + cuts[cut, 2])
            cut += 1
        copy_bytes(out, size, data, position, ends[row] - position)
        size += ends[row] - position
        offsets[row + 1] = size
    return out[:size], offsets
