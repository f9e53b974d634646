"""Writing a Dask frame to a folder."""

import os
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass
from decimal import Context, Decimal
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import quote
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from curator_core.data.batch import on_host
from curator_core.data.texts import is_text
from curator_core.datasets.reading import filename_column
from curator_core.errors import unknown
from curator_core.io.arrow_output import JSON_TEXT, json_text, to_arrow
from curator_core.io.compression import compressing
from curator_core.io.formats import split_suffix
from curator_core.io.json_output import columns_to_lines
from curator_core.io.json_values import Spelled
from curator_core.io.storage import Location
from curator_core.io.writers import TableStream

_NUMBERED_PART = re.compile(r"([^/=]+=[^/]*/)?part-\d{5,}\.(?P<format>jsonl|parquet)(\.gz|\.zst)?")
_LARGEST_EXACT_INTEGER = 2**53
_ROWS_PER_WRITE = 2048


@dataclass(frozen=True)
class _Piece:
    """What one partition wrote towards one file."""

    name: str
    staged: Location
    schema: pa.Schema | None
    rows: int
    past_floats: frozenset[str]
    """The columns with an integer that a float would round."""


def write(
    frame: dd.DataFrame,
    output: str | os.PathLike[str],
    suffix: str,
    write_to_filename: bool | str,
    keep_filename_column: bool,
    partition_on: str | None,
) -> None:
    """Nothing in the folder changes until every partition is computed. Older numbered parts of the format then go."""
    name_column = filename_column(write_to_filename)
    if name_column and partition_on:
        raise ValueError("Use write_to_filename or partition_on, not both.")
    for column in filter(None, [name_column, partition_on]):
        if column not in frame.columns:
            raise unknown("field", column, map(str, frame.columns))
    folder = Location.of(output)
    staging = folder / f".staging-{uuid4().hex}"
    staging.make_folder()
    stage = _Stage(staging, suffix, name_column, keep_filename_column, partition_on)
    try:
        parts = dask.compute(*[dask.delayed(stage.write)(part, index) for index, part in enumerate(frame.to_delayed())])
        files = defaultdict(list)
        for piece in (piece for part in parts for piece in part):
            files[piece.name].append(piece)
        schema = _shared_schema([piece for part in parts for piece in part])
        finished = {name: _join(pieces, schema) for name, pieces in files.items()}
        for name, staged in finished.items():
            staged.move_to(folder / name)
        # Files named after inputs add up over several writes, and an input may be called part-00000 too.
        for name in () if name_column else folder.sizes():
            if name not in finished and (part := _NUMBERED_PART.fullmatch(name)) and suffix.startswith(part["format"]):
                (folder / name).remove()
    finally:
        staging.remove_folder()


class _Stage:
    def __init__(
        self, folder: Location, suffix: str, name_column: str | None, keep_name_column: bool, partition_on: str | None
    ) -> None:
        self.folder, self.suffix = folder, suffix
        self.name_column, self.keep_name_column, self.partition_on = name_column, keep_name_column, partition_on

    def write(self, partition: Any, index: int) -> list[_Piece]:
        frame: pd.DataFrame = on_host(partition)
        part = f"part-{index:05d}.{self.suffix}"
        groups = [(part, frame)]
        if self.partition_on:
            by_value = frame.groupby(self.partition_on, dropna=False, sort=False)
            groups = [(f"{self.partition_on}={quote(str(value), safe=' ')}/{part}", rows) for value, rows in by_value]
        elif self.name_column:
            by_name = frame.groupby(self.name_column, dropna=False, sort=False)
            dropped = [] if self.keep_name_column else [self.name_column]
            groups = [(self._file_for(str(name)), rows.drop(columns=dropped)) for name, rows in by_name]
        return [self._write_piece(name, rows) for name, rows in groups]

    def _file_for(self, input_name: str) -> str:
        path = PurePosixPath(split_suffix(input_name)[0])
        inside = path.name if path.is_absolute() or ".." in path.parts else path
        return f"{inside}.{self.suffix}"

    def _write_piece(self, name: str, frame: pd.DataFrame) -> _Piece:
        staged, schema, past_floats = self.folder / uuid4().hex, None, frozenset[str]()
        with _create(staged) as file:
            if self.suffix == "parquet":
                table = pa.table({str(column): _to_column(values) for column, values in frame.items()})
                schema = table.schema
                past_floats = frozenset(name for name in schema.names if _is_past_floats(table[name]))
                _write_tables(file, [table])
            else:
                with compressing(file, name) as stream:
                    for start in range(0, len(frame), _ROWS_PER_WRITE):
                        rows = frame.iloc[start : start + _ROWS_PER_WRITE]
                        stream.write(columns_to_lines(dict(rows.items()), len(rows)).data)
        return _Piece(name, staged, schema, len(frame), past_floats)


def _to_column(values: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Numbers are held as objects for their spelling (`1e-05`, or `0` beside `0.5`), of which Parquet has no need."""
    column = to_arrow(values)
    if column.type == JSON_TEXT and all(map(_is_exact_as_float, values.tolist())):
        return pa.array(values.to_numpy(np.float64, na_value=np.nan), from_pandas=True)
    return column


def _is_exact_as_float(value: Any) -> bool:
    if isinstance(value, Spelled) and value.spelling:
        return Decimal(value.spelling, Context(traps=[])) == Decimal(str(value))
    return value is None or isinstance(value, float) or (type(value) is int and abs(value) <= _LARGEST_EXACT_INTEGER)


def _is_past_floats(column: pa.ChunkedArray) -> bool:
    extremes = pc.min_max(column).as_py().values() if column.type == pa.int64() else ()
    return any(abs(extreme or 0) > _LARGEST_EXACT_INTEGER for extreme in extremes)


def _create(location: Location) -> IO[bytes]:
    return location.fs.open(location.path, "wb")


def _write_tables(file: IO[bytes], tables: Any) -> None:
    stream = TableStream(file)
    for table in tables:
        stream.write_table(table)
    stream.close()


def _shared_schema(pieces: list[_Piece]) -> pa.Schema | None:
    """One type for each column. Where partitions hold different kinds of value, that is JSON text."""
    # An empty partition's types are only Dask's guess.
    schemas = [piece.schema for piece in [piece for piece in pieces if piece.rows] or pieces if piece.schema]
    if not schemas:
        return None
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


def _join(pieces: list[_Piece], schema: pa.Schema | None) -> Location:
    if len(pieces) == 1 and pieces[0].schema == schema:
        return pieces[0].staged
    joined = pieces[0].staged.parent / uuid4().hex
    with _create(joined) as file:
        if schema is not None:
            _write_tables(file, (_retyped(piece, schema) for piece in pieces))
        else:
            for piece in pieces:
                with piece.staged.open() as source:
                    shutil.copyfileobj(source, file)
    return joined


def _retyped(piece: _Piece, schema: pa.Schema) -> pa.Table:
    if not piece.rows:
        return pa.table([pa.nulls(0, field.type) for field in schema], schema=schema)
    with piece.staged.open() as file:
        table = pq.read_table(file)
    columns = [
        json_text(table[field.name]) if field.type == JSON_TEXT != table[field.name].type else table[field.name]
        for field in schema
    ]
    return pa.table(columns, names=schema.names).cast(schema)
