"""Reading Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from curator_core.data.batch import Batch
from curator_core.errors import InputError
from curator_core.io.compression import is_damage, misnamed
from curator_core.io.reading import Request, Span
from curator_core.io.storage import Location
from curator_core.io.tables import refuse_repeated_columns, table_batch

_MAX_BATCH_ROWS = 16_384
NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def _opened(location: Location, name: str) -> Iterator[pq.ParquetFile]:
    with location.open() as file:
        head = file.read(32)
        if not head.startswith(b"PAR1"):
            raise misnamed(name, head)
        try:
            yield pq.ParquetFile(
                file,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
                # Spark's and Hive's timestamps. In nanoseconds, years before 1677 or after 2262 would wrap around.
                coerce_int96_timestamp_unit="us",
            )
        except pa.ArrowNotImplementedError as error:
            raise InputError(f"{name} uses a part of Parquet that Arrow can't read ({error}).") from error
        except (pa.ArrowInvalid, UnicodeDecodeError, OSError) as error:
            if isinstance(error, OSError) and not is_damage(error):
                raise
            raise InputError(f"{name} is truncated or corrupt (Parquet: {error}).") from error


def folder_fields(name: str) -> dict[str, str | None]:
    """The values that Spark, Hive and DuckDB move out of a file and into its folders' names, as in `lang=en/`."""
    pairs = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        unquote(key): None if value == NULL_FOLDER else unquote(value) for key, sign, value in pairs if key and sign
    }


def split(location: Location, size: int, shard_bytes: int) -> list[Span]:
    with _opened(location, location.name) as file:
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
    with _opened(request.location, request.name) as file:
        refuse_repeated_columns(file.schema_arrow.names, request.name)
        groups = list(range(*request.span.groups or (0, file.num_row_groups)))
        stats = [file.metadata.row_group(index) for index in groups]
        row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in stats), default=0)
        batch_rows = min(request.batch_bytes // max(row_bytes, 1) + 1, _MAX_BATCH_ROWS)
        for chunk in file.iter_batches(batch_rows, groups, use_threads=False) if groups else ():
            yield table_batch(pa.Table.from_batches([chunk]), number, request)
            number += chunk.num_rows
        if number == request.span.first_number:  # A dataset needs the schema even so.
            yield table_batch(file.schema_arrow.empty_table(), number, request)
