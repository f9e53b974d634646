"""A set of phrases to look for in documents, whatever their case and spacing."""

import unicodedata
from functools import cache

import numpy as np

from curator_core.data.texts import Texts
from curator_core.kernels import phrases
from curator_core.kernels.jit import Ints
from curator_core.kernels.phrases import ALONE, IGNORED, LETTER, SPACE, Table

# Thai and Lao, Myanmar, Khmer, kana and Han are written without spaces, so a word may begin at any character.
_UNSPACED = (0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3000, 0xA000), (0xF900, 0xFB00)
_TABLE_SIZE = 0x20000


class Phrases:
    """Phrases match as whole words; or, if `loose`, anywhere and whatever their accents.

    With `groups`, a number for each phrase, a document is searched only for the phrases of its own group.
    """

    def __init__(self, entries: Texts, groups: Ints | None = None, loose: bool = False) -> None:
        self._table = _character_table(loose)
        self._lengths = phrases.count_tokens(*entries.arrays, self._table)
        self._longest = int(self._lengths.max(initial=0))
        self._automaton = phrases.build(*entries.arrays, _groups(groups, entries), self._table, self._lengths)

    def find(self, texts: Texts, groups: Ints | None = None) -> tuple[Ints, Ints]:
        """The row, start and end of the longest phrase at each place where any ends, and which phrase that is."""
        found = phrases.find(
            *texts.arrays, _groups(groups, texts), self._table, self._lengths, self._longest, *self._automaton
        )
        return found[:, :3], found[:, 3]


def _groups(groups: Ints | None, texts: Texts) -> Ints:
    return np.zeros(len(texts), np.int64) if groups is None else np.array(groups, np.int64)


@cache
def _character_table(loose: bool) -> Table:
    table = np.arange(_TABLE_SIZE, dtype=np.int32) << 2 | ALONE
    for point in (*range(0x3400), *range(0xA000, 0xAC00), *range(0xF900, _TABLE_SIZE)):
        if (category := unicodedata.category(chr(point))) != "Cn":
            table[point] = _entry(chr(point), category, loose)
    if not loose:
        table[0xAC00:0xD7A4] += LETTER - ALONE  # Hangul
    return table


def _entry(character: str, category: str, loose: bool) -> int:
    if character.isspace() or character == "\u200b":
        return SPACE
    if category in ("Cc", "Cf") or (loose and category == "Mn"):
        return IGNORED
    # NFKC makes full-width and mathematical letters plain.
    plain = unicodedata.normalize("NFKC", character.replace("’", "'"))
    plain = plain if len(plain) == 1 else character
    plain = plain.casefold() if len(plain.casefold()) == 1 else plain.lower()
    point = ord(unicodedata.normalize("NFD", plain)[0] if loose else plain[0])
    is_letter = not loose and category[0] in "LMN" and not any(low <= point < high for low, high in _UNSPACED)
    return point << 2 | (LETTER if is_letter else ALONE)
