"""Filters on the share of some kind of character. An empty text gets the worst score."""

from dataclasses import dataclass
from string import ascii_letters, digits

import numpy as np

from curator_core.data import search
from curator_core.data.characters import count_bytes, count_in_class, lengths
from curator_core.data.texts import Texts
from curator_core.filters.bases import share_of_text
from curator_core.filters.scripts import NON_LATIN
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_least, at_most

ALPHABETIC = r"\p{Alphabetic}"


@dataclass(eq=False)
class NonAlphaNumericFilter(RangeFilter):
    """Removes documents with too many characters other than ASCII letters, digits, newlines and `?!,.`.

    Spaces count against a document. For English only.
    """

    max_non_alpha_numeric_to_text_ratio: float = 0.25

    def measure(self, texts: Texts) -> np.ndarray:
        plain = count_bytes(texts, f"{ascii_letters}{digits}\n?!,.".encode())
        return share_of_text(texts.scan(lengths) - plain, texts)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_non_alpha_numeric_to_text_ratio"),)

    def misjudged_scripts(self) -> frozenset[str]:
        return NON_LATIN


@dataclass(eq=False)
class NumbersFilter(RangeFilter):
    """Removes documents with too large a share of ASCII digits."""

    max_number_to_text_ratio: float = 0.15

    def measure(self, texts: Texts) -> np.ndarray:
        return share_of_text(count_bytes(texts, digits.encode()), texts)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_number_to_text_ratio"),)


@dataclass(eq=False)
class WhiteSpaceFilter(RangeFilter):
    """Removes documents with too large a share of spaces, tabs, line ends and backspaces."""

    max_white_space_ratio: float = 0.25

    def measure(self, texts: Texts) -> np.ndarray:
        return share_of_text(count_bytes(texts, b" \t\n\r\b"), texts)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_white_space_ratio"),)


@dataclass(eq=False)
class ParenthesesFilter(RangeFilter):
    """Removes documents with too large a share of the brackets `()[]{}⟨⟩`."""

    max_parentheses_ratio: float = 0.1

    def measure(self, texts: Texts) -> np.ndarray:
        return share_of_text(count_bytes(texts, b"()[]{}") + search.count(texts, "⟨") + search.count(texts, "⟩"), texts)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "max_parentheses_ratio"),)


@dataclass(eq=False)
class AlphaFilter(RangeFilter):
    """Removes documents with too small a share of letters, such as tables within code (StarCoder, Li et al. 2023)."""

    min_alpha_ratio: float = 0.25

    def measure(self, texts: Texts) -> np.ndarray:
        return share_of_text(count_in_class(texts, ALPHABETIC), texts, if_empty=0.0)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "min_alpha_ratio"),)
