"""Each score against a slow, obvious statement of its rule."""

import re
from collections import Counter

import pandas as pd
import pytest
import regex

from curator_core import Score, ScoreFilter, Sequential
from curator_core import filters as f
from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError
from tests.awkward import awkward_texts, column
from tests.support import write_jsonl

TEXTS = awkward_texts()
ELLIPSES = ("...", "…", "[...]", "[…]", "(...)", "-»", "read more", "read more..")


def mean(values, if_empty):
    values = list(values)
    return sum(values) / len(values) if values else if_empty


def lines(text):
    return [line for line in text.split("\n") if line.strip()]


def urls(text):
    return re.findall("https?://[!$-_a-z]+", text)


def unique(pieces, size=lambda piece: 1):
    return sum(map(size, set(pieces))) / (sum(map(size, pieces)) or 1)


def ngrams(text, n):
    words = text.split()
    return [tuple(words[start : start + n]) for start in range(len(words) - n + 1)]


def top_share(text, n):
    if not ngrams(text, n):
        return 1.0
    phrase = " ".join(Counter(ngrams(text, n)).most_common(1)[0][0])
    return text.count(phrase) * len(phrase) / len(text)


def duplicate_share(text, n):
    grams, words, covered, spaces = ngrams(text, n), text.split(), set(), 0
    for start, gram in enumerate(grams):
        if grams.index(gram) < start:
            fresh = set(range(start, start + n)) - covered
            covered, spaces = covered | fresh, spaces + min(len(fresh), n - 1)
    return (sum(len(words[place]) for place in covered) + spaces) / len(text) if grams else 1.0


def boilerplate(text):
    found = ("uses cookies" in part or "terms of use" in part for part in text.lower().split("\n\n"))
    return 1.0 if "lorem ipsum" in text.lower() else mean(found, None)


def common(words):
    return sum(word in ("the", "of", "with") for word in words)


REFERENCES = [
    (f.NonAlphaNumericFilter(), lambda t: mean((not re.match("[a-zA-Z0-9\n?!,.]", c) for c in t), 1)),
    (f.NumbersFilter(), lambda t: mean(("0" <= c <= "9" for c in t), 1)),
    (f.WhiteSpaceFilter(), lambda t: mean((c in " \t\n\r\b" for c in t), 1)),
    (f.ParenthesesFilter(), lambda t: mean((c in "()[]{}⟨⟩" for c in t), 1)),
    (f.AlphaFilter(), lambda t: mean((bool(regex.match("[[:alpha:]]", c)) for c in t), 0)),
    (f.UrlsFilter(), lambda t: len("".join(urls(t))) / len(t) if t else 1),
    (f.PornographicUrlsFilter(), lambda t: any("porn" in url for url in urls(t))),
    (f.BoilerPlateStringFilter(), boilerplate),
    (f.SubstringFilter("a", "prefix"), lambda t: t.startswith("a")),
    (f.SubstringFilter("\n", "suffix"), lambda t: t.endswith("\n")),
    (f.SubstringFilter("the ", "any"), lambda t: "the " in t),
    (f.WordCountFilter(), lambda t: len(t.split())),
    (f.MeanWordLengthFilter(), lambda t: mean(map(len, t.split()), 0)),
    (f.LongWordFilter(), lambda t: max(map(len, t.split()), default=0)),
    (
        f.SymbolsToWordsFilter(),
        lambda t: mean((w in ELLIPSES or len(re.findall("#+", w)) > len(w) / 2 for w in t.split()), 1),
    ),
    (f.WordsWithoutAlphabetsFilter(), lambda t: mean((bool(regex.search("[[:alpha:]]", w)) for w in t.split()), 0)),
    (f.CommonEnglishWordsFilter(), lambda t: min(common(t.split()), 2)),
    (f.CommonEnglishWordsFilter(0), lambda t: common(t.split()[:1])),
    (f.CommonEnglishWordsFilter(stop_at_false=False), lambda t: common(t.split())),
    (f.BulletsFilter(), lambda t: mean((line.strip()[0] == "•" for line in lines(t)), 1)),
    (f.PunctuationFilter(), lambda t: mean((line.strip()[-1] not in ".?!\"'" for line in lines(t)), 1)),
    (f.EllipsisFilter(), lambda t: mean((line.strip().lower().endswith(ELLIPSES) for line in lines(t)), 1)),
    (f.NumberOfLinesOfCodeFilter(), lambda t: len(t.split("\n"))),
    (f.RepeatedLinesFilter(), lambda t: unique(lines(t))),
    (f.RepeatedLinesByCharFilter(), lambda t: unique(lines(t), len)),
    (f.RepeatedParagraphsFilter(), lambda t: unique(t.split("\n\n"))),
    (f.RepeatedParagraphsByCharFilter(), lambda t: unique(t.split("\n\n"), len)),
]


@pytest.mark.parametrize(("step", "reference"), REFERENCES, ids=[step.name for step, _ in REFERENCES])
def test_scores(step, reference):
    assert step.measure(column(TEXTS)).tolist() == [reference(text) for text in TEXTS]


def test_ngram_scores_in_any_order_of_n_and_after_filtering():
    texts, alive = column(TEXTS), pd.Series(TEXTS)
    for n in (2, 3, 7, 4, 1, 5, 60):
        assert f.RepeatingTopNGramsFilter(n).measure(texts).tolist() == [top_share(text, n) for text in alive]
        assert f.RepeatingDuplicateNGramsFilter(n).measure(texts).tolist() == [duplicate_share(t, n) for t in alive]
        rows = pd.RangeIndex(len(alive)).delete([7, 20]).to_numpy()
        texts, alive = texts.take(rows), alive.iloc[rows]


@pytest.mark.parametrize(
    ("step", "kept", "removed"),
    [
        (f.NonAlphaNumericFilter(), "abc-", "ab-"),
        (f.NumbersFilter(0.5), "a1", "a11"),
        (f.WhiteSpaceFilter(), "abc ", "ab "),
        (f.ParenthesesFilter(), "(123456789", "(12345678"),
        (f.AlphaFilter(), "a123", "a1234"),
        (f.UrlsFilter(0.5), "http://a 1234567", "http://ab 1234567"),
        (f.PornographicUrlsFilter(), "porn http://a", "http://a/porn"),
        (f.BoilerPlateStringFilter(True, 0.5), "a\n\nPrivacy & Cookies Policy", "a\nPrivacy overview"),
        (f.SubstringFilter("b", "suffix"), "ab", "ba"),
        (f.XMLHeaderFilter(), "é" * 87 + "<?xml version=", "é" * 86 + "<?xml version="),
        (f.WordCountFilter(1, 2), "a b", "a b c"),
        (f.MeanWordLengthFilter(), "ab abcd", "ab abc"),
        (f.LongWordFilter(2), "éé", "abc"),
        (f.SymbolsToWordsFilter(0.5), "# ##", "# … a"),
        (f.WordsWithoutAlphabetsFilter(), "a b c d 1", "a b c 1"),
        (f.CommonEnglishWordsFilter(), "the the", "The the"),
        (f.BulletsFilter(), "• a\nb", "• a\n ● b"),
        (f.PunctuationFilter(), "a\nb.", "a\nb"),
        (f.EllipsisFilter(0.5), "a…\nb", "Read more"),
        (f.NumberOfLinesOfCodeFilter(), "\n" * 9, "\n" * 8),
        (f.RepeatedLinesFilter(), "a\nb\nc\na", "a\nb\na"),
        (f.RepeatedLinesByCharFilter(), "a\nbcd\na", "a\nbc\na"),
        (f.RepeatedParagraphsFilter(), "a\na\na", "a\n\na"),
        (f.RepeatedParagraphsByCharFilter(), "a\n\nbcd\n\na", "a\n\nbc\n\na"),
        (f.RepeatingTopNGramsFilter(), "a b cdefghijklm", "a b cdefghijkl"),
        (f.RepeatingDuplicateNGramsFilter(), "a b a b cdefghi", "a b a b cdefgh"),
    ],
)
def test_a_score_at_the_limit_passes(step, kept, removed):
    assert [step.keep_document(step.score_document(text)) for text in (kept, removed)] == [True, False]


def test_impossible_settings_are_refused():
    with pytest.raises(ValueError, match="position"):
        f.SubstringFilter("a", "middle")
    with pytest.raises(ValueError, match="at least one word"):
        f.RepeatingTopNGramsFilter(0)
    with pytest.raises(ValueError, match="encode"):
        f.TokenCountFilter(3)
    with pytest.raises(UsageError, match="no file"):
        f.TokenCountFilter("./missing.json").check()


class Letters:
    def encode(self, text):
        return list(text)


def test_token_count_takes_any_object_with_encode(run, tmp_path):
    output = run(f.TokenCountFilter(Letters(), 2, 3), write_jsonl(tmp_path / "in.jsonl", ["a", "ab", "abc", "abcd"]))
    assert output.texts == ["ab", "abc"]


def test_token_count_takes_tokenizer_files(tmp_path):
    from importlib.resources import files

    import sentencepiece

    model, text = str(files("curator_core") / "demo/tokenizer.model"), "The river rose, unbelievably."
    expected = len(sentencepiece.SentencePieceProcessor(model_file=model).encode(text))
    assert f.TokenCountFilter(model).score_document(text) == expected
    (tmp_path / "tokenizer.json").write_text(
        '{"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"},'
        ' "model": {"type": "WordLevel", "vocab": {"?": 0, "river": 1}, "unk_token": "?"}}'
    )
    step = f.TokenCountFilter(tmp_path)
    step.check()
    assert step.score_document(text) == 6


def test_a_script_for_nemo_keeps_its_index():
    frame = pd.DataFrame({"body": ["a 1", "a b", "1 2", "b c d"]}, index=[3, 5, 8, 13])
    steps = [ScoreFilter(f.NumbersFilter(), text_field="body"), Score(f.WordCountFilter().score_document, "n", "body")]
    assert Sequential(steps)(DocumentDataset.from_pandas(frame)).df.compute()["n"].to_dict() == {5: 2, 13: 3}
