"""Rounds of random documents through the steps."""

import re
from functools import cache, partial
from pathlib import Path

import fasttext
import ftfy
import numpy as np
import pyarrow as pa

from curator_core import NormalizeCharacters
from curator_core import filters as f
from curator_core import modifiers as m
from curator_core.data import lines, search
from curator_core.data.batch import Batch
from curator_core.data.pieces import words
from curator_core.data.records import TableRecords
from curator_core.data.texts import Texts
from curator_core.data.tokens import Tokenizer
from curator_core.filters.scripts import main_scripts
from curator_core.filters.token_counts import token_counter
from curator_core.modules.corpus_step import CorpusStep
from curator_core.recipe.registry import built_in_steps
from tests.awkward import awkward_texts, spelled
from tests.filters.test_nemo_filters import REFERENCES, duplicate_share, top_share
from tests.fuzz.texts import fenced, random_text
from tests.modifiers.test_unicode import NEMO_DEFAULTS
from tests.normalizer.reference import TOKEN_SETS, normalize
from tests.piece_models import library_ids, trained
from tests.required_settings import TOKENIZER, required_settings

settings_in = cache(required_settings)
_OTHER_SETTINGS = {
    "BoilerPlateStringModifier": {"remove_if_at_top_or_bottom": False},
    "C4QualityFilter": {"split_paragraph": False, "min_num_sentences": 1, "filter_no_terminal_punct": False},
    "Decontaminate": {"ngram": 4},
    "FuzzyDuplicates": {"ngram": 1, "threshold": 0.5},
    "GopherQualityFilter": {"min_doc_words": 1},
    "LineRemover": {"regex": True},
    "NormalizeCharacters": {"do_lower": False, "special_tokens": TOKEN_SETS[2], "output_field": "text"},
    "RepeatedLineRemover": {"max_documents": 1},
    "RepeatingDuplicateNGramsFilter": {"n": 7},
    "RepeatingTopNGramsFilter": {"n": 1},
    "SubstringFilter": {"position": "suffix"},
}


def _step(name, rng, folder):
    others = _OTHER_SETTINGS.get(name, {}) if rng.random() < 0.5 else {}
    # trafilatura would take all the time, and none of it in this project's code.
    quick = {"extractor": "resiliparse"} if name == "ExtractText" else {}
    return built_in_steps()[name](**settings_in(folder).get(name, {}) | others | quick)


def _batch(column):
    return Batch(TableRecords(pa.table(dict.fromkeys(["text", "url", "lang"], column.to_arrow()))))


def _outcomes(step, batch):
    """What the step does to each living document: its scores, and its new fields unless it was rejected."""
    batch.trail.step, rows = step.name, batch.rows
    batch.trail.scores.clear()
    step.process(batch)
    # Decoding shows a character that was cut in two.
    fields = [batch.texts().to_list(), *(batch.series(field).tolist() for field in step.adds())]
    kept = dict(zip(batch.rows, zip(*fields, strict=True), strict=True))
    return [repr((kept.get(row), [scores[row] for scores in batch.trail.scores.values()])) for row in rows]


def neighbours(rng, folder):
    """Every step keeps within its input, and does the same to a document wherever it stands."""
    texts = [random_text(rng) for _ in range(30)]
    for name in built_in_steps():
        step = _step(name, rng, folder)
        rng.shuffle(texts)
        forwards = _outcomes(step, _batch(fenced(texts, at_end=True)))
        backwards = _outcomes(step, _batch(fenced(texts[::-1], at_end=False)))[::-1]
        if not isinstance(step, CorpusStep):
            _assert_same(name, texts, forwards, backwards)
    forwards, backwards = main_scripts(fenced(texts, at_end=True)), main_scripts(fenced(texts[::-1], at_end=False))
    _assert_same("main_scripts", texts, forwards, backwards[::-1])


def chains(rng, folder):
    """Scans that earlier steps left behind, and the gaps where they rejected documents, change nothing."""
    batch = _batch(fenced([random_text(rng) for _ in range(100)], at_end=True))
    for name in rng.sample(sorted(built_in_steps().keys() - {"DomainFilter", "Partition"}), 25):
        step, texts = _step(name, rng, folder), batch.texts().to_list()
        part = batch.subset(np.arange(len(batch)))
        _assert_same(name, texts, _outcomes(step, part), _outcomes(step, _batch(Texts.of(texts))))
        if 2 * len(part) > len(batch):
            batch = part


def heuristics(rng, _):
    """These references know only the marks that `awkward_texts` uses."""
    texts, n = awkward_texts(30, rng.random())[::-1][: rng.randint(25, 35)], rng.randint(1, 12)
    column = fenced(texts, at_end=rng.random() < 0.5)
    for step, reference in [
        *REFERENCES,
        (f.RepeatingTopNGramsFilter(n), partial(top_share, n=n)),
        (f.RepeatingDuplicateNGramsFilter(n), partial(duplicate_share, n=n)),
    ]:
        _assert_same(step.name, texts, step.measure(column).tolist(), map(reference, texts))


def references(rng, folder):
    """What has a counterpart in Python or in a library gives the same on any text."""
    texts = [random_text(rng) for _ in range(30)]
    column = fenced(texts, at_end=rng.random() < 0.5)

    def check(name, results, reference):
        _assert_same(name, texts, results, map(reference, texts))

    for scan, reference in [
        (words, str.split),
        (lines.splitlines, str.splitlines),
        (lines.filled_lines, lambda text: [line for line in text.split("\n") if line.strip()]),
        (lines.between_newlines, partial(re.split, "\n+")),
        (lines.paragraphs, partial(re.split, "\n\n")),
        (lines.between_empty_lines, lambda text: re.split("\n{2,}", text.strip())),
        (search.urls, partial(re.findall, "https?://[!$-_a-z]+")),
    ]:
        check(scan.__name__, spelled(scan(column)), reference)
    check("tokens", map("".join, spelled(Tokenizer("eng")(column))), lambda text: "".join(text.split()))
    needle = rng.choice(texts)[-rng.randint(1, 80) :] or "a"
    check(f"count of {needle!r}", search.count(column, needle), lambda text: text.count(needle))
    for step, reference in [
        (m.UrlRemover(), partial(re.sub, r"(?i)(https?://|www\.)\S+", "")),
        (m.UnicodeReformatter(), partial(ftfy.fix_text, config=ftfy.TextFixerConfig(**NEMO_DEFAULTS))),
    ]:
        check(step.name, step.rewrite(column).to_list(), reference)

    do_lower, tokens, batch = rng.random() < 0.5, rng.choice(TOKEN_SETS), _batch(column)
    NormalizeCharacters(do_lower, tokens, output_field="text", device="cpu").process(batch)
    check("normalizer", batch.texts().to_list(), partial(normalize, do_lower=do_lower, tokens=tokens))
    for path in TOKENIZER, _merging_model(folder):
        _assert_same(path, texts, token_counter(Path(path))(column), map(len, library_ids(path, texts)))

    model, filled = settings_in(folder)["FastTextFilter"]["model"], [text for text in texts if text.strip()]
    answers = _library_model(model).predict([text.replace("\n", " ") for text in filled], k=-1)
    expected = [dict(zip(*answer, strict=True))["__label__en"] for answer in zip(*answers, strict=True)]
    scores = f.FastTextFilter(model, "en").measure(fenced(filled, at_end=True))
    np.testing.assert_allclose(scores, expected, atol=1e-3)


_library_model = cache(fasttext.load_model)


@cache
def _merging_model(folder):
    return trained(folder / "bpe.model", model_type="bpe", byte_fallback=True, user_defined_symbols="<p>,\n")


def _assert_same(name, texts, results, expected):
    for text, result, wanted in zip(texts, results, expected, strict=True):
        assert result == wanted, f"{name} gives {result!r}, not {wanted!r}, for {text!r}"
