"""Telling the data among a folder's files from the files that only describe it."""

import logging
import re
from collections.abc import Collection, Sequence
from posixpath import basename, dirname

from curator_core.errors import UsageError
from curator_core.io.formats import reader_name

_log = logging.getLogger(__name__)
_PROSE = r"\.(txt|md|markdown|html?)"
_PAPERWORK = re.compile(rf"(readme([._-][a-z_-]{{2,5}})?|licen[cs]e(-mit|-apache)?|copying|notice){_PROSE}", re.I)
_DESCRIPTION = re.compile(
    rf"(changelog|changes|citation|authors|contributing|datasheet|data(set)?_?card|notes|requirements|urls){_PROSE}"
    r"|(checksums?|(md5|sha1|sha256)sums?|files|index|manifest|meta|metadata|schema|stats|statistics|summary)"
    rf"({_PROSE}|\.json|\.csv|\.tsv)"
    r"|(config|state|info|dataset[_-](infos?|dict|metadata)|datapackage|croissant)\.json",
    re.I,
)
_NEVER_DATA = re.compile(r"(readme|licen[cs]e|copying|notice)[^.]*|.*\.(crc|md5|sha1|sha256)", re.I)
_OTHER_COMPRESSION = re.compile(r"(.+)\.(bz2|xz|lzma|lz4|br|deflate|snappy|sz|zip|7z)", re.I)


def choose_data(urls: Sequence[str], input_folders: Collection[str], named: Collection[str]) -> list[str]:
    """The files to read. Any other that might hold data is logged, or refused if it surely does."""
    known = [url for url in urls if reader_name(url)]
    _report_unknown([url for url in urls if not reader_name(url)], set(known))
    describes = {url for url in known if _PAPERWORK.fullmatch(basename(url)) or _DESCRIPTION.fullmatch(basename(url))}
    plain_data = [url for url in known if url not in describes]
    above_data = _folders_above(plain_data)
    above_records = _folders_above([url for url in plain_data if reader_name(url) != "documents"])
    chosen: list[str] = []
    skipped: list[str] = []
    for url in known:
        folder = dirname(url)
        is_paperwork = _PAPERWORK.fullmatch(basename(url))
        # A shell turns `folder/*` into a list that names the README too.
        if url not in describes or (url in named and not is_paperwork):
            is_data = True
        elif reader_name(url) != "documents":
            is_data = folder not in above_data
        elif not is_paperwork:
            # Among documents, index.html and notes.md are documents too.
            is_data = folder not in above_records
        elif folder in above_records and url not in named:
            continue
        else:
            is_data = folder not in above_records and folder not in input_folders
        (chosen if is_data else skipped).append(url)
    report_skipped(skipped, "named like a description of the data (give its path alone to read it)")
    return chosen


def report_skipped(urls: Sequence[str], reason: str) -> None:
    if urls:
        others = f" and {len(urls) - 3:,} more" if len(urls) > 3 else ""
        _log.warning("Not reading %s%s: %s.", ", ".join(map(repr, sorted(urls)[:3])), others, reason)


def _report_unknown(urls: list[str], known: set[str]) -> None:
    for url in urls:
        match = _OTHER_COMPRESSION.fullmatch(url)
        if match and reader_name(match[1]) and match[1] not in known:
            raise UsageError(f"Can't read {url!r}: only .gz and .zst are decompressed. Unpack or recompress it.")
    report_skipped([url for url in urls if not _NEVER_DATA.fullmatch(basename(url))], "no reader for that extension")


def _folders_above(urls: list[str]) -> set[str]:
    folders: set[str] = set()
    for url in urls:
        while (url := dirname(url)) not in folders:
            folders.add(url)
    return folders
