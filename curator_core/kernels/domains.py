"""Looking up a host, and each domain above it, in a list of millions."""

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.interning import mix
from curator_core.kernels.jit import Bytes, Ints, Mask, kernel

Hashes = NDArray[np.uint64]


@kernel
def hash_backwards(data: Bytes, starts: Ints, ends: Ints) -> Hashes:
    """Hashing from the end gives the hashes of a host's domains on the way to its own."""
    hashes = np.zeros(len(starts), np.uint64)
    for row in range(len(starts)):
        for position in range(ends[row] - 1, starts[row] - 1, -1):
            hashes[row] = mix(hashes[row], np.uint64(data[position]))
    return hashes


@kernel
def is_listed(data: Bytes, starts: Ints, ends: Ints, sorted_hashes: Hashes) -> Mask:
    listed = np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        state = np.uint64(0)
        for position in range(ends[row] - 1, starts[row] - 1, -1):
            state = mix(state, np.uint64(data[position]))
            if position == starts[row] or data[position - 1] == ord("."):
                index = np.searchsorted(sorted_hashes, state)
                listed[row] |= index < len(sorted_hashes) and sorted_hashes[index] == state
    return listed
