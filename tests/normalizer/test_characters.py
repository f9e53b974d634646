import pickle
import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from curator_core import CharacterNormalizer
from curator_core.data.texts import Texts
from tests.normalizer import reference
from tests.normalizer.reference import as_list


def normalized(rows, do_lower=True, tokens=None):
    return as_list(CharacterNormalizer(do_lower, tokens, "cpu").normalize(pd.Series(rows, dtype="str")))


@pytest.mark.parametrize(
    ("text", "lower", "cased"),
    [
        ("Café\tAU  lait\r\n", "cafe au  lait  ", "Café AU  lait  "),
        ("5€+2$", "5€ + 2 $ ", "5€ + 2 $ "),
        ("a\x00\u200b\ufffd\u00adb\u2028", "ab ", "ab "),
        ("東京。", " 東  京  。 ", " 東  京  。 "),
        ("각", "\u1100\u1161\u11a8", "각"),
        ("İΣ≠", "iσ = ", "İΣ≠"),
        # Unicode 12 and later made these a mark, punctuation, a format character and a capital.
        ("\u1abf\u2e4f\U00013430\ua7ba",) * 3,
        # And these are punctuation and a capital in Unicode 11.
        ("\u166d\u1c90", " \u166d \u10d0", " \u166d \u1c90"),
    ],
)
def test_examples(text, lower, cased):
    assert normalized([text], True) == [lower]
    assert normalized([text], False) == [cased]


@pytest.mark.parametrize("do_lower", [True, False])
def test_every_character_that_unicode_has_left_alone_since_3_2(do_lower):
    old = unicodedata.ucd_3_2_0.category
    characters = [c for c in reference.EVERY_CHARACTER if old(c) == unicodedata.category(c) not in ("Cn", "Co")]
    assert len(characters) > 90_000
    expected = [reference.normalize_character(character, do_lower) for character in characters]
    assert normalized(characters, do_lower) == expected


@pytest.mark.parametrize("do_lower", [True, False])
def test_no_character_outgrows_the_output_buffer(do_lower):
    texts = Texts.of(reference.EVERY_CHARACTER)
    sizes = CharacterNormalizer(do_lower, device="cpu").normalize_texts(texts).len_bytes
    assert (sizes <= 3 * texts.len_bytes).all()


@pytest.mark.parametrize("tokens", reference.TOKEN_SETS)
@pytest.mark.parametrize("do_lower", [True, False])
def test_random_rows_match_the_reference(do_lower, tokens):
    for seed in range(4):
        rows = reference.random_rows(seed, tokens)
        assert normalized(rows, do_lower, tokens) == [reference.normalize(row, do_lower, tokens) for row in rows]


def test_special_tokens():
    tokens = ["[SEP]", "[SEP]2", "<|endoftext|>"]
    rows = ["a[SEP]b", "[sep]2<|EndOfText|>", "[SE", "P]", "[ſep]"]
    assert normalized(rows, True, tokens) == ["a [SEP] b", " [SEP]2  <|endoftext|> ", " [ se", "p ] ", " [ ſep ] "]
    assert normalized(["[sep][SEP]"], False, pd.Series(tokens)) == [" [ sep ]  [SEP] "]


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ("[SEP]", "must be a list"),
        ([""], "1 to 64 bytes"),
        (["é" * 33], "1 to 64 bytes"),
        ([["SEP"]], r"one is \['SEP'\]"),
        (["[SEP]", "[sep]"], "match the same text"),
    ],
)
def test_unfit_tokens_are_refused(tokens, message):
    with pytest.raises(ValueError, match=message):
        CharacterNormalizer(True, tokens)


@pytest.mark.parametrize("dtype", [object, "str", "string", "category", pd.ArrowDtype(pa.string())])
def test_index_name_and_nulls_are_kept_in_any_string_column(dtype):
    parts = pd.Series(["skipped", "A.", None], [9, 7, 7], dtype), pd.Series(["", "É"], [2, 1], dtype)
    series = pd.concat(parts).rename("body").iloc[1:]
    result = CharacterNormalizer(True).normalize(series)
    assert (as_list(result), list(result.index), result.name) == (["a . ", None, "", "e"], [7, 7, 2, 1], "body")


@pytest.mark.parametrize("rows", [[], [None, None], [""]])
def test_columns_without_text(rows):
    assert normalized(rows) == rows


@pytest.mark.parametrize("values", [pd.Series([1]), ["a"], pd.DataFrame({"text": ["a"]})])
def test_other_things_than_a_series_of_text_are_refused(values):
    with pytest.raises(TypeError, match=r"text|series"):
        CharacterNormalizer(True).normalize(values)


def test_broken_utf8_stays_within_the_buffers():
    data = np.random.default_rng(0).choice(np.array([0xF7, 0xF0, 0xEA, 0xC3, 0xBF, 0x80, 0x2E], np.uint8), 5000)
    texts = Texts.packed(data, np.array([0, 1, 3, 700, 4999, 5000]))
    sizes = CharacterNormalizer(True, device="cpu").normalize_texts(texts).len_bytes
    assert (sizes <= 3 * texts.len_bytes).all()


def test_a_pickle_holds_settings_and_no_table():
    content = pickle.dumps(CharacterNormalizer(False, ["<S>"]))
    assert len(content) < 500
    assert as_list(pickle.loads(content).normalize(pd.Series(["A<S>"]))) == ["A <S> "]


def test_it_needs_nothing_but_numpy_pandas_pyarrow_and_numba():
    script = """
import sys, numba, pandas, pyarrow
before = set(sys.modules)
from curator_core import CharacterNormalizer
CharacterNormalizer(True).normalize(pandas.Series(["A"]))
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "curator_core" in loaded
    assert not {"dask", "distributed", "prefect", "cupy", "msgspec", "fsspec", "xxhash", "rich"} & set(loaded)
