"""Reading Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from curator_core.data.batch import Batch
from curator_core.data.records import TableRecords
from curator_core.errors import InputError
from curator_core.io.compression import misnamed
from curator_core.io.reading import Request, Span
from curator_core.io.storage import Location
from curator_core.io.tables import table_batch

_MAX_BATCH_ROWS = 16_384


@contextmanager
def open_parquet(location: Location, name: str) -> Iterator[pq.ParquetFile]:
    with location.open() as file:
        head = file.read(32)
        if not head.startswith(b"PAR1"):
            raise misnamed(name, head)
        try:
            yield pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True)
        except (pa.ArrowInvalid, OSError) as error:
            # Arrow reports damage as an OSError too, but only the system's own have a number.
            if getattr(error, "errno", None) or type(error) not in (OSError, pa.ArrowInvalid):
                raise
            raise InputError(f"{name} is truncated or corrupt (Parquet: {error}).") from error


def split(location: Location, size: int, shard_bytes: int) -> list[Span]:
    with open_parquet(location, location.name) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    cuts, filled = [0], 0
    for index, group in enumerate(groups):
        if filled >= shard_bytes:
            cuts.append(index)
            filled = 0
        filled += group.total_byte_size
    rows_before = np.cumsum([0] + [group.num_rows for group in groups]).tolist()
    # The byte ranges only share out the file's fingerprint, so even parts will do.
    return [
        Span(size * part // len(cuts), size * (part + 1) // len(cuts), rows_before[first] + 1, (first, last))
        for part, (first, last) in enumerate(zip(cuts, [*cuts[1:], len(groups)], strict=True))
    ]


def read(request: Request) -> Iterator[Batch]:
    number = request.span.first_number
    with open_parquet(request.location, request.name) as file:
        groups = list(range(*request.span.groups or (0, file.num_row_groups)))
        stats = [file.metadata.row_group(index) for index in groups]
        row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in stats), default=0)
        batch_rows = min(request.batch_bytes // (row_bytes + 1) + 1, _MAX_BATCH_ROWS)
        for chunk in file.iter_batches(batch_rows, groups, use_threads=False) if groups else ():
            yield table_batch(TableRecords(pa.Table.from_batches([chunk])), number, request)
            number += chunk.num_rows
        if number == request.span.first_number:  # A dataset needs the schema even so.
            yield table_batch(TableRecords(file.schema_arrow.empty_table()), number, request)
