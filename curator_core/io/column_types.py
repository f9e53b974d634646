"""One Parquet schema for partitions or batches whose values differ in type."""

from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.records import LARGEST_EXACT_INTEGER
from curator_core.data.texts import is_text
from curator_core.io.arrow_output import JSON_TEXT, json_text, to_arrow
from curator_core.io.json_values import Spelled


@dataclass(frozen=True)
class Types:
    """Of one partition's or batch's table."""

    schema: pa.Schema
    rows: int
    past_floats: frozenset[str]
    """The columns with an integer that a float would round."""

    @classmethod
    def of(cls, table: pa.Table) -> "Types":
        return cls(table.schema, len(table), frozenset(n for n in table.column_names if _is_past_floats(table[n])))


def table_of(frame: pd.DataFrame) -> pa.Table:
    return pa.table({str(column): _to_column(values) for column, values in frame.items()})


def shared_schema(pieces: list[Types]) -> pa.Schema:
    """One type for each column. Where partitions hold different kinds of value, that is JSON text."""
    # An empty partition's types are only Dask's guess.
    schemas = [piece.schema for piece in [piece for piece in pieces if piece.rows] or pieces]
    fields = []
    for name in schemas[0].names:
        try:
            fields.append(pa.unify_schemas([pa.schema([schema.field(name)]) for schema in schemas]).field(0))
        except pa.ArrowException:
            kinds = {schema.field(name).type for schema in schemas} - {pa.null()}
            are_floats = kinds == {pa.int64(), pa.float64()} and not any(name in piece.past_floats for piece in pieces)
            kind = pa.float64() if are_floats else pa.large_string() if all(map(is_text, kinds)) else JSON_TEXT
            fields.append(pa.field(name, kind))
    return pa.schema(fields)


def retyped(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if not len(table):
        return pa.table([pa.nulls(0, field.type) for field in schema], schema=schema)
    columns = [
        json_text(table[field.name]) if field.type == JSON_TEXT != table[field.name].type else table[field.name]
        for field in schema
    ]
    return pa.table(columns, names=schema.names).cast(schema)


def _to_column(values: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Numbers are held as objects for their spelling (`1e-05`, or `0` beside `0.5`), of which Parquet has no need."""
    column = to_arrow(values)
    if column.type == JSON_TEXT and all(map(_is_exact_as_float, values.tolist())):
        return pa.array(values.to_numpy(np.float64, na_value=np.nan), from_pandas=True)
    return column


def _is_exact_as_float(value: Any) -> bool:
    if isinstance(value, Spelled) and value.spelling:
        return Decimal(value.spelling, Context(traps=[])) == Decimal(str(value))
    return value is None or isinstance(value, float) or (type(value) is int and abs(value) <= LARGEST_EXACT_INTEGER)


def _is_past_floats(column: pa.ChunkedArray) -> bool:
    extremes = pc.min_max(column).as_py().values() if column.type == pa.int64() else ()
    return any(abs(extreme or 0) > LARGEST_EXACT_INTEGER for extreme in extremes)
