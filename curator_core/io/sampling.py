"""A quick look at the inputs, for checks that come before any work."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from curator_core.data.batch import Batch
from curator_core.io import formats
from curator_core.io.listing import InputFile
from curator_core.io.reading import Request, Span

_FILES = 16
_BYTES = 256 << 10


def spread(files: Sequence[InputFile]) -> list[InputFile]:
    """A few files from all over the list."""
    filled = [file for file in files if file.size]
    return filled[:: (len(filled) - 1) // _FILES + 1] if filled else []


def first_batches(
    files: Sequence[InputFile], text_field: str = "text", id_field: str = "id", text_required: bool = True
) -> Iterator[Batch]:
    """The first records of a few files. A file that can't be read is left for its shard."""
    for file in spread(files):
        request = Request(
            file.location,
            file.name,
            Span(0, file.size),
            text_field=text_field,
            id_field=id_field,
            text_required=text_required,
            batch_bytes=_BYTES,
        )
        batch = None
        with suppress(ValueError, OSError):
            batch = next(formats.read(request), None)
        if batch:
            yield batch
