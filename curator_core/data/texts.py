"""A column of text in the form that kernels take."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from curator_core.kernels import spans
from curator_core.kernels.characters import count_bytes
from curator_core.kernels.jit import Bytes, Ints, Mask

STRING = pd.StringDtype("pyarrow", na_value=np.nan)
_CONTINUATION_BYTES = np.array([0x80, 0xBF])
_SURROGATE = re.compile("[\ud800-\udfff]")


class Scan(Protocol):
    """Something worked out from a column, such as its words, that can follow the column through a filter."""

    def take(self, rows: Ints) -> Self: ...


_Scan = TypeVar("_Scan", bound=Scan)


class Texts:
    """Documents as UTF-8 bytes with each one's bounds. Picking rows copies no text. A null reads as empty."""

    def __init__(self, data: Bytes, starts: Ints, ends: Ints, nulls: Mask | None = None) -> None:
        # One array type for every caller, so that each kernel is compiled once.
        self.data = data.view()
        self.data.flags.writeable = False
        self.starts = np.array(starts, np.int64)
        self.ends = np.array(ends, np.int64)
        self.nulls = nulls if nulls is not None and nulls.any() else None
        if self.nulls is not None:
            self.ends[self.nulls] = self.starts[self.nulls]
        self._scans: dict[Callable[[Texts], Any], Any] = {}

    @classmethod
    def packed(cls, data: Bytes, offsets: Ints, nulls: Mask | None = None) -> Texts:
        return cls(data, offsets[:-1], offsets[1:], nulls)

    @classmethod
    def joined(cls, pieces: Sequence[Any]) -> Texts:
        """From bytes, or other buffers of bytes."""
        offsets = np.zeros(len(pieces) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, pieces), np.int64, len(pieces)), out=offsets[1:])
        return cls.packed(np.frombuffer(b"".join(pieces), np.uint8), offsets)

    @classmethod
    def of(cls, values: Any) -> Texts:
        """From a pandas series, an Arrow array or a list of strings."""
        if isinstance(values, Texts):
            return values
        array = values if isinstance(values, pa.Array | pa.ChunkedArray) else _to_arrow(values)
        if isinstance(array, pa.ChunkedArray):
            array = array.cast(pa.large_string()) if is_text(array.type) else array
            array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        if array.null_count == len(array):
            return cls.packed(np.empty(0, np.uint8), np.zeros(len(array) + 1, np.int64), np.ones(len(array), bool))
        if not is_text(array.type):
            raise TypeError(f"Expected text, but the column holds {array.type}.")
        array = array.cast(pa.large_string())
        _, offsets, data = array.buffers()
        return cls.packed(
            np.frombuffer(data or b"", np.uint8),
            np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8),
            array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None,
        )

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def arrays(self) -> tuple[Bytes, Ints, Ints]:
        """The first three arguments of a kernel."""
        return self.data, self.starts, self.ends

    @property
    def len_bytes(self) -> Ints:
        return self.ends - self.starts

    @property
    def len_chars(self) -> Ints:
        return self.len_bytes - count_bytes(*self.arrays, _CONTINUATION_BYTES)

    def scan(self, build: Callable[[Texts], _Scan]) -> _Scan:
        """`build(self)`, worked out once and shared by all steps until the text changes."""
        if build not in self._scans:
            self._scans[build] = build(self)
        return self._scans[build]

    def has_scan(self, build: Callable[[Texts], Scan]) -> bool:
        return build in self._scans

    def set_scan(self, build: Callable[[Texts], _Scan], scan: _Scan) -> None:
        """For a step that knows what `build` would give."""
        self._scans[build] = scan

    def forget_scans(self) -> None:
        self._scans.clear()

    def take(self, rows: Ints) -> Texts:
        taken = Texts(self.data, self.starts[rows], self.ends[rows], None if self.nulls is None else self.nulls[rows])
        taken._scans = {build: scan.take(rows) for build, scan in self._scans.items()}
        return taken

    def replace(self, rows: Ints, replacements: Texts) -> Texts:
        """A column with other text in the given rows."""
        if not len(rows):
            return self
        starts, ends, replacements = self.starts.copy(), self.ends.copy(), replacements.compact()
        starts[rows], ends[rows] = replacements.starts + len(self.data), replacements.ends + len(self.data)
        nulls = self.is_null()
        nulls[rows] = replacements.is_null()
        return Texts(np.concatenate([self.data, replacements.data]), starts, ends, nulls)

    def is_null(self) -> Mask:
        return np.zeros(len(self), bool) if self.nulls is None else self.nulls.copy()

    def differs_from(self, other: Texts) -> Mask:
        return spans.differ(*self.arrays, *other.arrays) | (self.is_null() != other.is_null())

    def views(self) -> Iterator[memoryview]:
        """Each document's bytes, not copied. A list of many would keep the garbage collector busy."""
        return map(self.data.data.__getitem__, map(slice, self.starts.tolist(), self.ends.tolist()))

    def compact(self) -> Texts:
        """The documents end to end in a buffer that holds nothing else."""
        if self._is_packed() and self.ends[-1] - self.starts[0] == len(self.data):
            return self
        return Texts.packed(*spans.gather(*self.arrays, -1), self.nulls)

    def concatenated(self) -> Bytes:
        """The documents end to end."""
        return self.data[self.starts[0] : self.ends[-1]] if self._is_packed() else spans.gather(*self.arrays, -1)[0]

    def terminated(self, byte: int) -> Bytes:
        """The documents end to end, each followed by the byte."""
        are_spaced = (
            len(self) and self.ends[-1] < len(self.data) and np.array_equal(self.starts[1:], self.ends[:-1] + 1)
        )
        if are_spaced and (self.data[self.ends] == byte).all():
            return self.data[self.starts[0] : self.ends[-1] + 1]
        return spans.gather(*self.arrays, byte)[0]

    def _is_packed(self) -> bool:
        return len(self) > 0 and np.array_equal(self.starts[1:], self.ends[:-1])

    def to_arrow(self) -> pa.LargeStringArray:
        if self._is_packed():
            data, offsets = self.data, np.append(self.starts, self.ends[-1])
        else:
            data, offsets = spans.gather(*self.arrays, -1)
        valid = None if self.nulls is None else pa.py_buffer(np.packbits(~self.nulls, bitorder="little"))
        return pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(offsets), pa.py_buffer(data), valid)

    def to_series(self, like: pd.Series | None = None) -> pd.Series:
        """A series of strings, with the index and name of `like`."""
        array = pd.arrays.ArrowStringArray(self.to_arrow(), dtype=STRING)
        return pd.Series(array, copy=False) if like is None else pd.Series(array, like.index, name=like.name)

    def to_list(self) -> list[str]:
        """Python strings, for a library that needs them. A null gives the empty string."""
        return Texts(*self.arrays).to_arrow().to_numpy(zero_copy_only=False).tolist()


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def _to_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    try:
        return pa.array(values, from_pandas=True)
    except UnicodeEncodeError:
        return _to_arrow([_SURROGATE.sub("\ufffd", text) if isinstance(text, str) else text for text in values])
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise TypeError(f"Expected text, but the column holds other values too: {error}") from error
