import random
import re

import pandas as pd
import pytest

from curator_core.errors import UsageError
from curator_core.modifiers import BoilerPlateStringModifier, LineRemover, NewlineNormalizer, UrlRemover


def assert_same_as(step, reference, parts):
    generator = random.Random(0)
    texts = ["".join(generator.choices(parts, k=generator.randint(0, 12))) for _ in range(1000)]
    expected = list(map(reference, texts))
    assert 20 < sum(new != old for new, old in zip(expected, texts, strict=True)) < 980
    *result, null = step.modify_document(pd.Series([*texts, None])).tolist()
    assert result == expected
    assert pd.isna(null)


def test_newlines():
    def reference(text):
        return re.sub("(?:\r\n){3,}", "\r\n\r\n", re.sub("\n{3,}", "\n\n", text))

    assert_same_as(NewlineNormalizer(), reference, ["\n", "\n\n", "\r\n", "\r\n\r\n", "\r", "é", " "])


def test_urls():
    parts = ["http://", "HTTPS://", "wWw.", "ftp://", "www", "é", "a/b", " ", "\n", "\xa0", "\x1c", "\u2003", "\u200b"]
    assert_same_as(UrlRemover(), lambda text: re.sub(r"(?i)(https?://|www\.)\S+", "", text), parts)


@pytest.mark.parametrize("patterns", [["Menü", "a.b"], ["", "Menü"]])
def test_exact_lines(patterns):
    def reference(text):
        return "\n".join(line for line in text.split("\n") if line not in patterns)

    assert_same_as(LineRemover(patterns), reference, ["Menü", "a.b", "axb", " ", "\n", "\n", "\n", "\r"])


def test_lines_by_regular_expression():
    step = LineRemover([r"^Page \d+$", "(?i)share on"], regex=True)
    assert step.modify_document("Page 1\r\nPage 1 of it\r\nSHARE ON X\nend") == "Page 1 of it\r\nend"
    # A backtracking engine would never finish this.
    assert LineRemover("(a+)+$", regex=True).modify_document("a" * 10_000 + "!\naa") == "a" * 10_000 + "!"


@pytest.mark.parametrize("pattern", ["(", "a(?=b)", r"(a)\1"])
def test_a_pattern_that_cannot_be_compiled_is_refused(pattern):
    with pytest.raises(UsageError, match="can't compile"):
        LineRemover(["fine", pattern], regex=True)


@pytest.mark.parametrize(
    ("paragraphs", "kept"),
    [
        (["Privacy Policy", "We use cookies", "Story", "More"], ["Story", "More"]),
        (["Story", "\nMore", "TERMS OF USE"], ["Story", "\nMore"]),
        (["Story", "terms of use", "More"], None),
        (["terms of use", "Story", "terms of use"], None),
        (["terms of use", "cookie policy"], None),
        (["Story", "Lorem Ipsum dolor", "More"], []),
        ([""], None),
    ],
)
def test_boilerplate_goes_only_from_one_end(paragraphs, kept):
    text = "\n\n".join(paragraphs)
    assert BoilerPlateStringModifier().modify_document(text) == (text if kept is None else "\n\n".join(kept))


def test_boilerplate_can_empty_the_text():
    texts = pd.Series(["Story\n\nterms of use\n\nMore", "Story"])
    assert BoilerPlateStringModifier(False).modify_document(texts).tolist() == ["", "Story"]
