import json
import re
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from curator_core.data.texts import Texts
from curator_core.kernels import json_strings, line_bounds, whitespace

SPACES = [chr(point) for point in range(sys.maxunicode + 1) if chr(point).isspace()]
PIECES = st.sampled_from(
    [*SPACES, "a", "plain words ", "x" * 250, '"', "\\", "/", "\0", "\x7f", "é", "—", "丏", "😀", "\u200b"]
)
TEXTS = st.lists(st.lists(PIECES | st.characters(exclude_categories=["Cs"]), max_size=30).map("".join), max_size=6)
WITH_SURROGATES = st.lists(st.lists(PIECES | st.sampled_from("\ud83d\ude00\ud800\udfff"), max_size=12).map("".join))


@given(TEXTS)
def test_counts(texts):
    column = Texts.of(texts)
    assert whitespace.count_words(*column.arrays).tolist() == [len(text.split()) for text in texts]
    assert column.len_chars.tolist() == [len(text) for text in texts]


@given(TEXTS)
def test_escape(texts):
    escaped = Texts.packed(*json_strings.escape(*Texts.of(texts).arrays))
    assert escaped.to_list() == [json.dumps(text, ensure_ascii=False) for text in texts]


@given(WITH_SURROGATES)
def test_unescape(texts):
    literals = [json.dumps(text).replace("/", "\\/").replace("\\ud83d", "\\uD83D") for text in texts]
    expected = [re.sub("[\ud800-\udfff]", "\ufffd", json.loads(literal)) for literal in literals]
    decoded = Texts.packed(*json_strings.unescape(*Texts.of([*literals, "null", "", '["a"]']).arrays))
    assert decoded.to_list() == [*expected, "", "", ""]


@given(TEXTS)
def test_trim(texts):
    column = Texts.of(["\ufeff" + text for text in texts])
    assert Texts(column.data, *line_bounds.trim(*column.arrays)).to_list() == [text.strip(" \t\r") for text in texts]


@given(TEXTS, st.data())
def test_take_replace_and_compare(texts, data):
    rows = np.flatnonzero(data.draw(st.lists(st.booleans(), min_size=len(texts), max_size=len(texts))))
    column = Texts.of(texts)
    assert column.take(rows).to_arrow().to_pylist() == [texts[row] for row in rows]
    expected = [text[::-1] if row in rows else text for row, text in enumerate(texts)]
    replaced = column.replace(rows, Texts.of([expected[row] for row in rows]))
    assert replaced.to_arrow().to_pylist() == expected
    assert replaced.differs_from(column).tolist() == [new != old for new, old in zip(expected, texts, strict=True)]
