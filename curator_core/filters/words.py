"""Filters on a document's words."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from curator_core.data import search
from curator_core.data.characters import has_in_class
from curator_core.data.pieces import words
from curator_core.data.texts import Texts
from curator_core.filters.bases import WordFilter, ratio
from curator_core.filters.characters import ALPHABETIC
from curator_core.filters.lines import ELLIPSES
from curator_core.filters.scripts import NON_LATIN
from curator_core.kernels.whitespace import count_words
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_least, at_most

COMMON_ENGLISH_WORDS = ("the", "be", "to", "of", "and", "that", "have", "with")


@dataclass(eq=False)
class WordCountFilter(WordFilter):
    """Keeps documents with a number of words in a range (Gopher, Rae et al. 2021)."""

    min_words: int = 50
    max_words: int = 100_000
    lang: str = "en"
    score_dtype = np.int64

    def measure(self, texts: Texts) -> np.ndarray:
        return count_words(*texts.arrays) if self.splitter is words else texts.scan(self.splitter).counts

    def bounds(self) -> tuple[Limit, ...]:
        return at_least(self, "min_words"), at_most(self, "max_words")


@dataclass(eq=False)
class MeanWordLengthFilter(WordFilter):
    """Keeps documents whose mean word length, in characters, is in a range (Gopher)."""

    min_mean_word_length: float = 3.0
    max_mean_word_length: float = 10.0
    lang: str = "en"

    def measure(self, texts: Texts) -> np.ndarray:
        pieces = texts.scan(self.splitter)
        return ratio(pieces.sum(pieces.lengths), pieces.counts, if_empty=0.0)

    def bounds(self) -> tuple[Limit, ...]:
        return at_least(self, "min_mean_word_length"), at_most(self, "max_mean_word_length")


@dataclass(eq=False)
class LongWordFilter(WordFilter):
    """Removes documents with an overlong word, such as minified code (C4, Raffel et al. 2020)."""

    max_word_length: int = 1000
    lang: str = "en"
    score_dtype = np.int64

    def measure(self, texts: Texts) -> np.ndarray:
        pieces = texts.scan(self.splitter)
        return pieces.max(pieces.lengths)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_word_length"),)


@dataclass(eq=False)
class SymbolsToWordsFilter(WordFilter):
    """Removes documents in which too many words are a hash sign or an ellipsis (Gopher)."""

    max_symbol_to_word_ratio: float = 0.1
    lang: str = "en"

    def measure(self, texts: Texts) -> np.ndarray:
        pieces = texts.scan(self.splitter)
        is_symbol = search.is_one_of(pieces.distinct, ELLIPSES)
        # NeMo Curator counts runs of hash signs, so `#` and `#1#` are symbols but `##` is not.
        tags = np.flatnonzero(search.starts_with(pieces.distinct, ("#",)))
        runs = pc.count_substring_regex(pieces.distinct.take(tags).to_arrow(), "#+").to_numpy()
        is_symbol[tags] = 2 * runs > pieces.lengths[tags]
        return ratio(pieces.sum(is_symbol), pieces.counts, if_empty=1.0)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_symbol_to_word_ratio"),)


@dataclass(eq=False)
class WordsWithoutAlphabetsFilter(WordFilter):
    """Keeps documents in which a large enough share of the words have a letter (Gopher)."""

    min_words_with_alphabets: float = 0.8
    lang: str = "en"

    def measure(self, texts: Texts) -> np.ndarray:
        pieces = texts.scan(self.splitter)
        return ratio(pieces.sum(has_in_class(pieces.distinct, ALPHABETIC)), pieces.counts, if_empty=0.0)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "min_words_with_alphabets"),)


@dataclass(eq=False)
class CommonEnglishWordsFilter(RangeFilter):
    """Keeps documents that use the words the, be, to, of, and, that, have and with often enough, in lower case.

    With `stop_at_false`, counting stops as soon as a document passes.
    """

    min_num_common_words: int = 2
    stop_at_false: bool = True
    score_dtype = np.int64

    def measure(self, texts: Texts) -> np.ndarray:
        pieces = texts.scan(words)
        if self.stop_at_false and self.min_num_common_words < 1:
            pieces = replace(pieces, ends=np.minimum(pieces.ends, pieces.starts + 1))
        counts = pieces.sum(search.is_one_of(pieces.distinct, COMMON_ENGLISH_WORDS))
        return np.minimum(counts, max(self.min_num_common_words, 1)) if self.stop_at_false else counts

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "min_num_common_words"),)

    def misjudged_scripts(self) -> frozenset[str]:
        return NON_LATIN
