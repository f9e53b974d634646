import random
import struct
import sys

import fasttext
import numpy as np
import pandas as pd
import pytest

from curator_core import Score
from curator_core.data.texts import Texts
from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError
from curator_core.filters import FastTextFilter, LanguageFilter
from curator_core.filters.language_codes import labels_for
from tests.fasttext_models import SENTENCES, train
from tests.support import write_jsonl


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return str(train(tmp_path_factory.mktemp("model")))


def mixtures():
    generator = random.Random(1)
    words = " ".join(SENTENCES.values()).split()
    words += ["unseen", "😀ß", "a", "é", "x" * 40, "__label__de", "__label__new", "</s>", "</s>x", "<", "__label_"]
    gaps = [" "] * 8 + ["\n", "\r\n", "\t", "\v", "\f", "\0", "\xa0", "", "  "]
    sizes = [generator.randint(1, 12) for _ in range(300)]
    return ["".join(generator.choice(words) + generator.choice(gaps) for _ in range(size)) for size in sizes]


def kept(step, texts):
    return step(DocumentDataset.from_pandas(pd.DataFrame({"text": texts}))).to_pandas()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "hs"},
        {"minn": 1, "maxn": 3},
        {"minn": 0, "maxn": 0},
        {"loss": "hs", "quantize": {"cutoff": 600, "qnorm": True, "dsub": 4}},
        {"wordNgrams": 2},
        {"loss": "ova"},
    ],
    ids=str,
)
def test_probabilities_are_those_of_the_library(tmp_path, options):
    path, texts = str(train(tmp_path, **options)), mixtures()
    answers = fasttext.load_model(path).predict([text.replace("\n", " ") for text in texts], k=-1)
    expected = pd.DataFrame([dict(zip(*answer, strict=True)) for answer in zip(*answers, strict=True)]).fillna(0)
    assert (expected.max(axis=1) < 0.9).sum() > 20
    for label in expected:
        scores = FastTextFilter(path, label).score_document(pd.Series(texts))
        np.testing.assert_allclose(scores, expected[label], atol=1e-4)


def test_keeps_the_wanted_languages_and_names_them(model):
    texts = [*SENTENCES.values(), "", " \n", None]
    result = kept(LanguageFilter(["de", "zh"], model=model, language_field="language", score_field="p"), texts)
    assert result["text"].tolist() == [SENTENCES["de"], SENTENCES["zh"]]
    assert result["language"].tolist() == ["de", "zh"]
    assert result["p"].between(0.65, 1).all()
    assert kept(LanguageFilter(min_score=0, model=model), texts)["text"].tolist() == texts[:5]
    assert kept(LanguageFilter("ru", min_score=0, model=model), texts)["text"].tolist() == [SENTENCES["ru"]]
    assert LanguageFilter("ru", model=model).identify(Texts.of(texts))[0] == [*SENTENCES, None, None, None]
    assert (kept(Score(LanguageFilter("en", model=model), "p"), texts)["p"] > 0).tolist() == [True] + [False] * 7


def test_a_subclass_may_score_languages_its_own_way(model):
    class Lenient(LanguageFilter):
        def score_document(self, text):
            return 1.0

    result = kept(Lenient("de", model=model, language_field="language"), list(SENTENCES.values()))
    assert result["language"].tolist() == list(SENTENCES)


def test_a_language_is_found_under_any_of_its_codes(model, tmp_path):
    names = {"en": "eng_Latn", "de": "deu_Latn", "fr": "srp_Latn", "ru": "srp_Cyrl", "zh": "cmn_Hani"}
    long_codes = str(train(tmp_path, names))

    def found(path, languages):
        step = LanguageFilter(languages, model=path, language_field="language")
        return kept(step, list(SENTENCES.values()))["language"].tolist()

    assert found(long_codes, "en, zh") == ["eng_Latn", "cmn_Hani"]
    assert found(long_codes, ["deu", "sr"]) == ["deu_Latn", "srp_Latn", "srp_Cyrl"]
    assert found(long_codes, ["sr-Cyrl"]) == ["srp_Cyrl"]
    assert found(model, ["EN", "fra_Latn", "__label__ru", "zh-CN"]) == ["en", "fr", "ru", "zh"]
    for language in "English", "pl":
        with pytest.raises(UsageError, match=f"Unknown language for this model: '{language}'"):
            LanguageFilter(language, model=model).check()


@pytest.mark.parametrize(
    ("language", "labels", "expected"),
    [
        ("no", "nob_Latn nno_Latn swe_Latn", [0, 1]),
        ("ar", "arz_Arab arb_Arab", [1]),
        ("arb", "arz ar", [1]),
        ("sqi", "als sq", [1]),
        ("sw", "swc_Latn swh_Latn", [1]),
        ("swc", "swc_Latn swh_Latn", [0]),
        ("sr", "cnr_Latn srp_Cyrl srp_Latn", [1, 2]),
        ("fa", "prs_Arab pes_Arab", [1]),
        ("prs_Arab", "fas_Arab", [0]),
    ],
)
def test_the_closest_labels_win(language, labels, expected):
    assert labels_for(language, tuple(labels.split())) == expected


def test_a_label_can_be_required_or_ruled_out(model):
    texts = list(SENTENCES.values())
    assert kept(FastTextFilter(model, "de"), texts)["text"].tolist() == texts[1:2]
    assert kept(FastTextFilter(model, "en", max_score=0.5), texts)["text"].tolist() == texts[1:]
    with pytest.raises(UsageError, match="Unknown label"):
        FastTextFilter(model, "hq").check()
    with pytest.raises(UsageError, match="from 0 to 1"):
        FastTextFilter(model, "en", min_score=65)


def test_a_file_that_is_no_whole_model_is_refused(tmp_path):
    content = train(tmp_path).read_bytes()
    cases = [(content[:size], "truncated or corrupt") for size in (10, 90, 300, len(content) // 2, len(content) - 1)]
    cases += [(b"", "not a fastText model"), (b"version https://git-lfs.github.com", "Git LFS pointer")]
    pruned = train(tmp_path, quantize={"cutoff": 300}).read_bytes()
    huge, quantizer = struct.pack("<i", 2**31 - 1), struct.pack("<4i", 10, 5, 2, 2)
    cases += [(pruned[:40] + huge + pruned[44:], "buckets"), (pruned.replace(quantizer, huge * 4), "corrupt")]
    for number, (broken, message) in enumerate(cases):
        (tmp_path / f"{number}.bin").write_bytes(broken)
        with pytest.raises(UsageError, match=message):
            LanguageFilter(model=str(tmp_path / f"{number}.bin")).check()


def test_a_missing_library_is_named_where_the_model_needs_it(tmp_path, monkeypatch):
    plain, with_pairs = train(tmp_path / "plain"), train(tmp_path / "pairs", wordNgrams=2)
    monkeypatch.setitem(sys.modules, "fasttext", None)
    assert FastTextFilter(str(plain), "en").score_document(SENTENCES["en"]) > 0.5
    with pytest.raises(UsageError, match=r"\[fasttext\]"):
        FastTextFilter(str(with_pairs), "en").check()


def test_a_replaced_model_is_loaded_again(tmp_path):
    step = LanguageFilter(model=str(train(tmp_path)))
    assert step.identify(Texts.of([SENTENCES["en"]]))[0] == ["en"]
    train(tmp_path, {"en": "xx"})
    assert step.identify(Texts.of([SENTENCES["en"]]))[0] == ["xx"]


def test_a_recipe_writes_the_language(run, model, tmp_path):
    recipe = f"steps:\n  - LanguageFilter: {{languages: [fr, en], model: {model}, language_field: language}}"
    output = run(recipe, write_jsonl(tmp_path / "in.jsonl", list(SENTENCES.values())))
    assert [record["language"] for record in output.kept] == ["en", "fr"]
    assert (output.ledger["score_LanguageFilter"] > 0.65).tolist() == [True, False, True, False, False]
