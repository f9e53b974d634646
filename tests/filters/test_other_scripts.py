import sys

import pytest

from curator_core import ScoreFilter
from curator_core import filters as f
from curator_core.data import segmenters
from curator_core.data.texts import Texts
from curator_core.errors import UsageError
from curator_core.filters.scripts import SCRIPTS, main_scripts, script_notes
from tests.support import write_jsonl

CHINESE, JAPANESE, THAI = "我喜欢学习中文。", "猫が寝ます。", "ฉันชอบกินข้าว"
RUSSIAN, ENGLISH = "Река поднялась за ночь.", "The river rose at night."


@pytest.mark.parametrize(
    ("lang", "text", "count"),
    [("zh", CHINESE, 5), ("zh-TW", CHINESE, 5), ("jpn_Jpan", JAPANESE, 5), ("TH", THAI, 4), ("de", CHINESE, 1)],
)
def test_lang_picks_the_segmenter(lang, text, count):
    assert f.WordCountFilter(lang=lang).score_document(text) == count
    assert f.MeanWordLengthFilter(lang=lang).score_document(text) == len(text) / count


@pytest.mark.parametrize("lang", ["zh", "ja", "th"])
def test_endless_runs_are_segmented_whole(lang):
    for unit in ("丏", "a", "ก", "ア"):
        assert "".join(segmenters.segmenter_for(lang).cut(unit * 20_001)) == unit * 20_001


def test_c4_counts_a_lines_words_with_the_segmenter():
    assert f.C4QualityFilter(filter_no_terminal_punct=False).modify_document(CHINESE) == ""
    assert f.C4QualityFilter(filter_no_terminal_punct=False, language="zho").modify_document(CHINESE) == CHINESE


def test_a_missing_segmenter_is_named_before_any_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "jieba", None)
    segmenters._load.cache_clear()
    for step in (f.WordCountFilter(lang="zh"), f.GopherQualityFilter(language="zho")):
        with pytest.raises(UsageError, match=r"\[zh\]"):
            step.check()


def test_main_scripts():
    texts = [CHINESE, JAPANESE, THAI, RUSSIAN, f"{ENGLISH} 猫", "Ça a déjà été", "강물이 불었다", "😀", ""]
    expected = ["Chinese", "Japanese", "Thai", "Cyrillic", "Latin", "Latin", "Hangul", "", "Latin"]
    assert [SCRIPTS[index] for index in main_scripts(Texts.of(texts))] == expected


def test_the_summary_says_when_a_script_was_thrown_away(run, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [CHINESE, CHINESE, RUSSIAN, "Да.", "Нет.", ENGLISH])
    (note,) = run(ScoreFilter(f.WordCountFilter(min_words=3)), source).summary["notes"]
    assert "Chinese 2 of 2" in note and "to zh" in note
    # Russian has spaces, so the rule was fair to it.
    assert "Cyrillic" not in note
    assert run(f.WordCountFilter(min_words=6, lang="zh"), source).summary["notes"] == []
    assert "Cyrillic 3 of 3, Chinese 2 of 2" in run("english", source).summary["notes"][0]


def test_removals_by_several_steps_add_up():
    first = {"documents_in_Thai": 10, "rejected_in_Thai": 2}
    assert script_notes({"A": first, "B": {"documents_in_Thai": 8, "rejected_in_Thai": 3}}) == []
    (note,) = script_notes({"A": first, "B": {"documents_in_Thai": 8, "rejected_in_Thai": 4}})
    assert "above all B" in note and "Thai 6 of 10" in note
