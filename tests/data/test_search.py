import random
import re

import pytest

from curator_core.data import lines, search
from curator_core.data.texts import Texts
from tests.awkward import awkward_texts, column, spelled

TEXTS = awkward_texts()


@pytest.mark.parametrize(
    ("scan", "reference"),
    [
        (lines.filled_lines, lambda text: [line for line in text.split("\n") if line.strip()]),
        (lines.between_newlines, lambda text: re.split("\n+", text)),
        (lines.paragraphs, lambda text: text.split("\n\n")),
        (lines.between_empty_lines, lambda text: re.split("\n{2,}", text.strip())),
        (lines.splitlines, str.splitlines),
        (search.urls, lambda text: re.findall("https?://[!$-_a-z]+", text)),
    ],
)
def test_splitters_agree_with_python(scan, reference):
    assert spelled(scan(column(TEXTS))) == [reference(text) for text in TEXTS]


def test_strip_agrees_with_python():
    assert search.stripped(column(TEXTS)).to_list() == [text.strip() for text in TEXTS]


def test_count_agrees_with_python_on_overlapping_needles():
    rng = random.Random(1)
    texts = ["".join(rng.choices("aaab", k=rng.randrange(300))) for _ in range(1000)]
    needles = ["".join(rng.choices("aaab", k=rng.randint(1, 9))) for _ in texts]
    assert search.count(column(texts), Texts.of(needles)).tolist() == list(map(str.count, texts, needles))


def test_folding_changes_only_ascii_letters():
    texts = Texts.of(["A{B", "a[b", "a{b", "É{b"])
    assert search.count(texts, "a{b", fold=True).tolist() == [1, 0, 1, 0]
    assert search.count(texts, "a{b").tolist() == [0, 0, 1, 0]


def test_a_needle_that_nearly_matches_everywhere_takes_linear_time():
    needle = "a" * 300_000 + "b" + "a" * 700_000
    assert search.count(Texts.of(["a" * 5_000_000 + needle]), needle).tolist() == [1]


@pytest.mark.parametrize("phrases", [("a", "ab", "…", "\n"), ("",), ()])
def test_affixes_agree_with_python(phrases):
    texts = column(TEXTS)
    assert search.starts_with(texts, phrases).tolist() == [text.startswith(phrases) for text in TEXTS]
    assert search.ends_with(texts, phrases).tolist() == [text.endswith(phrases) for text in TEXTS]
    assert search.is_one_of(texts, phrases).tolist() == [text in phrases for text in TEXTS]
