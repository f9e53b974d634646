import random
import re
import sys

import numpy as np

from curator_core.data.pieces import Pieces, words
from curator_core.data.texts import Texts
from curator_core.kernels.whitespace import count_words, split_words
from tests.awkward import spelled

SPACES = [chr(point) for point in range(sys.maxunicode + 1) if chr(point).isspace()]


def random_texts():
    rng = random.Random(0)
    parts = [*SPACES, *"aab\0é©’、あ\u1681\u200b😀", "abcdefgh", "x" * 70]
    return ["".join(rng.choices(parts, k=rng.randrange(150))) for _ in range(2000)] + [
        "",
        "a" * 64,
        "a" * 63 + "\u2003",
    ]


def test_words_are_those_of_str_split():
    texts = random_texts()
    pieces = words(Texts.of(texts))
    assert spelled(pieces) == [text.split() for text in texts]
    assert pieces.distinct.to_list() == list(dict.fromkeys(" ".join(texts).split()))
    assert count_words(*Texts.of(texts).arrays).tolist() == [len(text.split()) for text in texts]


def test_plain_splitting_leaves_other_whitespace_in_words():
    texts = Texts.of(random_texts())
    pieces = Pieces.of(texts, *split_words(*texts.arrays, True))
    assert spelled(pieces) == [re.findall("[^ \t\r\n]+", text) for text in texts.to_list()]


def test_the_table_grows_when_most_words_are_distinct():
    numbers = [f"{number:0{number % 20}}" for number in range(300_000)]
    pieces = words(Texts.of([" ".join(numbers), " ".join(reversed(numbers))]))
    assert pieces.distinct.to_list() == numbers
    assert pieces.ids.tolist() == [*range(300_000), *reversed(range(300_000))]


def test_a_scan_follows_its_column_through_a_filter():
    texts = Texts.of(["a bb", "ccc", "bb bb dddd"])
    whole = texts.scan(words)
    part = texts.take(np.array([0, 2])).scan(words)
    assert part.ids is whole.ids
    assert part.sum(part.distinct.len_bytes).tolist() == [3, 8]
