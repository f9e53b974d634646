"""Setting aside the unreadable rows of an Arrow table."""

import json

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.data.records import TableRecords
from curator_core.data.texts import Texts, is_text
from curator_core.data.trail import Unreadable
from curator_core.io.reading import MAX_RECORD_BYTES, Request, missing_text


def table_batch(records: TableRecords, first_number: int, request: Request) -> Batch:
    causes = _encoding_faults(records.table) | (_text_faults(records, request) if request.text_required else {})
    faulty = sorted(causes)
    unreadable = [Unreadable(first_number + row, causes[row], _as_json(records.table, row)) for row in faulty]
    good = np.delete(np.arange(len(records)), faulty)
    return Batch(
        TableRecords(take_rows(records.table, good)),
        request.text_field,
        id_field=request.id_field,
        file=request.name,
        numbers=first_number + good,
        unreadable=unreadable,
    )


def take_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    if len(rows) == table.num_rows:
        return table
    # Arrow can't pick rows of a view column, but it can of the same strings laid out plainly.
    plain = pa.schema(field.with_type(_PLAIN.get(field.type, field.type)) for field in table.schema)
    return table.take(rows) if plain == table.schema else table.cast(plain).take(rows).cast(table.schema)


_PLAIN = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def _text_faults(records: TableRecords, request: Request) -> dict[int, str]:
    field, column = request.text_field, records.column(request.text_field)
    if column is None:
        return dict.fromkeys(range(len(records)), missing_text(field, records.fields()))
    if not is_text(column.type):
        return dict.fromkeys(range(len(records)), f"the field {field!r} is not a string but {column.type}")
    texts = Texts.of(column)
    too_large = f"the record is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB"
    causes = dict.fromkeys(np.flatnonzero(texts.len_bytes > MAX_RECORD_BYTES).tolist(), too_large)
    return causes | dict.fromkeys(np.flatnonzero(texts.is_null()).tolist(), f"the field {field!r} is null")


def _encoding_faults(table: pa.Table) -> dict[int, str]:
    causes: dict[int, str] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not _is_valid(column):
            column = column.cast(pa.large_string(), safe=False) if is_text(column.type) else column
            bad_rows = [row for row in range(len(column)) if not _is_valid(column.take([row]))]
            causes |= dict.fromkeys(bad_rows, f"the field {name!r} holds a byte that is not UTF-8")
    return causes


def _is_valid(column: pa.ChunkedArray) -> bool:
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _as_json(table: pa.Table, row: int) -> bytes:
    """A row for the quarantine, with the bytes of its strings as they were."""
    values: dict[str, object] = {}
    for name, column in zip(table.column_names, table.slice(row, 1).columns, strict=True):
        if is_text(column.type) and not column.null_count:
            values[name] = str(Texts.of(column).views()[0], "utf-8", "surrogateescape")
        else:
            values[name] = column[0].as_py() if _is_valid(column.take([0])) else None
    return json.dumps(values, ensure_ascii=False, default=str).encode("utf-8", "surrogateescape")
