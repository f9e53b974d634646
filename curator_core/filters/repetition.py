"""Filters on repeated lines, paragraphs and n-grams, after Gopher (Rae et al. 2021).

As in NeMo Curator, the four `Repeated...` filters score the share that is unique, so their `max_` is a minimum.
"""

from dataclasses import dataclass

import numpy as np

from curator_core.data import search
from curator_core.data.lines import filled_lines, paragraphs
from curator_core.data.pieces import Pieces
from curator_core.data.repeats import repeats
from curator_core.data.texts import Texts
from curator_core.filters.bases import WordFilter, ratio, share_of_text
from curator_core.kernels.jit import Floats
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_least, at_most


def _unique_share(pieces: Pieces) -> Floats:
    return ratio(pieces.counts - pieces.sum_repeats(), pieces.counts, if_empty=0.0)


def _unique_share_of_characters(pieces: Pieces) -> Floats:
    characters = pieces.sum(pieces.lengths)
    return ratio(characters - pieces.sum_repeats(pieces.lengths), characters, if_empty=0.0)


@dataclass(eq=False)
class RepeatedLinesFilter(RangeFilter):
    """Keeps documents in which at least the given share of the lines is left when repeats are taken out."""

    max_repeated_line_fraction: float = 0.7

    def measure(self, texts: Texts) -> np.ndarray:
        return _unique_share(texts.scan(filled_lines))

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "max_repeated_line_fraction"),)


@dataclass(eq=False)
class RepeatedParagraphsFilter(RangeFilter):
    """Keeps documents in which at least the given share of the paragraphs is left when repeats are taken out."""

    max_repeated_paragraphs_ratio: float = 0.7

    def measure(self, texts: Texts) -> np.ndarray:
        return _unique_share(texts.scan(paragraphs))

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "max_repeated_paragraphs_ratio"),)


@dataclass(eq=False)
class RepeatedLinesByCharFilter(RangeFilter):
    """Keeps documents in which at least the given share of the characters is left without repeated lines."""

    max_repeated_lines_char_ratio: float = 0.8

    def measure(self, texts: Texts) -> np.ndarray:
        return _unique_share_of_characters(texts.scan(filled_lines))

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "max_repeated_lines_char_ratio"),)


@dataclass(eq=False)
class RepeatedParagraphsByCharFilter(RangeFilter):
    """Keeps documents in which at least the given share of the characters is left without repeated paragraphs."""

    max_repeated_paragraphs_char_ratio: float = 0.8

    def measure(self, texts: Texts) -> np.ndarray:
        return _unique_share_of_characters(texts.scan(paragraphs))

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "max_repeated_paragraphs_char_ratio"),)


def require_ngram_size(n: int) -> None:
    if n < 1:
        raise ValueError(f"An n-gram has at least one word, but n is {n}.")


@dataclass(eq=False)
class RepeatingTopNGramsFilter(WordFilter):
    """Removes documents in which the commonest run of `n` words takes too large a share of the characters."""

    n: int = 2
    max_repeating_ngram_ratio: float = 0.2
    lang: str = "en"

    def __post_init__(self) -> None:
        require_ngram_size(self.n)

    def measure(self, texts: Texts) -> np.ndarray:
        found = repeats(texts, self.splitter, self.n)
        # NeMo Curator looks for the n-gram in the text again: with single spaces, and within longer words too.
        phrases = found.top_ngrams().join(" ")
        return np.where(found.top_counts, share_of_text(search.count(texts, phrases) * phrases.len_chars, texts), 1.0)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_repeating_ngram_ratio"),)


@dataclass(eq=False)
class RepeatingDuplicateNGramsFilter(WordFilter):
    """Removes documents in which repeats of runs of `n` words take too large a share of the characters."""

    n: int = 2
    max_repeating_duplicate_ngram_ratio: float = 0.2
    lang: str = "en"

    def __post_init__(self) -> None:
        require_ngram_size(self.n)

    def measure(self, texts: Texts) -> np.ndarray:
        found = repeats(texts, self.splitter, self.n)
        return np.where(found.top_counts, share_of_text(found.covered_characters(), texts), 1.0)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_repeating_duplicate_ngram_ratio"),)
