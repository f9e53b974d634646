"""Removing documents that hold part of an evaluation set."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.errors import InputError, UsageError
from curator_core.io import formats
from curator_core.io.listing import InputFile, list_inputs
from curator_core.io.reading import Request, Span
from curator_core.kernels.hashing import Hashes, HashIndex
from curator_core.kernels.jit import Ints
from curator_core.kernels.shingles import shingles, word_prefixes
from curator_core.modules.base import BatchStep
from curator_core.modules.files import File

# An answer such as "New York" or "none of the above" is on countless pages that never saw the benchmark.
_SHORTEST_ITEM, _SHORTEST_OTHER_FIELD = 3, 8


@dataclass(eq=False)
class Decontaminate(BatchStep):
    """Rejects documents that share a run of `ngram` words with the `fields` of a benchmark (GPT-3, Brown et al. 2020).

    An item shorter than that must occur whole. The ledger has the benchmark's file as `rule`, and the item as
    `duplicate_of`.
    """

    benchmarks: Annotated[list[str] | str, File()]
    fields: list[str] | str
    ngram: int = 13
    _: KW_ONLY
    text_field: str | None = None

    def __post_init__(self) -> None:
        if self.ngram < 1:
            raise ValueError(f"ngram must be at least 1, but is {self.ngram}.")
        if not self.benchmarks or not self.fields:
            raise ValueError("benchmarks and fields must each name at least one.")

    def needs(self) -> list[str | None]:
        return [self.text_field]

    def check(self) -> None:
        self._items()

    def process(self, batch: Batch) -> None:
        items = self._items()
        found = items.best_matches(batch.texts(self.text_field))
        for number in np.unique(items.files[found[found >= 0]]).tolist():
            matched = (found >= 0) & (items.files[found] == number)
            batch.reject(matched, items.file_names[number], items.names.take(found[matched]))
            found = found[~matched]

    def _items(self) -> "_Items":
        files = list_inputs([File().locate(reference) for reference in _listed(self.benchmarks)])
        return _load(tuple(files), tuple(_listed(self.fields)), self.ngram)


class _Items:
    """The n-grams of all benchmarks."""

    def __init__(self, files: tuple[InputFile, ...], fields: tuple[str, ...], ngram: int) -> None:
        names: list[str] = []
        seen: set[str] = set()
        texts, owners, numbers = [], [], []
        for number, file in enumerate(files):
            for name, values in _read(file, fields):
                texts += [text for _, text in values]
                owners += [len(names)] * len(values)
                seen.update(field for field, _ in values)
                names.append(name)
                numbers.append(number)
        if missing := [field for field in fields if field not in seen]:
            raise UsageError(f"No benchmark item has text in the field {missing[0]!r}.")
        self.names, self.files, self.file_names = Texts.of(names), np.array(numbers), [file.name for file in files]
        self._shortest_phrase = min(_SHORTEST_ITEM, ngram)
        self._grams = {
            length: (HashIndex(hashes), items[np.argsort(hashes, kind="stable")])
            for length, hashes, items in _grams_of(Texts.of(texts), np.array(owners), ngram)
        }

    def best_matches(self, texts: Texts) -> Ints:
        """For each text, the item with which it shares most, or -1."""
        prefixes, offsets = word_prefixes(*texts.arrays)
        matches = [np.empty(0, np.int64)]
        for length, (index, items) in self._grams.items():
            firsts, places = index.find(shingles(prefixes, length))
            rows = np.searchsorted(offsets, firsts, "right") - 1
            fits = firsts + length <= offsets[rows + 1]
            if length < self._shortest_phrase:
                fits &= offsets[rows + 1] - offsets[rows] == length
            matches.append(rows[fits] * len(self.names) + items[places[fits]])
        pairs, counts = np.unique(np.concatenate(matches), return_counts=True)
        rows, items = np.divmod(pairs[np.argsort(-counts, kind="stable")], len(self.names))
        matched, best = np.unique(rows, return_index=True)
        found = np.full(len(texts), -1)
        found[matched] = items[best]
        return found


# A file's stamp is part of the key, so a changed one is read again.
_load = lru_cache(maxsize=4)(_Items)


def _grams_of(texts: Texts, owners: Ints, ngram: int) -> Iterator[tuple[int, Hashes, Ints]]:
    """For each length, the runs of words to look for, and the item that each is from."""
    prefixes, offsets = word_prefixes(*texts.arrays)
    words, longest = np.diff(offsets), np.zeros(owners[-1] + 1, np.int64)
    np.maximum.at(longest, owners, words)
    counted = words >= np.clip(longest[owners], 1, min(_SHORTEST_OTHER_FIELD, ngram))
    lengths = np.where(counted, np.minimum(words, ngram), 0)
    text_of_word = np.repeat(np.arange(len(texts)), words)
    words_left = offsets[text_of_word + 1] - np.arange(len(text_of_word))
    for length in np.unique(lengths[counted]).tolist():
        firsts = np.flatnonzero((lengths[text_of_word] == length) & (words_left >= length))
        yield length, shingles(prefixes, length)[firsts], owners[text_of_word[firsts]]


def _read(file: InputFile, fields: tuple[str, ...]) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each item's name, and its texts with their fields. An item that can't be read would go unprotected."""
    present: dict[str, None] = {}
    items = []
    try:
        for batch in formats.read(Request(file.location, file.name, Span(0, file.size), text_required=False)):
            if batch.unreadable:
                raise InputError(f"line {batch.unreadable[0].number}: {batch.unreadable[0].cause}")
            present |= dict.fromkeys(batch.fields())
            columns = {field: batch.series(field).tolist() for field in fields}
            for row, name in enumerate(batch.ids().to_list()):
                items.append((name, [(field, text) for field in fields for text in _strings(columns[field][row])]))
    except (InputError, OSError) as error:
        raise UsageError(f"Can't read the benchmark {file.location}: {error}") from error
    if not any(values for _, values in items):
        raise UsageError(
            f"The benchmark {file.location} has no text in {' or '.join(map(repr, fields))}. "
            f"Its fields are: {', '.join(map(repr, present)) or 'none'}."
        )
    return items


def _strings(value: Any) -> list[str]:
    """A field may hold a list of choices, or of turns."""
    if isinstance(value, dict | list):
        return [text for inner in (value.values() if isinstance(value, dict) else value) for text in _strings(inner)]
    return [value] if isinstance(value, str) else []


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | Path) else list(value)
