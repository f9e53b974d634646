"""Which reader a file's name calls for."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import cast

from curator_core.data.batch import Batch
from curator_core.errors import import_extra
from curator_core.io.compression import codec_of, strip_compression, suffix_of
from curator_core.io.pages import HTML_SUFFIXES
from curator_core.io.reading import Reader, Request, Span, SplittingReader, within_tolerance
from curator_core.io.storage import Location

_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".warc", ".wet"), "warc"),
    **dict.fromkeys((".txt", ".md", ".markdown", *HTML_SUFFIXES), "documents"),
}
_LIBRARIES = {
    **dict.fromkeys((".warc", ".wet"), ("fastwarc", "resiliparse")),
    **dict.fromkeys(HTML_SUFFIXES, ("resiliparse",)),
}


def split_suffix(name: str) -> tuple[str, str]:
    """A file's name without its format and compression, and the format's suffix ("" if unknown)."""
    suffix = suffix_of(name)
    return (strip_compression(name)[: -len(suffix)], suffix) if suffix in _READERS else (strip_compression(name), "")


def reader_name(name: str) -> str | None:
    return _READERS.get(suffix_of(name))


def describe_formats() -> str:
    return f"Data files end in {', '.join(_READERS)}, and text formats may add .gz or .zst."


def check_libraries(names: Iterable[str]) -> None:
    """Raise UsageError if one of the files takes a library that is not installed."""
    for suffix in sorted(set(map(suffix_of, names)) & _LIBRARIES.keys()):
        for library in _LIBRARIES[suffix]:
            import_extra(library, "crawl", f"Reading {suffix} files")


def expansion(name: str) -> int:
    """About how many bytes of text a byte of the file holds."""
    return 3 if codec_of(name) or reader_name(name) == "parquet" else 1


def same_format(name: str, other: str) -> bool:
    """Whether the same bytes give the same records under either name."""
    # The other readers go by the suffix too: .html is decoded otherwise than .txt.
    is_alike = reader_name(name) in ("jsonl", "parquet") or suffix_of(name) == suffix_of(other)
    return is_alike and (reader_name(name), codec_of(name)) == (reader_name(other), codec_of(other))


def reader_for(name: str) -> Reader:
    return cast(Reader, import_module(f"curator_core.io.{reader_name(name)}"))


def split_file(location: Location, size: int, shard_bytes: int) -> list[Span]:
    """A file's spans. They depend on its content alone. A file that can't be split is left for its shard to fail."""
    if size > shard_bytes and isinstance(reader := reader_for(location.name), SplittingReader):
        try:
            return reader.split(location, size, shard_bytes)
        except (ValueError, OSError):
            pass
    return [Span(0, size)]


def read(request: Request) -> Iterator[Batch]:
    if request.span.stop == request.span.start:
        return iter(())
    return within_tolerance(reader_for(request.location.name).read(request), request)
