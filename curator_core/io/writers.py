"""Writing batches to one file, in each output format."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from curator_core.data.batch import Batch
from curator_core.data.texts import is_text
from curator_core.io.arrow_output import to_table
from curator_core.io.column_types import Types, retyped, shared_schema
from curator_core.io.compression import compressing
from curator_core.io.json_output import json_lines

OutputFormat = Literal["jsonl", "jsonl.gz", "jsonl.zst", "parquet"]


class Writer(Protocol):
    def write(self, batch: Batch) -> None: ...

    def close(self) -> None: ...


def open_writer(
    file: IO[bytes], output_format: OutputFormat, named_fields: tuple[str, ...] = (), columns: pa.Schema | None = None
) -> Writer:
    """In Parquet, `named_fields` of JSON records get columns, and the file has all of `columns`.

    `file` is a local file in append mode, since Parquet starts again from its beginning if a column's type widens.
    """
    if output_format == "parquet":
        return _ParquetWriter(file, named_fields, columns)
    return _JsonWriter(file, output_format)


class _JsonWriter:
    def __init__(self, file: IO[bytes], output_format: str) -> None:
        self._stream = compressing(file, output_format)

    def write(self, batch: Batch) -> None:
        self._stream.write(memoryview(json_lines(batch)))  # type: ignore[arg-type]

    def close(self) -> None:
        self._stream.close()


class TableStream:
    """A Parquet file that takes its schema from the first table."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._writer: pq.ParquetWriter | None = None

    def write_table(self, table: pa.Table) -> None:
        if self._writer is None:
            # A dictionary of whole documents only costs time, as do their minimum and maximum.
            short = [name for name in table.column_names if table[name].nbytes < 64 * table.num_rows]
            self._writer = pq.ParquetWriter(
                self._file, table.schema, compression="zstd", use_dictionary=short, write_statistics=short
            )
        self._writer.write_table(table)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


class _ParquetWriter(TableStream):
    def __init__(self, file: IO[bytes], named_fields: tuple[str, ...], columns: pa.Schema | None) -> None:
        super().__init__(file)
        self._named_fields, self._columns = named_fields, columns
        self._past_floats: frozenset[str] = frozenset()

    def write(self, batch: Batch) -> None:
        table = to_table(batch, self._named_fields)
        table = table if self._columns is None else _padded(table, self._columns, batch.dropped)
        if self._writer is not None and table.schema != self._writer.schema:
            written = Types(self._writer.schema, 1, self._past_floats)
            table = _conformed(table, written.schema)
            schema = shared_schema([written, Types.of(table)])
            if schema != written.schema:
                self._rewrite(schema)
            table = retyped(table, schema)
        self._past_floats |= Types.of(table).past_floats
        self.write_table(table)

    def _rewrite(self, schema: pa.Schema) -> None:
        """A user's function may give only integers or only nulls at first."""
        self.close()
        self._writer, path = None, Path(self._file.name)
        self._file.flush()
        with tempfile.TemporaryFile(dir=path.parent) as copy, path.open("rb") as original:
            shutil.copyfileobj(original, copy)
            os.truncate(path, 0)
            earlier = pq.ParquetFile(copy)
            for group in range(earlier.num_row_groups):
                self.write_table(retyped(earlier.read_row_group(group), schema))


def _padded(table: pa.Table, shared: pa.Schema, dropped: set[str]) -> pa.Table:
    own = dict(zip(table.column_names, table.columns, strict=True))
    columns = {}
    for field in (field for field in shared if field.name not in dropped):
        column = own.pop(field.name, pa.nulls(len(table)))
        is_same_kind = pa.types.is_null(column.type) or {column.type, field.type} <= {pa.string(), pa.large_string()}
        columns[field.name] = column.cast(field.type) if is_same_kind else column
    return pa.table(columns | own)


def _fits(kind: pa.DataType, stored: pa.DataType) -> bool:
    """Arrow would also cast 5 to true or to "5", and a struct to one with fewer fields."""
    if pa.types.is_nested(kind):
        schemas = [pa.schema({"value": stored}), pa.schema({"value": kind})]
        return pa.unify_schemas(schemas, promote_options="permissive") == schemas[0]
    families = (is_text, lambda member: pa.types.is_integer(member) or pa.types.is_floating(member))
    return kind in (stored, pa.null()) or any(is_member(kind) and is_member(stored) for is_member in families)


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """With each column in the schema's type where that loses nothing."""
    if changed := sorted(set(table.column_names) ^ set(schema.names)):
        raise ValueError(f"Only some of one Parquet file's documents have {', '.join(changed)}. Write JSON Lines.")
    table = table.select(schema.names)
    for index, field in enumerate(schema):
        with suppress(pa.ArrowException):
            if _fits(table[index].type, field.type):
                table = table.set_column(index, field, table[index].cast(field.type))
    return table
