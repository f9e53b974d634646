"""What the heuristic filters share."""

from typing import Any, ClassVar

import numpy as np

from curator_core.data.characters import lengths
from curator_core.data.pieces import words
from curator_core.data.repeats import Splitter
from curator_core.data.segmenters import segmenter_for
from curator_core.data.texts import Texts
from curator_core.filters.scripts import unsplit_scripts
from curator_core.kernels.jit import Floats
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.functions import batched
from curator_core.modules.limits import Limit


def ratio(parts: np.ndarray, wholes: np.ndarray, if_empty: float) -> Floats:
    return np.where(wholes > 0, parts / np.maximum(wholes, 1), if_empty)


def share_of_text(characters: np.ndarray, texts: Texts, if_empty: float = 1.0) -> Floats:
    return ratio(characters, texts.scan(lengths), if_empty)


class WordFilter(RangeFilter):
    """A filter on words, which are split at whitespace unless `lang` has a segmenter."""

    lang: str

    @property
    def splitter(self) -> Splitter:
        return segmenter_for(self.lang) or words

    def check(self) -> None:
        if segmenter := segmenter_for(self.lang):
            segmenter.check()

    def misjudged_scripts(self) -> frozenset[str]:
        return unsplit_scripts(self.lang)


class FlagFilter(RangeFilter):
    """A filter whose score is 1 or 0, with no threshold to set."""

    score_dtype = np.int64
    wanted: ClassVar[int]

    def bounds(self) -> tuple[Limit, ...]:
        return ()

    @batched
    def keep_document(self, score: Any) -> Any:
        return score == self.wanted
