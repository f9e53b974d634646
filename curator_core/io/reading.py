"""What every reader takes and gives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from curator_core.data.batch import Batch
from curator_core.errors import InputError
from curator_core.io.storage import Location

SHARD_BYTES = 32 << 20
BATCH_BYTES = 8 << 20
MAX_RECORD_BYTES = 64 << 20
MAX_BATCH_RECORDS = 50_000
TOO_LARGE = f"the record is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB"
_TOLERATED_RECORDS = 10
_TOLERATED_SHARE = 0.05


@dataclass(frozen=True, slots=True)
class Span:
    """The part of a file that one shard covers."""

    start: int
    stop: int
    """With `start`, a range of the file's bytes. A file's spans cover all of it."""
    first_number: int = 1
    groups: tuple[int, int] | None = None
    """A range of Parquet row groups."""


@dataclass(frozen=True)
class Request:
    """One span to read, and the fields that matter in it."""

    location: Location
    name: str
    span: Span
    is_whole_file: bool = True
    text_field: str = "text"
    id_field: str = "id"
    text_required: bool = True
    """Whether a record without a string in `text_field` is unreadable."""
    batch_bytes: int = field(default_factory=lambda: BATCH_BYTES)


class Reader(Protocol):
    """A module that reads one format."""

    def read(self, request: Request) -> Iterator[Batch]:
        """The span's records in order, with those that can't be read in each batch's `unreadable`."""


@runtime_checkable
class SplittingReader(Reader, Protocol):
    """A reader whose format shows where records begin without being read from the start."""

    def split(self, location: Location, size: int, shard_bytes: int) -> list[Span]:
        """Cut a file larger than `shard_bytes` into spans that can be read apart."""


def within_tolerance(batches: Iterable[Batch], request: Request) -> Iterator[Batch]:
    """Pass batches on, and fail at the end if so much was unreadable that the file itself must be at fault."""
    readable, unreadable, first = 0, 0, None
    for batch in batches:
        readable += len(batch.records)
        unreadable += len(batch.unreadable)
        first = first or next(iter(batch.unreadable), None)
        yield batch
    if first is None:
        return
    example = f"The first is at line {first.number}: {first.cause}"
    if not readable and request.is_whole_file:
        raise InputError(f"{request.name} has no readable record. {example}")
    if unreadable > _TOLERATED_RECORDS and unreadable > _TOLERATED_SHARE * (readable + unreadable):
        raise InputError(f"{request.name}: {unreadable} of {readable + unreadable} records are unreadable. {example}")


def missing_text(text_field: str, fields: Iterable[str]) -> str:
    found = ", ".join(repr(name[:40]) for name in list(fields)[:30]) or "none"
    return f"the field {text_field!r} is missing (fields found: {found}; text_field picks another)"
