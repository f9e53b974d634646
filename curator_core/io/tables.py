"""Batches of records that are, or become, an Arrow table."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.data.nested import with_column
from curator_core.data.records import TableRecords
from curator_core.data.texts import Texts, is_text
from curator_core.data.trail import Unreadable
from curator_core.errors import InputError
from curator_core.io.reading import MAX_BATCH_RECORDS, MAX_RECORD_BYTES, TOO_LARGE, Request, missing_text
from curator_core.kernels.jit import Ints

_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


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
    numbers = np.array([row.number for row in rows], np.int64)
    return batch_of(pa.table(columns), numbers, unreadable, request), [row.remark for row in rows]


def batch_of(table: pa.Table, numbers: Ints, unreadable: list[Unreadable], request: Request) -> Batch:
    return Batch(
        TableRecords(table),
        request.text_field,
        id_field=request.id_field,
        file=request.name,
        numbers=numbers,
        unreadable=unreadable,
    )


def refuse_repeated_columns(columns: Iterable[str], file: str) -> None:
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{file} has more than one column named {repeated[0]!r}.")


def encoding_fault(content: bytes) -> str | None:
    """Why the bytes are not UTF-8, if they are not."""
    if not content.isascii():
        try:
            content.decode()
        except UnicodeDecodeError as error:
            return f"byte {error.start + 1} is not UTF-8"
    return None


def table_batch(table: pa.Table, first_number: int, request: Request) -> Batch:
    causes: dict[int, str] = {}
    if request.text_required and len(table):
        table = _with_text(table, request)
        causes = _text_faults(TableRecords(table).texts(request.text_field), request.text_field)
    causes = _encoding_faults(table) | causes
    faulty = sorted(causes)
    unreadable = [Unreadable(first_number + row, causes[row], _as_json(table, row)) for row in faulty]
    good = np.delete(np.arange(len(table)), faulty)
    return batch_of(take_rows(table, good), first_number + good, unreadable, request)


def take_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    if len(rows) == table.num_rows:
        return table
    plain = pa.schema(map(without_views, table.schema))
    return table.take(rows) if plain == table.schema else table.cast(plain).take(rows).cast(table.schema)


def without_views(field: pa.Field) -> pa.Field:
    """Arrow can't pick rows of a view column, but it can of the same strings laid out plainly."""
    kind = field.type
    members = [without_views(kind.field(index)) for index in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(members))
    if pa.types.is_map(kind):
        return field.with_type(pa.map_(*members[0].type, kind.keys_sorted))
    if pa.types.is_fixed_size_list(kind):
        return field.with_type(pa.list_(members[0], kind.list_size))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return field.with_type((pa.list_ if pa.types.is_list(kind) else pa.large_list)(members[0]))
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return field.with_type(pa.large_string() if is_text(kind) else pa.large_binary())
    return field


def _with_text(table: pa.Table, request: Request) -> pa.Table:
    """The table with a text column of strings. Some writers store them as plain bytes."""
    field, column = request.text_field, TableRecords(table).column(request.text_field)
    if column is None:
        raise InputError(f"{request.name}: {missing_text(field, table.column_names)}")
    if column.type in _BINARY_TYPES:
        return with_column(table, field, column.cast(pa.large_binary()).combine_chunks().view(pa.large_string()))
    if not is_text(column.type) and not pa.types.is_null(column.type):
        raise InputError(f"{request.name}: the field {field!r} is not a string but {column.type}.")
    return table


def _text_faults(texts: Texts, field: str) -> dict[int, str]:
    causes = dict.fromkeys(np.flatnonzero(texts.len_bytes > MAX_RECORD_BYTES).tolist(), TOO_LARGE)
    return causes | dict.fromkeys(np.flatnonzero(texts.is_null()).tolist(), f"the field {field!r} is null")


def _encoding_faults(table: pa.Table) -> dict[int, str]:
    causes: dict[int, str] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not _is_valid(column):
            bad_rows = [row for row in range(len(column)) if not _is_valid(_cell(column, row))]
            causes |= dict.fromkeys(bad_rows, f"the field {name!r} holds a byte that is not UTF-8")
    return causes


def _cell(column: pa.ChunkedArray, row: int) -> pa.Array:
    """A copy. A slice of a list or struct would be validated along with the rest."""
    return pa.concat_arrays(column.slice(row, 1).chunks)


def _is_valid(column: pa.Array | pa.ChunkedArray) -> bool:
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
            values[name] = str(Texts.of(column).concatenated().data, "utf-8", "surrogateescape")
        else:
            values[name] = column[0].as_py() if _is_valid(_cell(column, 0)) else None
    return json.dumps(values, ensure_ascii=False, default=str).encode("utf-8", "surrogateescape")
