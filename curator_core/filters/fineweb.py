"""FineWeb's own rules (Penedo et al. 2024), with the settings and rule names of datatrove."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from curator_core.data import search
from curator_core.data.characters import class_table, lengths
from curator_core.data.lines import filled_lines, newline_counts
from curator_core.data.texts import Texts
from curator_core.data.tokens import SENTENCE_STOPS
from curator_core.filters.rules import NOT_ZERO, Rule, RuleFilter
from curator_core.filters.scripts import unsplit_scripts
from curator_core.kernels.jit import Floats
from curator_core.modules.limits import at_least, at_most


@dataclass(eq=False)
class FineWebQualityFilter(RuleFilter):
    """Removes documents whose lines are too seldom sentences, or too often short, repeated or a list (FineWeb).

    `stop_chars` are the endings that finish a sentence: by default, those of every script.
    """

    line_punct_thr: float = 0.12
    line_punct_exclude_zero: bool = False
    stop_chars: tuple[str, ...] | None = None
    short_line_thr: float = 0.67
    short_line_length: int = 30
    char_duplicates_ratio: float = 0.01
    new_line_ratio: float = 0.3
    language: str = "eng"

    def rules(self) -> Iterator[Rule]:
        yield Rule("empty", lambda texts: texts.scan(filled_lines).counts, NOT_ZERO)
        yield Rule("line_punct_ratio", self._finished_lines, at_least(self, "line_punct_thr"))
        yield Rule("short_line_ratio", self._short_lines, at_most(self, "short_line_thr"))
        yield Rule("char_dup_ratio", _repeated_characters, at_most(self, "char_duplicates_ratio"))
        yield Rule("list_ratio", self._newlines_per_token, at_most(self, "new_line_ratio"))

    def misjudged_scripts(self) -> frozenset[str]:
        # Thai ends its sentences with no mark, whatever splits its words.
        return unsplit_scripts(self.language) | {"Thai"}

    def _finished_lines(self, texts: Texts) -> Floats:
        lines = texts.scan(filled_lines)
        stops = _sentence_stops() if self.stop_chars is None else tuple(self.stop_chars)
        shares = lines.sum(search.ends_with(lines.distinct, stops)) / lines.counts
        return np.where(shares == 0, np.nan, shares) if self.line_punct_exclude_zero else shares

    def _short_lines(self, texts: Texts) -> Floats:
        lines = texts.scan(filled_lines)
        return lines.sum(lines.lengths <= self.short_line_length) / lines.counts

    def _newlines_per_token(self, texts: Texts) -> Floats:
        return texts.scan(newline_counts) / texts.scan(self.tokenizer).counts


def _repeated_characters(texts: Texts) -> Floats:
    lines = texts.scan(filled_lines)
    return lines.sum_repeats(lines.lengths) / (texts.scan(lengths) - texts.scan(newline_counts))


@cache
def _sentence_stops() -> tuple[str, ...]:
    return tuple(map(chr, np.flatnonzero(class_table(SENTENCE_STOPS)).tolist()))
