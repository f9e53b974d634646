"""Writing a Dask frame to a folder."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import quote
from uuid import uuid4

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from curator_core.data.batch import on_host
from curator_core.data.frames import cut
from curator_core.datasets.partitions import as_json_lines
from curator_core.datasets.reading import filename_column, sources_of
from curator_core.errors import UsageError, unknown
from curator_core.io.column_types import Types, retyped, shared_schema, table_of
from curator_core.io.compression import compressing
from curator_core.io.formats import split_suffix
from curator_core.io.json_output import columns_to_lines
from curator_core.io.parquet import NULL_FOLDER
from curator_core.io.storage import Location
from curator_core.io.writers import TableStream
from curator_core.kernels.jit import Bytes

_NUMBERED_PART = re.compile(r"([^/=]+=[^/]*/)?part-\d{5,}\.(?P<format>jsonl|parquet)(\.gz|\.zst)?")


@dataclass(frozen=True)
class _Piece:
    """What one partition wrote towards one file."""

    name: str
    staged: Location
    types: Types | None = None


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
        lines = None if suffix == "parquet" or name_column or partition_on else as_json_lines(frame)
        task = dask.delayed(stage.write_lines if lines else stage.write_frame)
        parts = dask.compute(*[task(part, index) for index, part in enumerate(lines or frame.to_delayed())])
        files = defaultdict(list)
        for piece in chain.from_iterable(parts):
            files[piece.name].append(piece)
        if name_column:
            _refuse_stale(folder, {stage.file_for(name) for name in _input_names(frame, name_column)} - files.keys())
        types = [piece.types for piece in chain.from_iterable(parts) if piece.types]
        schema = shared_schema(types) if types else None
        finished = {name: _join(pieces, schema) for name, pieces in files.items()}
        for name, staged in finished.items():
            staged.move_to(folder / name)
        # Files named after inputs add up over several writes, and an input may be called part-00000 too.
        for name in () if name_column else folder.sizes():
            if name not in finished and (part := _NUMBERED_PART.fullmatch(name)) and suffix.startswith(part["format"]):
                (folder / name).remove()
    finally:
        staging.remove_folder()


def _input_names(frame: dd.DataFrame, column: str) -> set[str]:
    groups = (group for load, groups in sources_of(frame) if load.filename_column == column for group in groups)
    return {request.name for group in groups for request in group.requests}


def _refuse_stale(folder: Location, emptied: set[str]) -> None:
    """Such a file may be out of date, or another write's share of the same dataset."""
    if stale := sorted(emptied & folder.sizes().keys()):
        raise UsageError(
            f"No document is left of the input that {folder / stale[0]} is named after, so that file would keep an "
            "earlier write's documents. Nothing was written. Remove the file, or write to another folder."
        )


class _Stage:
    def __init__(
        self, folder: Location, suffix: str, name_column: str | None, keep_name_column: bool, partition_on: str | None
    ) -> None:
        self.folder, self.suffix = folder, suffix
        self.name_column, self.keep_name_column, self.partition_on = name_column, keep_name_column, partition_on

    def write_lines(self, lines: Callable[[], Iterable[Bytes]], index: int) -> list[_Piece]:
        return [self._write_lines(self._part(index), lines())]

    def write_frame(self, partition: Any, index: int) -> list[_Piece]:
        frame: pd.DataFrame = on_host(partition)
        groups = [(self._part(index), frame)]
        if column := self.partition_on or self.name_column:
            # Readers of Parquet take a partition's value from its folder, and refuse to find it in the files too.
            is_in_path = self.suffix == "parquet" and frame.shape[1] > 1
            is_kept = not is_in_path if self.partition_on else self.keep_name_column
            groups = [
                (self._file_of_group(value, index), rows if is_kept else rows.drop(columns=column))
                for value, rows in frame.groupby(column, dropna=False, sort=False)
            ]
        return [self._write_piece(name, rows) for name, rows in groups]

    def _part(self, index: int) -> str:
        return f"part-{index:05d}.{self.suffix}"

    def _file_of_group(self, value: Any, index: int) -> str:
        if not self.partition_on:
            return self.file_for(str(value))
        spelling = NULL_FOLDER if pd.isna(value) is True else quote(str(value), safe=" ")
        return f"{self.partition_on}={spelling}/{self._part(index)}"

    def file_for(self, input_name: str) -> str:
        path = PurePosixPath(split_suffix(input_name)[0])
        inside = path.name if path.is_absolute() or ".." in path.parts else path
        return f"{inside}.{self.suffix}"

    def _write_piece(self, name: str, frame: pd.DataFrame) -> _Piece:
        if self.suffix != "parquet":
            return self._write_lines(name, (columns_to_lines(dict(rows.items()), len(rows)) for rows in cut(frame)))
        staged, table = self.folder / uuid4().hex, table_of(frame)
        with _create(staged) as file:
            _write_tables(file, [table])
        return _Piece(name, staged, Types.of(table))

    def _write_lines(self, name: str, lines: Iterable[Bytes]) -> _Piece:
        staged = self.folder / uuid4().hex
        with _create(staged) as file, compressing(file, name) as stream:
            for content in lines:
                stream.write(content.data)
        return _Piece(name, staged)


def _create(location: Location) -> IO[bytes]:
    return location.fs.open(location.path, "wb")


def _read_table(location: Location) -> pa.Table:
    with location.open() as file:
        return pq.read_table(file)


def _write_tables(file: IO[bytes], tables: Iterable[pa.Table]) -> None:
    stream = TableStream(file)
    for table in tables:
        stream.write_table(table)
    stream.close()


def _join(pieces: list[_Piece], schema: pa.Schema | None) -> Location:
    if len(pieces) == 1 and (pieces[0].types is None or pieces[0].types.schema == schema):
        return pieces[0].staged
    joined = pieces[0].staged.parent / uuid4().hex
    with _create(joined) as file:
        if schema is not None:
            _write_tables(file, (retyped(_read_table(piece.staged), schema) for piece in pieces))
        else:
            for piece in pieces:
                with piece.staged.open() as source:
                    shutil.copyfileobj(source, file)
    return joined
