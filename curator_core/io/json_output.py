"""A batch's living documents as JSON Lines."""

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.batch import Batch, on_host
from curator_core.data.records import TableRecords
from curator_core.data.texts import STRING, Texts
from curator_core.io.arrow_output import to_table
from curator_core.io.json_objects import Objects, without
from curator_core.io.json_records import JsonRecords
from curator_core.io.json_values import encode_column
from curator_core.kernels.jit import Bytes, Mask

Columns = dict[str, Texts | pd.Series | pa.ChunkedArray]


def json_lines(batch: Batch) -> Bytes:
    if isinstance(batch.records, JsonRecords):
        return _edited_lines(batch, batch.records)
    assert isinstance(batch.records, TableRecords)
    table = to_table(batch)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    # What a step wrote is spelled from its own values, which Arrow may have no type for.
    columns |= {field: on_host(batch.values(field)) for field in batch.changes if field in columns}
    return columns_to_lines(columns, len(batch))


def columns_to_lines(columns: Columns, rows: int) -> Bytes:
    parts = [pa.repeat(_text(""), rows)]
    for name, values in columns.items():
        spellings = encode_column(values)
        key = _text(f",{msgspec.json.encode(str(name)).decode()}:")
        present = spellings.len_bytes > 0
        parts += [key if present.all() else pc.if_else(present, key, _text("")), spellings.to_arrow()]
    members = Texts.of(pc.binary_join_element_wise(*parts, _text("}\n"), _text("")))
    # The first member's comma is the one too many.
    bodies = Texts(members.data, members.starts + (members.len_bytes > len("}\n")), members.ends).to_arrow()
    return Texts.of(pc.binary_join_element_wise(_text("{"), bodies, _text(""))).concatenated()


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def _edited_lines(batch: Batch, records: JsonRecords) -> Bytes:
    """Whatever no step changed is copied."""
    lines = records.lines.take(batch.rows)
    for field in batch.changes:
        spellings, changed = _edit(batch, records, field)
        if changed.any():
            lines = Objects(lines).put(field, spellings, changed)
    for field in sorted(batch.dropped):
        lines = without(lines, field, np.ones(len(lines), bool))
    return lines.terminated(ord("\n"))


def _edit(batch: Batch, records: JsonRecords, field: str) -> tuple[Texts, Mask]:
    """A changed field's spellings, and the documents in which its value is really another."""
    values = on_host(batch.values(field))
    if isinstance(values, Texts) or values.dtype == STRING:
        new = Texts.of(values)
        changed = new.differs_from(records.texts(field).take(batch.rows))
        if not isinstance(values, Texts):
            changed |= new.is_null()
        return encode_column(Texts(new.data, new.starts, np.where(changed, new.ends, new.starts), new.nulls)), changed
    spellings, stored = encode_column(values), records.spellings(field).take(batch.rows)
    if stored.len_bytes.any():
        stored = encode_column(records.series(field).take(batch.rows))
    return spellings, spellings.differs_from(stored)
