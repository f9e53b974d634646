"""Batches of records that are, or become, an Arrow table."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.data.records import TableRecords
from curator_core.data.texts import Texts, is_text
from curator_core.data.trail import Unreadable
from curator_core.io.reading import MAX_BATCH_RECORDS, MAX_RECORD_BYTES, TOO_LARGE, Request, missing_text


class Row(NamedTuple):
    number: int
    cells: Sequence[bytes]
    """Valid UTF-8, one for each field."""
    remark: str = ""


def gather_rows(
    rows: Iterable[Row | Unreadable], fields: Sequence[str], request: Request
) -> Iterator[tuple[Batch, list[str]]]:
    """Batches whose fields are all strings, each with its rows' remarks."""
    good: list[Row] = []
    bad: list[Unreadable] = []
    size = 0
    for row in rows:
        if isinstance(row, Row):
            good.append(row)
            size += sum(map(len, row.cells))
        else:
            bad.append(row)
            size += len(row.raw)
        if size >= request.batch_bytes or len(good) + len(bad) >= MAX_BATCH_RECORDS:
            yield _string_batch(good, bad, fields, request)
            good, bad, size = [], [], 0
    if good or bad:
        yield _string_batch(good, bad, fields, request)


def _string_batch(
    rows: list[Row], unreadable: list[Unreadable], fields: Sequence[str], request: Request
) -> tuple[Batch, list[str]]:
    columns = {name: Texts.joined([row.cells[index] for row in rows]).to_arrow() for index, name in enumerate(fields)}
    batch = Batch(
        TableRecords(pa.table(columns)),
        request.text_field,
        id_field=request.id_field,
        file=request.name,
        numbers=np.array([row.number for row in rows], np.int64),
        unreadable=unreadable,
    )
    return batch, [row.remark for row in rows]


def encoding_fault(content: bytes) -> str | None:
    """Why the bytes are not UTF-8, if they are not."""
    if not content.isascii():
        try:
            content.decode()
        except UnicodeDecodeError as error:
            return f"byte {error.start + 1} is not UTF-8"
    return None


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
    plain = pa.schema(field.with_type(PLAIN_TYPES.get(field.type, field.type)) for field in table.schema)
    return table.take(rows) if plain == table.schema else table.cast(plain).take(rows).cast(table.schema)


PLAIN_TYPES = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def _text_faults(records: TableRecords, request: Request) -> dict[int, str]:
    field, column = request.text_field, records.column(request.text_field)
    if column is None:
        return dict.fromkeys(range(len(records)), missing_text(field, records.fields()))
    if not is_text(column.type):
        return dict.fromkeys(range(len(records)), f"the field {field!r} is not a string but {column.type}")
    texts = Texts.of(column)
    causes = dict.fromkeys(np.flatnonzero(texts.len_bytes > MAX_RECORD_BYTES).tolist(), TOO_LARGE)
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
