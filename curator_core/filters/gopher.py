"""The filters of Gopher (Rae et al. 2021), with the settings and rule names of datatrove."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from curator_core.data import search
from curator_core.data.characters import count_bytes, has_in_class, lengths
from curator_core.data.lines import between_empty_lines, between_newlines, splitlines
from curator_core.data.repeats import Splitter, repeats
from curator_core.data.texts import Texts
from curator_core.data.tokens import SENTENCE_STOPS
from curator_core.filters.bases import ratio, share_of_text
from curator_core.filters.repetition import require_ngram_size
from curator_core.filters.rules import NOT_ZERO, Rule, RuleFilter
from curator_core.filters.scripts import NON_LATIN, unsplit_scripts
from curator_core.filters.words import COMMON_ENGLISH_WORDS
from curator_core.kernels.jit import Floats, Ints, Mask
from curator_core.modules.limits import Limit, at_least, at_most

# datatrove's punctuation does include the full-width digit one.
_NOT_PUNCTUATION = (
    rf"[^\x00-\x1f!-/:-@\[-`\x7b-\x9f{SENTENCE_STOPS}«»´„“”’–—…∶━►、「」【】《》\u3008\u3009（），：；％～１]"
)


@dataclass(eq=False)
class GopherRepetitionFilter(RuleFilter):
    """Removes documents with too many repeated paragraphs, lines or n-grams (Gopher, Rae et al. 2021).

    A fraction of 0 or None switches its rule off. `top_n_grams` and `dup_n_grams` are pairs of n and a fraction.
    """

    dup_line_frac: float | None = 0.3
    dup_para_frac: float | None = 0.3
    dup_line_char_frac: float | None = 0.2
    dup_para_char_frac: float | None = 0.2
    top_n_grams: tuple[tuple[int, float], ...] = ((2, 0.2), (3, 0.18), (4, 0.16))
    dup_n_grams: tuple[tuple[int, float], ...] = ((5, 0.15), (6, 0.14), (7, 0.13), (8, 0.12), (9, 0.11), (10, 0.1))
    language: str = "eng"

    def __post_init__(self) -> None:
        for n, _ in (*self.top_n_grams, *self.dup_n_grams):
            require_ngram_size(n)

    def rules(self) -> Iterator[Rule]:
        yield Rule("empty", lambda texts: texts.scan(lengths), NOT_ZERO)
        for setting, measure in (
            ("dup_para_frac", partial(_repeated_share, between_empty_lines)),
            ("dup_para_char_frac", partial(_repeated_share_of_text, between_empty_lines)),
            ("dup_line_frac", partial(_repeated_share, between_newlines)),
            ("dup_line_char_frac", partial(_repeated_share_of_text, between_newlines)),
        ):
            if getattr(self, setting):
                yield Rule(setting, measure, at_most(self, setting))
        for n, fraction in self.top_n_grams:
            yield Rule(f"top_{n}_gram", partial(self._top_share, n), Limit("top_n_grams", fraction, False))
        for n, fraction in self.dup_n_grams:
            yield Rule(
                f"duplicated_{n}_n_grams", partial(self._skipped_share, n), Limit("dup_n_grams", fraction, False)
            )

    def misjudged_scripts(self) -> frozenset[str]:
        return unsplit_scripts(self.language)

    def _top_share(self, n: int, texts: Texts) -> Floats:
        found = repeats(texts, self.tokenizer, n)
        return share_of_text((found.top_ngrams().sum(found.words.lengths) + n - 1) * found.top_counts, texts)

    def _skipped_share(self, n: int, texts: Texts) -> Floats:
        return share_of_text(repeats(texts, self.tokenizer, n).skipped_characters(), texts)


def _repeated_share(splitter: Splitter, texts: Texts) -> Floats:
    pieces = texts.scan(splitter)
    return pieces.sum_repeats() / pieces.counts


def _repeated_share_of_text(splitter: Splitter, texts: Texts) -> Floats:
    pieces = texts.scan(splitter)
    return share_of_text(pieces.sum_repeats(pieces.lengths), texts)


@dataclass(eq=False)
class GopherQualityFilter(RuleFilter):
    """Removes documents by their length, word length, symbols, bullets, letters and stop words (Gopher).

    A limit of 0 or None switches its rule off. `max_non_alpha_words_ratio` is, despite the name that datatrove gave
    it, the least share of tokens with a letter.
    """

    min_doc_words: int | None = 50
    max_doc_words: int | None = 100_000
    min_avg_word_length: float | None = 3.0
    max_avg_word_length: float | None = 10.0
    max_symbol_word_ratio: float | None = 0.1
    max_bullet_lines_ratio: float | None = 0.9
    max_ellipsis_lines_ratio: float | None = 0.3
    max_non_alpha_words_ratio: float | None = 0.8
    min_stop_words: int | None = 2
    stop_words: list[str] | None = None
    language: str = "eng"

    def rules(self) -> Iterator[Rule]:
        words, mean_length = _once(self._words), _once(self._mean_length)
        rules = (
            Rule("gopher_short_doc", words, at_least(self, "min_doc_words")),
            Rule("gopher_long_doc", words, at_most(self, "max_doc_words")),
            Rule("gopher_below_avg_threshold", mean_length, at_least(self, "min_avg_word_length")),
            Rule("gopher_above_avg_threshold", mean_length, at_most(self, "max_avg_word_length")),
            Rule("gopher_too_many_hashes", self._hashes, at_most(self, "max_symbol_word_ratio")),
            Rule("gopher_too_many_ellipsis", self._ellipses, at_most(self, "max_symbol_word_ratio")),
            Rule("gopher_too_many_bullets", _bulleted_lines, at_most(self, "max_bullet_lines_ratio")),
            Rule("gopher_too_many_end_ellipsis", _unfinished_lines, at_most(self, "max_ellipsis_lines_ratio")),
            Rule("gopher_below_alpha_threshold", self._lettered_share, at_least(self, "max_non_alpha_words_ratio")),
            Rule("gopher_enough_stop_words", self._stop_words, at_least(self, "min_stop_words")),
        )
        return (rule for rule in rules if rule.limit.value)

    def misjudged_scripts(self) -> frozenset[str]:
        return NON_LATIN if self.min_stop_words and self.stop_words is None else unsplit_scripts(self.language)

    def _words(self, texts: Texts) -> Ints:
        tokens = texts.scan(self.tokenizer)
        return tokens.sum(tokens.distinct.scan(_is_word))

    def _mean_length(self, texts: Texts) -> Floats:
        tokens = texts.scan(self.tokenizer)
        characters = tokens.sum(tokens.lengths * tokens.distinct.scan(_is_word))
        return ratio(characters, texts.scan(self._words), if_empty=np.nan)

    def _per_token(self, counts: Ints, texts: Texts) -> Floats:
        return ratio(counts, texts.scan(self.tokenizer).counts, if_empty=0.0)

    def _hashes(self, texts: Texts) -> Floats:
        return self._per_token(count_bytes(texts, b"#"), texts)

    def _ellipses(self, texts: Texts) -> Floats:
        return self._per_token(search.count(texts, "...") + search.count(texts, "…"), texts)

    def _lettered_share(self, texts: Texts) -> Floats:
        tokens = texts.scan(self.tokenizer)
        return self._per_token(tokens.sum(has_in_class(tokens.distinct, r"\p{L}")), texts)

    def _stop_words(self, texts: Texts) -> Ints:
        """How many different ones each document has."""
        tokens = texts.scan(self.tokenizer)
        stop_words = COMMON_ENGLISH_WORDS if self.stop_words is None else tuple(self.stop_words)
        found = tokens.where(search.is_one_of(tokens.distinct, stop_words))
        return found.counts - found.sum_repeats()


def _once(measure: Callable[[Texts], np.ndarray]) -> Callable[[Texts], np.ndarray]:
    return lambda texts: texts.scan(measure)


def _is_word(tokens: Texts) -> Mask:
    return has_in_class(tokens, _NOT_PUNCTUATION)


def _share_of_lines(texts: Texts, test: Callable[[Texts, tuple[str, ...]], Mask], marks: tuple[str, ...]) -> Floats:
    lines = texts.scan(splitlines)
    return ratio(lines.sum(test(lines.distinct.scan(search.stripped), marks)), lines.counts, if_empty=0.0)


def _bulleted_lines(texts: Texts) -> Floats:
    return _share_of_lines(texts, search.starts_with, ("•", "-"))


def _unfinished_lines(texts: Texts) -> Floats:
    return _share_of_lines(texts, search.ends_with, ("...", "…"))
