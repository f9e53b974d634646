"""Megatron's indexed data set: ids end to end in a `.bin` file, and where each document lies in an `.idx` file."""

import struct
from collections.abc import Callable
from typing import IO

import numpy as np

from curator_core.kernels.jit import Ints

_MAGIC, _VERSION = b"MMIDIDX\0\0", 1
_TYPE_CODES: dict[np.dtype, int] = {np.dtype("u1"): 1, np.dtype("<u2"): 8, np.dtype("<i4"): 4, np.dtype("<i8"): 5}


def smallest_type(largest_id: int) -> np.dtype:
    """Of the types that Megatron reads."""
    return next(dtype for dtype in _TYPE_CODES if largest_id <= np.iinfo(dtype).max)


class MegatronFiles:
    """Each document is one sequence."""

    def __init__(self, create: Callable[[str], IO[bytes]], dtype: np.dtype) -> None:
        self._bin, self._idx, self._dtype = create("bin"), create("idx"), dtype
        self._lengths = [np.empty(0, np.int64)]

    def append(self, ids: np.ndarray, lengths: Ints) -> None:
        self._bin.write(ids.astype(self._dtype, casting="equiv", copy=False).data)
        self._lengths.append(lengths)

    def close(self) -> None:
        lengths = np.concatenate(self._lengths)
        count = len(lengths)
        self._idx.write(_MAGIC + struct.pack("<QBQQ", _VERSION, _TYPE_CODES[self._dtype], count, count + 1))
        self._idx.write(lengths.astype("<i4").data)
        self._idx.write(((np.cumsum(lengths) - lengths) * self._dtype.itemsize).astype("<i8").data)
        self._idx.write(np.arange(count + 1, dtype="<i8").data)
