"""A batch's living documents as JSON Lines."""

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw

from curator_core.data.batch import Batch, on_host
from curator_core.data.records import TableRecords
from curator_core.data.texts import STRING, Texts
from curator_core.io import json_objects
from curator_core.io.arrow_output import to_table
from curator_core.io.json_records import JsonRecords
from curator_core.io.json_values import encode_column
from curator_core.kernels.jit import Bytes, Mask
from curator_core.kernels.line_bounds import trim
from curator_core.kernels.spans import gather

Columns = dict[str, Texts | pd.Series | pa.ChunkedArray]
_encoder = msgspec.json.Encoder()


def json_lines(batch: Batch) -> Bytes | bytes:
    if isinstance(batch.records, JsonRecords):
        return _edited_lines(batch, batch.records)
    assert isinstance(batch.records, TableRecords)
    table = to_table(batch)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    # What a step wrote is spelled from its own values, which Arrow may have no type for.
    columns |= {field: on_host(batch.values(field)) for field in batch.changes if field in columns}
    return columns_to_lines(columns, len(batch))


def columns_to_lines(columns: Columns, rows: int) -> Bytes:
    members = _with_members(pa.repeat(_text(""), rows), columns)
    # The first member's comma is the one too many.
    bodies = Texts(members.data, members.starts + (members.len_bytes > len("}\n")), members.ends).to_arrow()
    return Texts.of(pc.binary_join_element_wise(_text("{"), bodies, _text(""))).concatenated()


def _with_members(heads: pa.Array, columns: Columns) -> Texts:
    """Each head, then `,"name":value` for each value that is present, then the end of the object and the line."""
    parts = [heads]
    for name, values in columns.items():
        spellings = encode_column(values)
        key = _text(f",{_encoder.encode(str(name)).decode()}:")
        present = spellings.len_bytes > 0
        parts += [key if present.all() else pc.if_else(present, key, _text("")), spellings.to_arrow()]
    return Texts.of(pc.binary_join_element_wise(*parts, _text("}\n"), _text("")))


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def _edited_lines(batch: Batch, records: JsonRecords) -> Bytes | bytes:
    """A record that no step changed is copied whole. In the others, so is each value that no step changed."""
    lines = records.lines.take(batch.rows)
    only_adds = batch.changes and not batch.dropped and not any(map(records.may_have, batch.changes))
    # After `{` alone, a comma would be one too many.
    if only_adds and np.less(*trim(lines.data, lines.starts + 1, lines.ends - 1)).all():
        unclosed = Texts(lines.data, lines.starts, lines.ends - 1).to_arrow()
        return _with_members(unclosed, {field: on_host(batch.values(field)) for field in batch.changes}).concatenated()
    edits = [(field, *_edit(batch, records, field)) for field in batch.changes]
    edits += [(field, Texts.joined([b""] * len(batch)), np.ones(len(batch), bool)) for field in sorted(batch.dropped)]
    rows = np.flatnonzero(np.logical_or.reduce([changed for *_, changed in edits])) if edits else np.arange(0)
    if not len(rows):
        return gather(*lines.arrays, ord("\n"))[0]
    objects = list(map(json_objects.decode, lines.take(rows).views()))
    for field, spellings, changed in edits:
        for fields, spelling, is_changed in zip(objects, spellings.take(rows).views(), changed[rows], strict=True):
            if is_changed:
                json_objects.put(fields, field, Raw(spelling))
    if len(rows) == len(lines):
        return _encoder.encode_lines(objects)
    output: list[object] = [Raw(view) for view in lines.views()]
    for row, fields in zip(rows.tolist(), objects, strict=True):
        output[row] = fields
    return _encoder.encode_lines(output)


def _edit(batch: Batch, records: JsonRecords, field: str) -> tuple[Texts, Mask]:
    """A changed field's spellings, and the documents in which its value is really another."""
    values = on_host(batch.values(field))
    if isinstance(values, Texts) or values.dtype == STRING:
        new = Texts.of(values)
        changed = new.differs_from(records.texts(field).take(batch.rows))
        if not isinstance(values, Texts):
            changed |= new.is_null()
        return encode_column(Texts(new.data, new.starts, np.where(changed, new.ends, new.starts), new.nulls)), changed
    spellings = encode_column(values)
    return spellings, spellings.differs_from(encode_column(records.series(field).take(batch.rows)))
