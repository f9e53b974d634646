"""Filters on a document's words."""

from dataclasses import dataclass

import numpy as np

from curator_core.data.texts import Texts
from curator_core.kernels.whitespace import count_words
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_least, at_most


@dataclass(eq=False)
class WordCountFilter(RangeFilter):
    """Keeps documents with a number of words in a range (Gopher, Rae et al. 2021)."""

    min_words: int = 50
    max_words: int = 100_000
    score_dtype = np.int64

    def measure(self, texts: Texts) -> np.ndarray:
        return count_words(*texts.arrays)

    def bounds(self) -> tuple[Limit, ...]:
        return at_least(self, "min_words"), at_most(self, "max_words")
