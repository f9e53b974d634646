"""gzip and zstd streams, and telling when a file is not what its name says."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from isal import igzip, isal_zlib

from curator_core.errors import InputError
from curator_core.io.storage import Location

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_ZSTD_MAGIC, _DICTIONARY_MAGIC = b"\x28\xb5\x2f\xfd", b"\x37\xa4\x30\xec"
_DICTIONARY_FRAME = b"\x5d\x2a\x4d\x18"
"""Starts a .warc.zst file that brings the dictionary which its records were compressed with."""
_MAX_DICTIONARY_BYTES = 16 << 20
_SIGNATURES = {
    re.compile(rb"\x1f\x8b"): "gzip data",
    re.compile(re.escape(_ZSTD_MAGIC)): "zstd data",
    re.compile(rb"PAR1[\0-\x08\x15]"): "Parquet data",
    re.compile(rb"PK\x03\x04"): "a zip archive or an Excel workbook",
    re.compile(rb"BZh[1-9]1AY&SY"): "bzip2 data",
    re.compile(rb"\xfd7zXZ"): "xz data",
    re.compile(rb"version https://git-lfs"): "a Git LFS pointer",
    re.compile(rb"\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0|\0[^\0]\0[^\0]"): "UTF-16 text (save it as UTF-8)",
}


def codec_of(name: str) -> str | None:
    return _CODECS.get("." + name.rpartition(".")[2].lower()) if "." in name else None


def strip_compression(name: str) -> str:
    return name.rpartition(".")[0] if codec_of(name) else name


def suffix_of(name: str) -> str:
    """The extension before any compression's, in lower case."""
    _, dot, suffix = strip_compression(name).rpartition(".")
    return dot + suffix.lower() if dot else ""


def describe_content(head: bytes) -> str | None:
    """What a file's first bytes show it to be, unless it may be UTF-8 text."""
    return next((kind for signature, kind in _SIGNATURES.items() if signature.match(head)), None)


def misnamed(name: str, head: bytes) -> InputError:
    return InputError(f"{name} holds {describe_content(head) or 'plain text'}, which does not fit its extension.")


def refuse_unless_text(name: str, head: bytes) -> None:
    if describe_content(head):
        raise misnamed(name, head)


def is_damage(error: OSError) -> bool:
    """Arrow and FastWARC report damage as a bare OSError. The system's own have a number, and are worth a retry."""
    return type(error) is OSError and not error.errno


@contextmanager
def open_decompressed(location: Location, name: str) -> Iterator[IO[bytes]]:
    """A file's content. Reading a truncated or corrupt stream raises InputError."""
    codec = codec_of(location.name)
    with location.open() as file:
        if codec is None:
            yield file
            return
        head = file.read(32)
        file.seek(0)
        is_skippable_frame = codec == "zstd" and head[1:4] == b"\x2a\x4d\x18"
        if describe_content(head) != f"{codec} data" and not is_skippable_frame:
            raise misnamed(name, head)
        try:
            with igzip.open(file) if codec == "gzip" else _open_zstd(file, head) as stream:
                yield cast(IO[bytes], stream)
        except (EOFError, igzip.BadGzipFile, isal_zlib.error, zstd.ZstdError) as error:  # type: ignore[misc]
            raise InputError(f"{name} is truncated or corrupt ({codec}: {error}).") from error


def _open_zstd(file: IO[bytes], head: bytes) -> zstd.ZstdFile:
    dictionary = None
    if head.startswith(_DICTIONARY_FRAME) and head[8:12] in (_ZSTD_MAGIC, _DICTIONARY_MAGIC):
        content = file.read(8 + min(int.from_bytes(head[4:8], "little"), _MAX_DICTIONARY_BYTES))[8:]
        file.seek(0)
        if content.startswith(_ZSTD_MAGIC):
            content = zstd.ZstdDecompressor().decompress(content, _MAX_DICTIONARY_BYTES)
        dictionary = zstd.ZstdDict(content) if content.startswith(_DICTIONARY_MAGIC) and len(content) > 8 else None
    # The largest window, for files made with `zstd --long=31`.
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
    return zstd.ZstdFile(file, options=options, zstd_dict=dictionary)


def compressing(file: IO[bytes], name: str) -> IO[bytes]:
    """A stream into `file`, compressed as `name` says, whose bytes depend on the content alone."""
    codec = codec_of(name)
    if codec == "gzip":
        return cast(IO[bytes], igzip.IGzipFile(filename="", mode="wb", fileobj=file, mtime=0))
    if codec == "zstd":
        options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
        return cast(IO[bytes], zstd.ZstdFile(file, "w", options=options))
    return file
