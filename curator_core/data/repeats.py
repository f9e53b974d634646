"""The n-grams that a document repeats."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from curator_core.data.pieces import Pieces
from curator_core.data.texts import Texts
from curator_core.kernels import ngrams
from curator_core.kernels.interning import Ids
from curator_core.kernels.jit import Ints

Splitter = Callable[[Texts], Pieces]


@dataclass(frozen=True)
class Repeats:
    """For one n. `kernels.ngrams` explains the arrays."""

    words: Pieces
    n: int
    places: Ids
    labels: Ids
    firsts: Ints
    lasts: Ints
    top_places: Ints
    top_counts: Ints
    """How often each document's commonest n-gram comes; 0 if it has fewer than n words."""

    def top_ngrams(self) -> Pieces:
        """The words of each document's commonest n-gram."""
        starts = self.words.starts + self.top_places
        return Pieces(self.words.ids, starts, starts + self.n * (self.top_counts > 0), self.words.distinct)

    def covered_characters(self) -> Ints:
        return ngrams.covered_characters(self.words.ids, self.words.starts, self.words.lengths, self.n, *self.listed)

    def skipped_characters(self) -> Ints:
        words = self.words
        return ngrams.skipped_characters(words.ids, words.starts, words.ends, words.lengths, self.n, *self.listed)

    @property
    def listed(self) -> tuple[Ids, Ids, Ints, Ints]:
        return self.places, self.labels, self.firsts, self.lasts

    def take(self, rows: Ints) -> Repeats:
        by_document = self.firsts[rows], self.lasts[rows], self.top_places[rows], self.top_counts[rows]
        return Repeats(self.words.take(rows), self.n, self.places, self.labels, *by_document)


def repeats(texts: Texts, splitter: Splitter, n: int) -> Repeats:
    """Asking with rising n, as recipes do, carries on from the last answer."""
    latest = texts.scan(_LatestOf(splitter))
    if latest.repeats is None or not min(n, 2) <= latest.repeats.n <= n:
        nothing = np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0, np.int64), np.empty(0, np.int64)
        latest.repeats = _find(texts.scan(splitter), min(n, 2), nothing)
    while latest.repeats.n < n:
        shorter = latest.repeats
        latest.repeats = _find(shorter.words, shorter.n + 1 if len(shorter.places) else n, shorter.listed)
    return latest.repeats


def _find(words: Pieces, n: int, shorter: tuple[Ids, Ids, Ints, Ints]) -> Repeats:
    found = ngrams.find_repeats(words.ids, words.starts, words.ends, n, *shorter)
    places, labels, offsets, top_places, top_counts = found
    return Repeats(words, n, places, labels, offsets[:-1], offsets[1:], top_places, top_counts)


@dataclass
class _Latest:
    """Only one n is held, to keep the scan small."""

    repeats: Repeats | None = None

    def take(self, rows: Ints) -> _Latest:
        return _Latest(self.repeats and self.repeats.take(rows))


@dataclass(frozen=True)
class _LatestOf:
    splitter: Splitter

    def __call__(self, texts: Texts) -> _Latest:
        return _Latest()
