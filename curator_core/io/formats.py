"""Which reader a file's name calls for."""

from collections.abc import Iterator
from importlib import import_module
from typing import cast

from curator_core.data.batch import Batch
from curator_core.io.compression import codec_of, strip_compression
from curator_core.io.reading import Reader, Request, Span, within_tolerance
from curator_core.io.storage import Location

_READERS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet", ".pq": "parquet"}


def split_suffix(name: str) -> tuple[str, str]:
    """A file's name without its format and compression, and the format's suffix ("" if unknown)."""
    plain = strip_compression(name)
    stem, dot, suffix = plain.rpartition(".")
    return (stem, dot + suffix.lower()) if dot + suffix.lower() in _READERS else (plain, "")


def is_data(name: str, named: bool) -> bool:
    """Whether to read a file that the user `named` (itself or by a glob), or else that lies in a folder."""
    return bool(split_suffix(name)[1])


def describe_formats() -> str:
    return f"Data files end in {', '.join(_READERS)}, and text formats may add .gz or .zst."


def expansion(name: str) -> int:
    """About how many bytes of text a byte of the file holds."""
    return 3 if codec_of(name) or _READERS[split_suffix(name)[1]] == "parquet" else 1


def same_format(name: str, other: str) -> bool:
    return (_READERS[split_suffix(name)[1]], codec_of(name)) == (_READERS[split_suffix(other)[1]], codec_of(other))


def reader_for(name: str) -> Reader:
    return cast(Reader, import_module(f"curator_core.io.{_READERS[split_suffix(name)[1]]}"))


def split_file(location: Location, size: int, shard_bytes: int) -> list[Span]:
    """A file's spans. They depend on its content alone. A file that can't be split is left for its shard to fail."""
    if size > shard_bytes:
        try:
            return reader_for(location.name).split(location, size, shard_bytes)
        except (ValueError, OSError):
            pass
    return [Span(0, size)]


def read(request: Request) -> Iterator[Batch]:
    if request.span.stop == request.span.start:
        return iter(())
    return within_tolerance(reader_for(request.location.name).read(request), request)
