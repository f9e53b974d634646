"""Writing batches to one file, in each output format."""

from typing import IO, Literal, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from curator_core.data.batch import Batch
from curator_core.data.texts import is_text
from curator_core.io.arrow_output import to_table
from curator_core.io.compression import compressing
from curator_core.io.json_output import json_lines

OutputFormat = Literal["jsonl", "jsonl.gz", "jsonl.zst", "parquet"]


class Writer(Protocol):
    def write(self, batch: Batch) -> None: ...

    def close(self) -> None: ...


def open_writer(
    file: IO[bytes], output_format: OutputFormat, named_fields: tuple[str, ...] = (), columns: pa.Schema | None = None
) -> Writer:
    """In Parquet, `named_fields` of JSON records get columns, and the file has all of `columns`."""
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
        elif table.schema != self._writer.schema:
            table = _conform(table, self._writer.schema)
        self._writer.write_table(table)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


class _ParquetWriter(TableStream):
    def __init__(self, file: IO[bytes], named_fields: tuple[str, ...], columns: pa.Schema | None) -> None:
        super().__init__(file)
        self._named_fields, self._columns = named_fields, columns

    def write(self, batch: Batch) -> None:
        table = to_table(batch, self._named_fields)
        self.write_table(table if self._columns is None else _padded(table, self._columns, batch.dropped))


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


def _conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    try:
        if set(table.column_names) == set(schema.names) and all(_fits(table[f.name].type, f.type) for f in schema):
            return table.select(schema.names).cast(schema)
    except pa.ArrowException:
        pass
    changed = sorted({f"{field.name}: {field.type}" for field in set(table.schema) ^ set(schema)})
    raise ValueError(
        f"A step gave a field different types within one shard, which Parquet can't hold ({'; '.join(changed)}). "
        "Give the field one type, or write JSON Lines."
    )
