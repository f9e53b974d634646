"""Python's string tests, for a whole column. With `fold`, give phrases in lower case: ASCII case is then ignored."""

from functools import lru_cache

import numpy as np

from curator_core.data.pieces import Pieces
from curator_core.data.texts import Texts
from curator_core.kernels import search, whitespace
from curator_core.kernels.jit import Ints, Mask


def stripped(texts: Texts) -> Texts:
    return Texts(texts.data, *whitespace.strip(*texts.arrays))


def count(texts: Texts, phrase: str | Texts, *, fold: bool = False) -> Ints:
    """`text.count(phrase)`, with one phrase or one for each document. An empty phrase counts 0."""
    needles = _needles((phrase,)) if isinstance(phrase, str) else phrase
    return search.count_needles(*texts.arrays, *needles.arrays, fold)


def contains(texts: Texts, phrases: tuple[str, ...], *, fold: bool = False) -> Mask:
    found = np.full(len(texts), "" in phrases)
    for phrase in phrases:
        found |= count(texts, phrase, fold=fold) > 0
    return found


def starts_with(texts: Texts, phrases: tuple[str, ...], *, fold: bool = False) -> Mask:
    return (search.longest_affix(*texts.arrays, *_needles(phrases).arrays, False, fold) > 0) | ("" in phrases)


def ends_with(texts: Texts, phrases: tuple[str, ...], *, fold: bool = False) -> Mask:
    return (search.longest_affix(*texts.arrays, *_needles(phrases).arrays, True, fold) > 0) | ("" in phrases)


def is_one_of(texts: Texts, phrases: tuple[str, ...]) -> Mask:
    sizes = search.longest_affix(*texts.arrays, *_needles(phrases).arrays, False, False)
    return (sizes == texts.len_bytes) & ((sizes > 0) | ("" in phrases))


def urls(texts: Texts) -> Pieces:
    """Each document's URLs as NeMo Curator finds them, as a scan."""
    return Pieces.of(texts, *search.url_spans(*texts.arrays, int(count(texts, "://").sum())))


@lru_cache(maxsize=256)
def _needles(phrases: tuple[str, ...]) -> Texts:
    return Texts.joined([phrase.encode() for phrase in phrases])
