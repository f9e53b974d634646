"""Filters on strings that a document holds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from curator_core.data import search
from curator_core.data.boilerplate import NEMO_POLICIES, has_lorem_ipsum, has_policy
from curator_core.data.lines import paragraphs
from curator_core.data.texts import Texts
from curator_core.filters.bases import FlagFilter, share_of_text
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_most

_SEARCHES = {"prefix": search.starts_with, "suffix": search.ends_with, "any": search.contains}
_XML_HEADER = "<?xml version="


@dataclass(eq=False)
class BoilerPlateStringFilter(RangeFilter):
    """Removes documents with "lorem ipsum", or with too many paragraphs on cookies, privacy or terms of use (C4).

    `remove_if_at_top_or_bottom` has no effect, as in NeMo Curator.
    """

    remove_if_at_top_or_bottom: bool = True
    max_boilerplate_string_ratio: float = 0.4

    def measure(self, texts: Texts) -> np.ndarray:
        pieces = texts.scan(paragraphs)
        shares = pieces.sum(has_policy(pieces.distinct, NEMO_POLICIES)) / pieces.counts
        return np.where(has_lorem_ipsum(texts), 1.0, shares)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_boilerplate_string_ratio"),)


@dataclass(eq=False)
class UrlsFilter(RangeFilter):
    """Removes documents in which http and https URLs take too large a share of the characters."""

    max_url_to_text_ratio: float = 0.2

    def measure(self, texts: Texts) -> np.ndarray:
        urls = texts.scan(search.urls)
        return share_of_text(urls.sum(urls.distinct.len_bytes), texts)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_url_to_text_ratio"),)


@dataclass(eq=False)
class PornographicUrlsFilter(FlagFilter):
    """Removes documents whose text has a URL with "porn" in it."""

    wanted = 0

    def measure(self, texts: Texts) -> np.ndarray:
        urls = texts.scan(search.urls)
        return urls.max(search.contains(urls.distinct, ("porn",)))


@dataclass(eq=False)
class SubstringFilter(FlagFilter):
    """Keeps documents that have a string at their start, at their end or anywhere."""

    substring: str
    position: Literal["prefix", "suffix", "any"]
    wanted = 1

    def __post_init__(self) -> None:
        if self.position not in _SEARCHES:
            raise ValueError(f"position must be 'prefix', 'suffix' or 'any', but is {self.position!r}.")

    def measure(self, texts: Texts) -> np.ndarray:
        return _SEARCHES[self.position](texts, (self.substring,)).astype(np.int64)


@dataclass(eq=False)
class XMLHeaderFilter(FlagFilter):
    """Removes documents with an XML declaration near their start (StarCoder, Li et al. 2023)."""

    char_prefix_search_length: int = 100
    wanted = 0

    def measure(self, texts: Texts) -> np.ndarray:
        scores = search.count(texts, _XML_HEADER)
        rows = np.flatnonzero(scores)
        scores[rows] = [_XML_HEADER in text[: self.char_prefix_search_length] for text in texts.take(rows).to_list()]
        return scores
