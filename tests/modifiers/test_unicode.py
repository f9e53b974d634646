import random

import ftfy
import pandas as pd
import pytest
from ftfy import badness, chardata

from curator_core.modifiers import UnicodeReformatter
from tests.support import write_jsonl

NEMO_DEFAULTS = dict.fromkeys(["fix_latin_ligatures", "fix_character_width", "uncurl_quotes", "fix_line_breaks"], False)
NEMO_DEFAULTS["normalization"] = None


def awkward_texts():
    generator = random.Random(0)
    clean = ["café", "“it’s”", "à la", "привет", "ελληνικά", "日本語", "€5", "😀", "e\u0301", "ﬁ", "Ａ\u3000", "²", "œ"]
    broken = [text.encode().decode(code, "replace") for text in clean for code in chardata.CHARMAP_ENCODINGS]
    other = ["&amp;", "&amp;lt;", "&#233;", "& ", "<", "\x1b[31m", "\0", "\x7f", "\ufeff", "\x85", "\u2028", "\r"]
    gaps = [" ", " ", "\n", "\n", "\r\n", "\t", "\xa0", "a", "plain text " * 6]
    groups = [clean, broken, other, gaps, gaps, sorted(set(badness.BADNESS_RE.pattern))]
    sizes = [generator.randint(0, 9) for _ in range(1500)]
    return ["".join(generator.choice(generator.choice(groups)) for _ in range(size)) for size in sizes]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"explain": False, "unescape_html": True},
        {"fix_encoding": False, "unescape_html": False, "remove_control_chars": False},
        {"fix_latin_ligatures": True, "fix_character_width": True, "uncurl_quotes": True, "fix_line_breaks": True},
        {"normalization": "NFKC"},
        {"max_decode_length": 5},
    ],
    ids=str,
)
def test_output_is_that_of_ftfy(settings):
    texts, config = awkward_texts(), ftfy.TextFixerConfig(**NEMO_DEFAULTS | settings)
    expected = [ftfy.fix_text(text, config) for text in texts]
    assert UnicodeReformatter(**settings).modify_document(pd.Series(texts)).tolist() == expected
    assert expected != texts


def test_a_config_takes_the_place_of_the_settings():
    assert UnicodeReformatter(ftfy.TextFixerConfig(), uncurl_quotes=False).modify_document("“ﬁ”") == '"fi"'


def test_ftfy_sees_only_what_it_could_change(monkeypatch):
    seen, fix_text = [], ftfy.fix_text
    monkeypatch.setattr(ftfy, "fix_text", lambda text, config: seen.append(text) or fix_text(text, config))
    assert UnicodeReformatter().modify_document("“Café” & 日本語\r\ncafÃ©\nend") == "“Café” & 日本語\r\ncafé\nend"
    assert seen == ["cafÃ©\n"]


def test_nesting_is_undone_unless_that_would_take_quadratic_time():
    assert UnicodeReformatter().modify_document("&" + "amp;" * 300) == "&"
    endless = "&" + "amp;" * 20_000
    assert UnicodeReformatter().modify_document(endless + "\n&amp;") == endless + "\n&"


def test_in_a_recipe(run, tmp_path):
    recipe = "steps:\n  - UnicodeReformatter: {uncurl_quotes: true, unescape_html: false}"
    source = write_jsonl(tmp_path / "in.jsonl", ["itâ€™s &amp;", "fine"])
    assert run(recipe, source).texts == ["it's &amp;", "fine"]
