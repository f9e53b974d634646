"""Filters on how a document's lines start and end. Blank lines don't count, and a text with no others scores 1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from curator_core.data import search
from curator_core.data.lines import filled_lines, newline_counts
from curator_core.data.texts import Texts
from curator_core.filters.bases import ratio
from curator_core.filters.scripts import NON_LATIN
from curator_core.kernels.jit import Floats, Mask
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_least, at_most

END_MARKS = tuple(".?!\"'")
ELLIPSES = ("...", "…", "[...]", "[…]", "(...)", "-»", "read more", "read more..")
_BULLETS = tuple("•‣⁃⁌⁍∙○●◘◦⦾⦿")


def _share_of_lines(texts: Texts, test: Callable[[Texts], Mask]) -> Floats:
    lines = texts.scan(filled_lines)
    return ratio(lines.sum(test(lines.distinct.scan(search.stripped))), lines.counts, if_empty=1.0)


@dataclass(eq=False)
class BulletsFilter(RangeFilter):
    """Removes documents in which too many lines start with a bullet (Gopher)."""

    max_bullet_lines_ratio: float = 0.9

    def measure(self, texts: Texts) -> np.ndarray:
        return _share_of_lines(texts, lambda lines: search.starts_with(lines, _BULLETS))

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_bullet_lines_ratio"),)


@dataclass(eq=False)
class PunctuationFilter(RangeFilter):
    """Removes documents in which too many lines don't end with one of `.?!"'` (C4)."""

    max_num_sentences_without_endmark_ratio: float = 0.85

    def measure(self, texts: Texts) -> np.ndarray:
        return _share_of_lines(texts, lambda lines: ~search.ends_with(lines, END_MARKS))

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_num_sentences_without_endmark_ratio"),)

    def misjudged_scripts(self) -> frozenset[str]:
        return NON_LATIN


@dataclass(eq=False)
class EllipsisFilter(RangeFilter):
    """Removes documents in which too many lines end with an ellipsis or with "read more" (Gopher)."""

    max_num_lines_ending_with_ellipsis_ratio: float = 0.3

    def measure(self, texts: Texts) -> np.ndarray:
        return _share_of_lines(texts, lambda lines: search.ends_with(lines, ELLIPSES, fold=True))

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_num_lines_ending_with_ellipsis_ratio"),)


@dataclass(eq=False)
class NumberOfLinesOfCodeFilter(RangeFilter):
    """Keeps documents with a number of lines, blank ones included, in a range."""

    min_lines: int = 10
    max_lines: int = 20_000
    score_dtype = np.int64

    def measure(self, texts: Texts) -> np.ndarray:
        return texts.scan(newline_counts) + 1

    def bounds(self) -> tuple[Limit, ...]:
        return at_least(self, "min_lines"), at_most(self, "max_lines")
