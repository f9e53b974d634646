"""Reading users' lists: one entry a line, in UTF-8, compressed or not."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.errors import InputError, UsageError
from curator_core.io.compression import describe_content, open_decompressed
from curator_core.io.storage import Location
from curator_core.kernels.jit import Ints
from curator_core.modules.files import File

LIST = File()
Paths = Sequence[str] | str | None
# Joining files leaves a byte order mark on any line.
_PADDING = " \t\u00a0\u3000\ufeff"
_HEADER = re.compile(r"(\w+[ _])?(word|keyword|term|phrase|entry|text|name|domain|host|site|url)s?", re.IGNORECASE)


def paths_of(setting: Paths | Path) -> list[Path]:
    return [LIST.locate(path) for path in ([setting] if isinstance(setting, str | Path) else setting or ())]


def as_entries(setting: Iterable[str] | str) -> list[str]:
    return [setting] if isinstance(setting, str) else sorted(setting)


def read_list(path: Path) -> tuple[pa.Array, Ints]:
    """The entries and their line numbers. Comments, padding and what a spreadsheet adds are left out."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder, but a list is a file with one entry a line.")
    try:
        with open_decompressed(Location.of(path), str(path)) as stream:
            content = stream.read()
        if kind := describe_content(content) or (b"\0" in content and "UTF-16 text or binary data"):
            raise UsageError(f"{path} holds {kind}, but a list is UTF-8 text with one entry a line.")
        text = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"Line {line} of {path} is not UTF-8. Save the list as UTF-8.") from error
    except (InputError, OSError) as error:
        raise UsageError(str(error)) from error
    whole = pa.array([text.replace("\r\n", "\n").replace("\r", "\n")], pa.large_string())
    lines = pc.utf8_rtrim(pc.utf8_ltrim(pc.split_pattern(whole, "\n").flatten(), _PADDING), _PADDING + ",;")
    if '"' in text:
        lines = pc.utf8_trim(pc.replace_substring_regex(lines, r'^"([^"]*)"$', r"\1"), _PADDING)
    if "#" in text:
        # A word list may well hold `#hashtag` or `c#`.
        lines = pc.replace_substring_regex(lines, rf"(^|[{_PADDING}]+)#([#\s].*|$)", "")
    kept = np.flatnonzero(pc.binary_length(lines).to_numpy())
    first = lines[kept[0]].as_py() if len(kept) else ""
    if re.match(r'[\[{] ?("|$)', first):
        raise UsageError(f"{path} holds JSON, but a list has one entry a line.")
    if {".csv", ".tsv"} & set(map(str.lower, path.suffixes)) and _HEADER.fullmatch(first):
        kept = kept[1:]
    if not len(kept):
        raise UsageError(f"The list {path} has no entries.")
    return lines.take(kept), kept + 1
