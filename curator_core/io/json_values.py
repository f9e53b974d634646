"""Columns of JSON spellings to pandas and back, so that a value comes out as it went in.

A column of spellings is a Texts. An empty spelling means that the record lacks the field.
"""

import json
import re
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from curator_core.data.garbage import collector_paused
from curator_core.data.texts import STRING, Texts, is_text
from curator_core.kernels import json_strings, spans
from curator_core.kernels.jit import Bytes

Kinds = frozenset[str]
IRREGULAR: Kinds = frozenset({"other"})
_KIND_BY_FIRST_BYTE = {ord('"'): "str", ord("n"): "null", ord("t"): "bool", ord("f"): "bool"}
_KIND_BY_FIRST_BYTE |= dict.fromkeys(b"-0123456789", "number")
_DTYPES: dict[str, tuple[Any, Any]] = {
    "str": (STRING, STRING),
    "bool": ("bool", "boolean"),
    "int": ("int64", "Int64"),
    "float": ("float64", "Float64"),
}
_DECODERS: dict[str, msgspec.json.Decoder[list[Any]]] = {
    "str": msgspec.json.Decoder(list[msgspec.Raw]),
    "int": msgspec.json.Decoder(list[Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None]),
    "float": msgspec.json.Decoder(list[float | None]),
}


class Spelled(float):
    """A number that remembers how it was written: `0.10`, `1e400`, `NaN`, or not at all."""

    __slots__ = ("spelling",)

    def __new__(cls, spelling: str) -> "Spelled":
        number = super().__new__(cls, spelling or "nan")
        number.spelling = spelling
        return number

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Spelled, (self.spelling,)

    spelling: str


MISSING = Spelled("")
"""Stands for a field that a record lacks. pandas sees NaN, and writers leave the field out."""


def first_bytes(spellings: Texts) -> Bytes:
    """What tells a value's kind; 0 for an absent one."""
    firsts = np.zeros(len(spellings), np.uint8)
    present = spellings.len_bytes > 0
    firsts[present] = spellings.data[spellings.starts[present]]
    return firsts


def strings_of(spellings: Texts) -> Texts:
    """The values that are strings, and null for the others."""
    return Texts.packed(*json_strings.unescape(*spellings.arrays), first_bytes(spellings) != ord('"'))


def kinds_of(spellings: Texts, is_strict: bool = False) -> Kinds:
    """The kinds of value in a column. Those of several batches are joined with `|`."""
    kinds = {_KIND_BY_FIRST_BYTE.get(byte, "other") for byte in np.unique(first_bytes(spellings)).tolist()}
    if kinds - {"null"} not in ({"number"}, {"str"}) or (is_strict and "str" in kinds):
        return frozenset(kinds)
    array = _as_array(spellings)
    # Refused are a lone surrogate, which Arrow can't hold, and a number past the type's range.
    for kind in ["str"] if "str" in kinds else ["int", "float"]:
        with suppress(msgspec.DecodeError):
            values = _DECODERS[kind].decode(array)
            if kind == "str" or msgspec.json.encode(values) == array:
                return frozenset(kinds - {"number"} | {kind})
    return IRREGULAR


def dtype_for(kinds: Kinds) -> Any:
    """A typed column where that loses nothing, and Python objects elsewhere."""
    kind, *others = kinds - {"null"} or {"other"}
    return object if others or kind not in _DTYPES else _DTYPES[kind]["null" in kinds]


def decode_column(spellings: Texts, dtype: Any = None) -> pd.Series:
    dtype = dtype_for(kinds_of(spellings)) if dtype is None else dtype
    if isinstance(dtype, pd.StringDtype):
        return strings_of(spellings).to_series()
    if dtype is not object:
        return pd.Series(msgspec.json.decode(_as_array(spellings)), dtype=dtype)
    present = np.flatnonzero(spellings.len_bytes)
    with collector_paused():
        decoded = _decode_exactly(_as_array(spellings.take(present)))
    values = np.empty(len(spellings), object)
    values.fill(MISSING)
    values[present] = np.fromiter(decoded, object, len(decoded))
    return pd.Series(values, dtype=object)


def encode_column(values: Texts | pd.Series | pa.ChunkedArray) -> Texts:
    if isinstance(values, pd.Series) and isinstance(values.dtype, pd.ArrowDtype | pd.StringDtype):
        values = pa.chunked_array(pa.array(values)) if len(values) else pa.chunked_array([], pa.null())
    if isinstance(values, pa.ChunkedArray) and is_text(values.type):
        values = Texts.of(values)
    if isinstance(values, Texts):
        nulls = np.flatnonzero(values.is_null())
        return Texts.packed(*json_strings.escape(*values.arrays)).replace(nulls, Texts.joined([b"null"] * len(nulls)))
    if isinstance(values, pd.Series) and isinstance(values.dtype, np.dtype) and values.dtype.kind in "biu":
        values = pa.chunked_array([values.to_numpy()])
    if isinstance(values, pa.ChunkedArray) and (pa.types.is_integer(values.type) or values.type == pa.bool_()):
        return Texts.of(values.cast(pa.large_string()).fill_null("null"))
    with collector_paused():
        return Texts.joined(list(map(_encode, values.tolist() if isinstance(values, pd.Series) else _objects(values))))


def _objects(column: pa.ChunkedArray) -> list[Any]:
    try:
        return column.to_pylist()
    except OverflowError as error:
        raise ValueError(
            f"A value of type {column.type} lies outside the years 1 to 9999, so write Parquet."
        ) from error


def _decode_exactly(array: bytes) -> list[Any]:
    if not _NEGATIVE_ZERO.search(array):
        with suppress(msgspec.DecodeError):
            return _decode_fast(array)
    return json.loads(array, parse_float=_parse_float, parse_int=_parse_int, parse_constant=Spelled)


def _as_array(spellings: Texts) -> bytes:
    return b"[" + spans.gather(*spellings.arrays, ord(","))[0][:-1].tobytes() + b"]"


def _parse_float(spelling: str) -> float:
    number = float(spelling)
    return number if msgspec.json.encode(number) == spelling.encode() else Spelled(spelling)


def _parse_int(spelling: str) -> int | float:
    # Python refuses to convert integers of thousands of digits.
    return Spelled(spelling) if spelling == "-0" or len(spelling) > 600 else int(spelling)


def _plain(value: Any) -> Any:
    if isinstance(value, Spelled):
        return msgspec.Raw(value.spelling or "null")
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return value.isoformat()
    raise TypeError(f"A value of type {type(value).__name__} can't be written as JSON.")


_NEGATIVE_ZERO = re.compile(rb"-0[\s,\]}]")
_decode_fast = msgspec.json.Decoder(float_hook=_parse_float).decode
_encode_fast = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode


def _encode(value: Any) -> bytes:
    if isinstance(value, Spelled):
        return value.spelling.encode()
    try:
        return _encode_fast(value)
    except UnicodeEncodeError:  # A lone surrogate, which only an escape can spell.
        return json.dumps(value, separators=(",", ":"), default=_plain).encode()
