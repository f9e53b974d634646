"""Writing and removing a dotted field inside a column of objects."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.records import arrow_series, to_series
from curator_core.data.texts import Texts, is_text


def with_member(parents: pd.Series, path: str, values: Texts | pd.Series) -> pd.Series:
    """The objects with new values at `path`. As in a `Batch`, a null in Texts leaves what is no string as it was."""
    members = to_series(values)
    if _is_struct(parents) and not pd.api.types.is_object_dtype(members.dtype):
        table = with_column(pa.table({"top": pa.array(parents)}), f"top.{path}", pa.array(members, from_pandas=True))
        return arrow_series(table["top"])
    names, skipped = path.split("."), values.is_null() if isinstance(values, Texts) else [False] * len(values)
    objects = [
        parent if is_skipped and not isinstance(_get(parent, names), str) else _put(parent, names, member)
        for parent, member, is_skipped in zip(parents.tolist(), members.tolist(), skipped, strict=True)
    ]
    return pd.Series(objects, dtype=object)


def with_column(table: pa.Table, field: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    top, _, rest = field.partition(".")
    if field not in table.column_names and top in table.column_names and pa.types.is_struct(table[top].type):
        parent = table[top].combine_chunks()
        inner = with_column(_members(parent), rest, column)
        children = [child.combine_chunks() for child in inner.columns]
        nulls = parent.is_null()
        if all(member.nullable for member in inner.schema):
            nulls = pc.and_(nulls, pa.table([column.is_null()], ["null"])[0].combine_chunks())
        field, column = top, pa.StructArray.from_arrays(children, fields=list(inner.schema), mask=nulls)
    if field not in table.column_names:
        return table.append_column(field, column)
    stored = table[field].type
    if is_text(stored) and is_text(column.type):
        column = column.cast(stored.value_type).cast(stored) if pa.types.is_dictionary(stored) else column.cast(stored)
    return table.set_column(table.column_names.index(field), field, column)


def without_member(parents: pd.Series, path: str) -> pd.Series | None:
    """None if that leaves a struct with no fields."""
    if _is_struct(parents):
        table = without_column(pa.table({"top": pa.array(parents)}), f"top.{path}")
        return arrow_series(table["top"]) if table.num_columns else None
    return pd.Series([_remove(parent, path) for parent in parents.tolist()], dtype=parents.dtype)


def without_column(table: pa.Table, field: str) -> pa.Table:
    """A struct goes with its last field, since Parquet can't hold an empty one."""
    top, _, rest = field.partition(".")
    if field in table.column_names:
        return table.drop_columns(field)
    if top not in table.column_names or not pa.types.is_struct(table[top].type):
        return table
    parent = table[top].combine_chunks()
    inner = without_column(_members(parent), rest)
    if not inner.num_columns:
        return table.drop_columns(top)
    children = [child.combine_chunks() for child in inner.columns]
    column = pa.StructArray.from_arrays(children, fields=list(inner.schema), mask=parent.is_null())
    return table.set_column(table.column_names.index(top), top, column)


def _is_struct(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.ArrowDtype) and pa.types.is_struct(values.dtype.pyarrow_dtype)


def _members(structs: pa.StructArray) -> pa.Table:
    return pa.Table.from_arrays(structs.flatten(), schema=pa.schema(structs.type))


def _remove(parent: Any, path: str) -> Any:
    if not isinstance(parent, dict):
        return parent
    top, dot, rest = path.partition(".")
    return {
        name: _remove(value, rest) if dot and name == top else value for name, value in parent.items() if name != path
    }


def _get(value: Any, names: list[str]) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _put(parent: Any, names: list[str], value: Any) -> Any:
    if not names:
        return value
    if not isinstance(parent, dict):
        if pd.isna(parent) is not True:
            raise ValueError(f"Can't put the field {names[0]!r} inside {parent!r:.80}, which is not an object.")
        parent = {}
    return {**parent, names[0]: _put(parent.get(names[0]), names[1:], value)}
