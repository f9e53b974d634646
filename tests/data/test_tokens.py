"""The expected splits are those of spaCy 3.8's blank English pipeline."""

import pytest

from curator_core.data.pieces import Pieces
from curator_core.data.texts import Texts
from curator_core.data.tokens import Tokenizer
from tests.awkward import awkward_texts, column, spelled

ENGLISH = Tokenizer("eng")
SPLITS = [
    "(|do|n't|)|,",
    "“|Ca|n’t|’ve|”",
    "John|'s",
    "well|-|known",
    "well",
    "can|not",
    "1|-|2",
    "3.5|km|.",
    "US$|5",
    "5|%",
    "+1",
    "+|a",
    "wait|...|what|…",
    "end|.|Next",
    "U.S.",
    "NASA|.",
    "(|Dr.|)",
    "ex|-|Gov.",
    "below|):",
    "a|,|b",
    "1,000",
    "his|/|her",
    "and/or",
    "https://a-b.example.com:8080/c-d?e=f|.",
    "first-last@example.org",
    "8.8.8.8/a-b",
    "10|p.m.",
    "20|°|C|.",
    "go|😀|on",
    "one|--|two",
    "из|-|за|.",
    ":-|",
]
SENTENCES = [
    ["One.", "Two!", "Three"],
    ['He said "go." (', "Then left.)"],
    ["Dr. Who waited... and left?!", "Yes."],
    ["Stop.", " - go"],
    ["好。", "好"],
]


@pytest.mark.parametrize("split", SPLITS)
def test_words_are_split_as_spacy_does(split):
    tokens = [split] if split.endswith("|") else split.split("|")
    assert spelled(ENGLISH(Texts.of(["".join(tokens)]))) == [tokens]


@pytest.mark.parametrize("language", ["eng", "zh", "ja", "th"])
def test_tokens_spell_the_text(language):
    texts = [*awkward_texts(100), "猫が\0寝ますÐ。แมวนอน我喜欢"]
    tokens = spelled(Tokenizer(language)(column(texts)))
    assert ["".join(some) for some in tokens] == ["".join(text.split()) for text in texts]
    assert all(all(some) for some in tokens)


@pytest.mark.parametrize("sentences", SENTENCES)
def test_sentences_are_split_as_spacy_does(sentences):
    text = " ".join(sentences).replace("( ", "(")
    assert spelled(Pieces.of(*ENGLISH.sentences(Texts.of([text])))) == [sentences]
