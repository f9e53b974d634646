"""Words with their punctuation split off, and sentences, as datatrove's filters see them."""

from dataclasses import dataclass

import numpy as np

from curator_core.data import english_lexicon, search
from curator_core.data.characters import has_in_class
from curator_core.data.pieces import Pieces, words
from curator_core.data.segmenters import segmenter_for
from curator_core.data.texts import Texts
from curator_core.kernels import english_tokens, sentences
from curator_core.kernels.interning import Bounds
from curator_core.kernels.jit import Ints

SENTENCE_STOPS = r"[[\p{Sentence_Terminal}៖៙៚]--[\u2024︒︕︖]]"


@dataclass(frozen=True)
class Tokenizer:
    """Called on a column, it gives the tokens, as a scan. Languages without a segmenter are split as English is."""

    language: str

    def __call__(self, texts: Texts) -> Pieces:
        return self.of_words(texts.scan(words))

    def of_words(self, whole: Pieces) -> Pieces:
        segmenter = segmenter_for(self.language)
        return whole.expand(whole.distinct.scan(segmenter.parts if segmenter else _english_parts))

    def sentences(self, texts: Texts, *, by_line: bool = False) -> tuple[Texts, Ints, Bounds]:
        """The stripped text, and its sentences as a splitter gives them. With `by_line`, see the kernel."""
        tokens, trimmed = texts.scan(self), search.stripped(texts)
        is_stop = (tokens.lengths == 1) & has_in_class(tokens.distinct, SENTENCE_STOPS)
        kinds = np.where(has_in_class(tokens.distinct, r"\P{P}"), sentences.WORD, sentences.PUNCTUATION)
        kinds[is_stop] = sentences.STOP
        described = (tokens.distinct.len_bytes << sentences.KIND_BITS | kinds).astype(np.uint32)
        room = int(tokens.sum(is_stop).sum()) + len(texts)
        return trimmed, *sentences.split_sentences(*trimmed.arrays, *tokens.arrays, described, by_line, room)


def _english_parts(distinct: Texts) -> Pieces:
    tables = english_lexicon.character_flags(), english_lexicon.lexicon()
    return Pieces.of(distinct, *english_tokens.split_tokens(*distinct.arrays, *tables))
