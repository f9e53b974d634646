"""Filtering by a list of words and phrases."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.phrases import Phrases
from curator_core.data.texts import Texts
from curator_core.errors import UsageError
from curator_core.filters.list_files import LIST, Paths, as_entries, paths_of, read_list
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_most
from curator_core.modules.loading import once_per_version

_COLUMNS = r'\t|\pL[,;]\S|\S[,;]\pL|"[,;] ?"|[,;].*\pL.*[,;]|\pL[,;] [0-9.]+$'


@dataclass(eq=False)
class BlockedWordsFilter(RangeFilter):
    """Removes documents in which listed words or phrases occur more than `max_matches` times, as whole words in any
    case.

    `path` names one or more files with an entry on each line, and `words` gives some in place. Entries are plain text,
    not patterns.
    """

    path: Annotated[Paths, LIST] = None
    words: Sequence[str] | str = ()
    max_matches: int = 0
    score_dtype = np.int64

    def __post_init__(self) -> None:
        self.words = as_entries(self.words)
        if not self.path and not self.words:
            raise UsageError("BlockedWordsFilter needs path, a file with an entry on each line, or words, a list.")

    def check(self) -> None:
        self._lists()

    def measure(self, texts: Texts) -> np.ndarray:
        spans = np.concatenate([phrases.find(texts)[0] for phrases in self._lists()])
        # A place counts once, however many entries or lists end there.
        places = np.unique(spans[:, 0] << 32 | spans[:, 2])
        return np.bincount(places >> 32, minlength=len(texts))

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_matches"),)

    def _lists(self) -> list[Phrases]:
        given = [_given_words(tuple(self.words))] if self.words else []
        return [*given, *map(_load_words, paths_of(self.path))]


@once_per_version
def _load_words(path: Path) -> Phrases:
    entries, lines = read_list(path)
    # A phrase may have a comma, but a table has one on most lines.
    in_columns = pc.indices_nonzero(pc.match_substring_regex(entries[:1000], _COLUMNS)).to_pylist()
    if 2 * len(in_columns) > len(entries[:1000]):
        index = in_columns[0]
        raise UsageError(
            f"Line {lines[index]} of {path} is {entries[index].as_py()[:100]!r}, which looks like several entries or "
            "columns. Put one entry on each line. If it is one entry, put it in the setting words."
        )
    return _phrases(Texts.of(entries))


@lru_cache(maxsize=32)
def _given_words(words: tuple[str, ...]) -> Phrases:
    return _phrases(Texts.of(list(words)))


def _phrases(entries: Texts) -> Phrases:
    """Each entry with its accents both joined to their letters and apart, since texts come either way."""
    is_ascii = entries.len_bytes == entries.len_chars
    others = entries.take(np.flatnonzero(~is_ascii)).to_list()
    forms = {unicodedata.normalize(form, entry) for entry in others for form in ("NFC", "NFD")} | set(others)
    plain = entries.take(np.flatnonzero(is_ascii)).to_arrow()
    return Phrases(Texts.of(pa.concat_arrays([plain, pa.array(forms, plain.type)])))
