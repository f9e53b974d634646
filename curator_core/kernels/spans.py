"""Moving, comparing and measuring runs of bytes."""

import numpy as np

from curator_core.kernels.jit import Bytes, Ints, Mask, copy_bytes, inline, kernel, load8


@inline
def same_bytes(left: Bytes, left_start: int, right: Bytes, right_start: int, count: int) -> bool:
    done = 0
    while done + 8 <= count and load8(left, left_start + done) == load8(right, right_start + done):
        done += 8
    while done < count and left[left_start + done] == right[right_start + done]:
        done += 1
    return done == count


@kernel
def gather(data: Bytes, starts: Ints, ends: Ints, terminator: int) -> tuple[Bytes, Ints]:
    """The spans laid end to end, with their offsets. Each is followed by the byte `terminator` unless that is -1."""
    extra = 1 if terminator >= 0 else 0
    offsets = np.zeros(len(starts) + 1, np.int64)
    for row in range(len(starts)):
        offsets[row + 1] = offsets[row] + ends[row] - starts[row] + extra
    packed = np.empty(offsets[-1], np.uint8)
    for row in range(len(starts)):
        copy_bytes(packed, offsets[row], data, starts[row], ends[row] - starts[row])
        if extra:
            packed[offsets[row + 1] - 1] = terminator
    return packed, offsets


@kernel
def differ(data: Bytes, starts: Ints, ends: Ints, other: Bytes, other_starts: Ints, other_ends: Ints) -> Mask:
    different = np.empty(len(starts), np.bool_)
    for row in range(len(starts)):
        size = ends[row] - starts[row]
        different[row] = size != other_ends[row] - other_starts[row] or not same_bytes(
            data, starts[row], other, other_starts[row], size
        )
    return different
