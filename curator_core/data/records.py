"""Records as they were read. They never change: a batch keeps what steps did to them apart."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.backends import backend_of
from curator_core.data.cudf_bridge import to_host
from curator_core.data.texts import Texts, is_text

LARGEST_EXACT_INTEGER = 2**53
"""In a float."""


class Records(ABC):
    """A dotted field name reaches into nested objects, unless a field has that very name."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def fields(self) -> list[str]:
        """The top-level fields that any record has."""

    @abstractmethod
    def series(self, field: str) -> Any:
        """A field's values, null where a record lacks it."""

    def forget_scans(self) -> None:  # noqa: B027
        """Free what was worked out only to find fields."""

    def texts(self, field: str) -> Texts:
        return Texts.of(self._on_host(field))

    def labels(self, field: str) -> Texts:
        """A field's values spelled as text, whatever their type."""
        return labels_of(self._on_host(field))

    def _on_host(self, field: str) -> pd.Series:
        values = self.series(field)
        return values if backend_of(values) == "pandas" else to_host(values)


class TableRecords(Records):
    """Records from a file with a schema."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    def fields(self) -> list[str]:
        return list(self.table.column_names)

    def column(self, field: str) -> pa.ChunkedArray | None:
        if field in self.table.column_names:
            return self.table[field]
        top, *path = field.split(".")
        column = self.table[top] if top in self.table.column_names else None
        for name in path:
            if column is None or not pa.types.is_struct(column.type) or column.type.get_field_index(name) < 0:
                return None
            column = pc.struct_field(column, [name])
        return column

    def series(self, field: str) -> pd.Series:
        column = self.column(field)
        if column is None:
            return pd.Series([None] * len(self), dtype=object)
        return Texts.of(column).to_series() if is_text(column.type) else arrow_series(column)

    def texts(self, field: str) -> Texts:
        column = self.column(field)
        return Texts.of(pa.nulls(len(self)) if column is None else column)

    def labels(self, field: str) -> Texts:
        column = self.column(field)
        if column is None or is_text(column.type):
            return self.texts(field)
        if pa.types.is_integer(column.type):
            return Texts.of(column.cast(pa.large_string()))
        return Texts.of([None if value is None else _label(value) for value in column.to_pylist()])


class FrameRecords(Records):
    """A partition of a dataset, in pandas or cuDF."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def nbytes(self) -> int:
        return int(np.sum(self.frame.memory_usage(deep=True)))

    def fields(self) -> list[str]:
        return list(self.frame.columns)

    def series(self, field: str) -> Any:
        if field in self.frame.columns:
            values = self.frame[field]
            if backend_of(values) == "cudf":
                return values
            is_python_text = pd.api.types.is_object_dtype(values.dtype) and pd.api.types.infer_dtype(values) == "string"
            return Texts.of(values).to_series() if is_python_text else values
        parent, _, name = field.rpartition(".")
        if not parent:
            raise KeyError(f"There is no field {field!r}. The fields are: {', '.join(map(str, self.fields()))}.")
        values = [value.get(name) if isinstance(value, dict) else None for value in self._on_host(parent).tolist()]
        return FrameRecords(pd.DataFrame({name: pd.Series(values, dtype=object)})).series(name).pipe(inferred)


def inferred(objects: pd.Series) -> pd.Series:
    """Python objects in a typed column, unless that would round an integer such as a hash."""
    typed = objects.infer_objects()
    if typed.dtype == objects.dtype or typed.dtype.kind != "f":
        return typed
    large = objects[typed.abs() >= LARGEST_EXACT_INTEGER]
    return objects.where(typed.notna(), np.nan) if any(map(pd.api.types.is_integer, large)) else typed


def labels_of(values: pd.Series) -> Texts:
    spelled = values.astype("str")
    # One null or fraction turns all the integers of its batch into floats.
    return Texts.of(spelled.str.removesuffix(".0") if values.dtype.kind == "f" else spelled)


def _label(value: Any) -> str:
    try:
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeDecodeError:  # A hash or a UUID.
        return value.hex()


def arrow_series(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    """An Arrow column in pandas with its exact type."""
    return pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False)


def to_series(values: Any) -> Any:
    """Any column of values as a series."""
    if isinstance(values, Texts):
        return values.to_series()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return arrow_series(values)
    if isinstance(values, np.ndarray | list):
        return pd.Series(values)
    return values
