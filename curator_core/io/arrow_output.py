"""A batch's living documents as an Arrow table."""

import numpy as np
import pandas as pd
import pyarrow as pa

from curator_core.data.batch import Batch, on_host
from curator_core.data.nested import with_column, without_column
from curator_core.data.records import TableRecords
from curator_core.data.texts import Texts, is_text
from curator_core.io.json_objects import without
from curator_core.io.json_records import JsonRecords
from curator_core.io.json_values import Spelled, encode_column, first_bytes
from curator_core.io.tables import take_rows

REST_COLUMN = "other_fields"
JSON_TEXT = pa.json_(pa.large_string())


def to_table(batch: Batch, named_fields: tuple[str, ...] = ()) -> pa.Table:
    """A table keeps its columns and types. JSON gets one schema whatever its records hold: see `_from_json`."""
    if isinstance(batch.records, JsonRecords):
        return _from_json(batch, batch.records, named_fields)
    assert isinstance(batch.records, TableRecords)
    table = batch.records.table
    table = take_rows(table.drop_columns([name for name in batch.dropped if name in table.column_names]), batch.rows)
    for field in batch.changes:
        table = with_column(table, field, to_arrow(on_host(batch.values(field))))
    for field in sorted(batch.dropped.difference(batch.records.fields())):
        table = without_column(table, field)
    # The metadata describes the columns as they were read, and pandas would apply a stored index to other rows.
    return table.replace_schema_metadata(None)


def to_arrow(values: Texts | pd.Series) -> pa.Array | pa.ChunkedArray:
    """A column in the Arrow type that holds its values exactly, or else as JSON text."""
    if isinstance(values, Texts):
        return values.to_arrow()
    if not pd.api.types.is_object_dtype(values.dtype):
        return pa.array(values, from_pandas=True)
    try:
        array = pa.array(values, from_pandas=True)
        spelled = encode_column(values)
        # A field that a record lacks reads back as null, which is the closest that a table comes.
        differs = encode_column(pa.chunked_array([array])).differs_from(spelled) & (spelled.len_bytes > 0)
        has_spelling = any(isinstance(value, Spelled) and value.spelling for value in values.tolist())
        if not differs.any() and not has_spelling and "struct<>" not in str(array.type):
            return array.cast(pa.large_string()) if is_text(array.type) else array
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        pass
    return json_text(values)


def json_text(values: pd.Series | pa.ChunkedArray) -> pa.Array:
    spellings = encode_column(values)
    return JSON_TEXT.wrap_array(Texts(*spellings.arrays, spellings.len_bytes == 0).to_arrow())


def _from_json(batch: Batch, records: JsonRecords, named_fields: tuple[str, ...]) -> pa.Table:
    """A string column for each field that the recipe names, a typed one for each that it writes, and the rest as JSON.

    A named field whose value is not a string stays in the JSON too, so nothing is lost.
    """
    rest, columns = records.lines.take(batch.rows), {}
    for field in dict.fromkeys(
        [batch.id_field, batch.text_field, *named_fields, *batch.changes, *sorted(batch.dropped)]
    ):
        moved = np.ones(len(batch), bool)
        if field in batch.changes:
            values = on_host(batch.values(field))
            columns[field] = to_arrow(values)
            if isinstance(values, Texts) and values.nulls is not None:
                moved = ~values.nulls | (first_bytes(records.spellings(field))[batch.rows] == ord('"'))
        elif field not in batch.dropped:
            strings = batch.texts(field)
            columns[field] = (records.labels(field).take(batch.rows) if field == batch.id_field else strings).to_arrow()
            moved = ~strings.is_null()
        rest = without(rest, field, moved)
    rest_column = REST_COLUMN
    while rest_column in columns:
        rest_column += "_"
    columns[rest_column] = rest.to_arrow()
    return pa.table(columns)
