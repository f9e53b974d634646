"""Files as a lazy Dask frame."""

import warnings
from dataclasses import dataclass, field
from typing import Any, cast

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.dataframe.dask_expr.io import FromMap
from dask.utils import parse_bytes

from curator_core.data.batch import Batch
from curator_core.data.records import TableRecords, arrow_series
from curator_core.data.texts import STRING
from curator_core.datasets.survey import Group, survey_groups
from curator_core.errors import UsageError, unknown
from curator_core.io import formats
from curator_core.io.json_records import JsonRecords
from curator_core.io.listing import InputFile, Paths, list_inputs
from curator_core.io.parquet import folder_fields
from curator_core.io.reading import SHARD_BYTES, Request
from curator_core.io.sampling import first_batches
from curator_core.io.selection import report_skipped
from curator_core.io.tables import take_rows

_FORMAT_NAMES = {
    "jsonl": "JSON Lines",
    "parquet": "Parquet",
    "delimited": "CSV or TSV",
    "warc": "WARC or WET",
    "documents": "text, Markdown or HTML",
}


@dataclass(frozen=True)
class Layout:
    """How the user wants files turned into a frame."""

    files_per_partition: int | None = None
    blocksize: str | int | None = None
    add_filename: bool | str = False
    columns: list[str] | None = None
    text_field: str = "text"
    dtypes: dict[str, Any] = field(default_factory=dict)


def read_files(paths: Paths, reader: str, layout: Layout) -> tuple[dd.DataFrame, pd.DataFrame, dict[str, int]]:
    """The frame, the records that could not be read, and the count of those that hold no document, by kind."""
    listed = list_inputs(paths)
    files = [file for file in listed if formats.reader_name(file.name) == reader]
    if not files:
        raise UsageError(f"{paths!r} holds no {_FORMAT_NAMES[reader]} files.")
    others = [file.location.url for file in listed if formats.reader_name(file.name) != reader]
    report_skipped(others, f"not {_FORMAT_NAMES[reader]}")
    samples = first_batches(files, layout.text_field, text_required=False)
    # A table of other things than documents can be read too.
    has_text = any(layout.text_field.partition(".")[0] in batch.records.fields() for batch in samples)
    groups = _partitions(files, layout, has_text)
    survey = survey_groups(groups)
    if survey.unreadable:
        file, line, cause, _ = survey.unreadable[0]
        warnings.warn(
            f"{len(survey.unreadable)} unreadable records were set aside in `dataset.quarantined`. "
            f"The first is {file}, line {line}: {cause}",
            stacklevel=4,
        )
    types = survey.dtypes() or {layout.text_field: STRING}
    for source in files if reader == "parquet" else ():
        types |= {name: pd.ArrowDtype(pa.string()) for name in folder_fields(source.name) if name not in types}
    for name in [*(layout.columns or []), *layout.dtypes]:
        if name not in types:
            raise unknown("field", name, types)
    types = {name: types[name] for name in layout.columns or types}
    # Files with other columns get nulls in a frame, and a frame forgets which documents are no HTML.
    is_alike = reader in ("parquet", "delimited") and all(
        types.keys() == set(s.names) and s == survey.schemas[0] for s in survey.schemas
    )
    is_plain = (reader == "jsonl" or is_alike) and not (layout.columns or layout.dtypes or layout.add_filename)
    uniform = survey.uniform_fields() | ({layout.text_field} if has_text else set())
    load = Load(types, layout.dtypes, filename_column(layout.add_filename), is_plain, uniform)
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_map(load, groups, meta=load.empty(), enforce_metadata=False)
    return frame, pd.DataFrame(survey.unreadable, columns=["file", "line", "cause", "raw"]), dict(survey.skipped)


def sources_of(frame: dd.DataFrame) -> list[tuple["Load", list[Group]]]:
    """The reads of files that a frame was made from, each with its partitions."""
    nodes = (node for node in frame.expr.find_operations(FromMap) if isinstance(node.func, Load))
    return [(node.func, [node.iterables[0][index] for index in node._partitions]) for node in nodes]


def filename_column(setting: bool | str) -> str | None:
    return "file_name" if setting is True else setting or None


def _partitions(files: list[InputFile], layout: Layout, has_text: bool) -> list[Group]:
    files_per_partition, text_field = layout.files_per_partition, layout.text_field
    partition_bytes = min(parse_bytes(layout.blocksize or SHARD_BYTES), SHARD_BYTES)
    groups: list[list[Request]] = []
    filled = partition_bytes
    for index, file in enumerate(files):
        spans = formats.split_file(file.location, file.size, file.size if files_per_partition else partition_bytes)
        for span in spans:
            size = (span.stop - span.start) * formats.expansion(file.name)
            if index % files_per_partition == 0 if files_per_partition else filled + size >= partition_bytes:
                groups.append([])
                filled = 0
            filled += size
            request = Request(file.location, file.name, span, len(spans) == 1, text_field, text_required=has_text)
            groups[-1].append(request)
    return list(map(Group, groups))


def _column(table: pa.Table, file: str, name: str) -> pa.ChunkedArray:
    if name in table.schema.names:
        return table[name]
    return pa.chunked_array([pa.repeat(folder_fields(file).get(name), len(table))])


@dataclass
class Load:
    stored: dict[str, Any]
    wanted: dict[str, Any]
    filename_column: str | None
    is_plain: bool
    """Whether the frame holds the files' fields as they are, all of them and no others."""
    uniform: set[str]
    """The fields that are known to have a value of one type in every record."""

    def is_irregular(self, field: str) -> bool:
        """Whether a field's type, and what stands for a missing value, could differ between a batch and the frame."""
        return field not in self.uniform and not self.stored.keys().isdisjoint([field, field.partition(".")[0]])

    def __call__(self, group: Group) -> pd.DataFrame:
        batches = (batch for request in group.requests for batch in formats.read(request) if len(batch))
        if formats.reader_name(group.requests[0].location.name) != "jsonl":
            return self._from_tables(list(batches))
        frames = list(map(self._from_json, batches))
        return pd.concat(frames, ignore_index=True) if frames else self.empty()

    def empty(self) -> pd.DataFrame:
        return self._finish({name: pd.Series([], dtype=dtype) for name, dtype in self.stored.items()}, [])

    def _from_json(self, batch: Batch) -> pd.DataFrame:
        assert isinstance(batch.records, JsonRecords)
        return self._finish(batch.records.typed_columns(self.stored), [batch])

    def _from_tables(self, batches: list[Batch]) -> pd.DataFrame:
        """One frame for them all, since a batch may be a single small file."""
        tables = [take_rows(cast(TableRecords, batch.records).table, batch.rows) for batch in batches]
        columns = {}
        for name, dtype in self.stored.items():
            kind = dtype.pyarrow_dtype
            parts = [_column(table, batch.file, name) for table, batch in zip(tables, batches, strict=True)]
            chunks = [chunk for part in parts for chunk in (part if part.type == kind else part.cast(kind)).chunks]
            columns[name] = arrow_series(pa.chunked_array(chunks, kind))
        return self._finish(columns, batches)

    def _finish(self, columns: dict[str, pd.Series], batches: list[Batch]) -> pd.DataFrame:
        frame = pd.DataFrame(columns, copy=False).astype(self.wanted)
        if self.filename_column:
            names = pd.Series([batch.file for batch in batches], dtype=STRING).repeat(list(map(len, batches)))
            frame[self.filename_column] = names.array
        return frame
