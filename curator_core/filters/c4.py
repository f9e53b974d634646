"""The cleaning of C4 (Raffel et al. 2020), with the settings and rule names of datatrove."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from curator_core.data import search
from curator_core.data.batch import Batch
from curator_core.data.boilerplate import C4_POLICIES, has_lorem_ipsum, has_policy
from curator_core.data.characters import count_bytes
from curator_core.data.lines import splitlines
from curator_core.data.pieces import Pieces, words
from curator_core.data.segmenters import segmenter_for
from curator_core.data.texts import Texts
from curator_core.filters.lines import END_MARKS
from curator_core.filters.rules import ZERO, Rule, RuleFilter
from curator_core.filters.scripts import NON_LATIN, unsplit_scripts
from curator_core.kernels.jit import Ints, Mask
from curator_core.kernels.whitespace import count_words
from curator_core.modules.document_modifier import TextsModifier
from curator_core.modules.limits import at_least

_CITATION = r"\[(?:\p{Nd}*|edit|citation needed)\]"


@dataclass(frozen=True)
class _Cleaned:
    """Each document's new text, with counts of the lines that it kept and of those that condemn it."""

    texts: Texts
    kept: Ints
    lorem_ipsum: Ints
    curly_brackets: Ints

    def take(self, rows: Ints) -> _Cleaned:
        return _Cleaned(self.texts.take(rows), self.kept[rows], self.lorem_ipsum[rows], self.curly_brackets[rows])


@dataclass(eq=False)
class C4QualityFilter(RuleFilter, TextsModifier):
    """Drops lines that are short, unfinished or boilerplate, and removes documents with code or too few sentences (C4).

    With `split_paragraph` off, it drops sentences instead of lines. A number of -1 switches its rule off.
    """

    split_paragraph: bool = True
    remove_citations: bool = True
    filter_no_terminal_punct: bool = True
    min_num_sentences: int = 5
    min_words_per_line: int = 3
    max_word_length: int = 1000
    filter_lorem_ipsum: bool = True
    filter_javascript: bool = True
    filter_curly_bracket: bool = True
    filter_policy: bool = True
    language: str = "eng"

    def rules(self) -> Iterator[Rule]:
        if self.filter_lorem_ipsum:
            yield Rule("lorem_ipsum", lambda texts: texts.scan(self._clean).lorem_ipsum, ZERO)
        if self.filter_curly_bracket:
            yield Rule("curly_bracket", lambda texts: texts.scan(self._clean).curly_brackets, ZERO)
        if self.min_num_sentences > 0:
            yield Rule("too_few_sentences", self._sentences, at_least(self, "min_num_sentences"))

    def rewrite(self, texts: Texts) -> Texts:
        return texts.scan(self._clean).texts

    def process(self, batch: Batch) -> None:
        super().process(batch)
        self.modify_batch(batch, self.text_field)

    def adds(self) -> dict[str | None, Any]:
        return RuleFilter.adds(self) | TextsModifier.adds(self)

    def misjudged_scripts(self) -> frozenset[str]:
        return NON_LATIN if self.filter_no_terminal_punct else unsplit_scripts(self.language)

    def _sentences(self, texts: Texts) -> Ints:
        cleaned = texts.scan(self._clean)
        if not self.split_paragraph:
            return cleaned.kept
        _, offsets, _ = self.tokenizer.sentences(cleaned.texts, by_line=True)
        return cleaned.kept + np.diff(offsets) - 1

    def _clean(self, texts: Texts) -> _Cleaned:
        pieces = texts.scan(splitlines) if self.split_paragraph else Pieces.of(*self.tokenizer.sentences(texts))
        lines = pieces.distinct.scan(search.stripped)
        # The distinct lines may include those of documents that earlier steps removed.
        rows = np.flatnonzero(pieces.in_use())
        word_counts, is_edited = np.zeros(len(lines), np.int64), np.zeros(len(lines), bool)
        word_counts[rows] = count_words(*lines.take(rows).arrays)
        rows = rows[self._has_fit_words(lines.take(rows), word_counts[rows])]
        if self.remove_citations:
            cited = rows[count_bytes(lines.take(rows), b"[") > 0]
            edited = Texts.of(pc.replace_substring_regex(lines.take(cited).to_arrow(), _CITATION, ""))
            is_edited[cited] = edited.len_bytes < lines.len_bytes[cited]
            lines = lines.replace(cited, edited)
        if self.filter_no_terminal_punct:
            rows = rows[search.ends_with(lines.take(rows), END_MARKS) & ~search.ends_with(lines.take(rows), ("...",))]
        is_lorem, is_curly, is_kept = np.zeros((3, len(lines)), bool)
        is_lorem[rows] = has_lorem_ipsum(lines.take(rows))
        if self.filter_javascript:
            rows = rows[~search.contains(lines.take(rows), ("javascript",), fold=True)]
        is_curly[rows] = count_bytes(lines.take(rows), b"{") > 0
        is_kept[rows] = ~has_policy(lines.take(rows), C4_POLICIES) if self.filter_policy else True
        kept = replace(pieces, distinct=lines).where(is_kept)
        joined = search.stripped(kept.join("\n" if self.split_paragraph else " "))
        if self.split_paragraph and texts.has_scan(words):
            # A line that is kept as it was has the tokens that it had.
            tokens = self.tokenizer.of_words(texts.scan(words).in_runs(pieces, word_counts, is_kept))
            redone = np.flatnonzero(kept.sum(is_edited))
            joined.set_scan(self.tokenizer, tokens.replace(redone, self.tokenizer(joined.take(redone))))
        return _Cleaned(joined, kept.counts, pieces.sum(is_lorem), pieces.sum(is_curly))

    def _has_fit_words(self, lines: Texts, word_counts: Ints) -> Mask:
        """Enough of them, and none too long."""
        segmenter = segmenter_for(self.language)
        counts = self.tokenizer(lines).counts if segmenter else word_counts
        is_fit = counts >= self.min_words_per_line
        if self.max_word_length != -1:
            rows = np.flatnonzero(lines.len_bytes > self.max_word_length)
            pieces = (self.tokenizer if segmenter else words)(lines.take(rows))
            is_fit[rows] &= pieces.max(pieces.lengths) <= self.max_word_length
        return is_fit
