"""The expected verdicts are those of datatrove 0.10.1."""

import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from curator_core import Filter, Modify, Score, ScoreFilter, Sequential
from curator_core import filters as f
from curator_core.data.texts import Texts
from curator_core.datasets import DocumentDataset
from tests.awkward import awkward_texts, column, spelled
from tests.support import write_jsonl

LINES = [
    "The river rose in the night, and by morning it had covered the road to the mill.",
    "Nobody who lived along its banks could remember water standing quite so high before.",
    "Farmers drove their cattle uphill while children carried blankets into the school.",
    "Engineers arrived around noon with pumps, sandbags and a great deal of advice.",
    "By Friday the fields were draining, though that lower bridge stayed shut for weeks.",
]
GOOD = "\n".join(LINES)
TAIL = " and then all of us went slowly back home over the long green hill"
REPETITION, QUALITY = f.GopherRepetitionFilter(), f.GopherQualityFilter()
C4, FINEWEB = f.C4QualityFilter(), f.FineWebQualityFilter()
VERDICTS = [
    *((step, GOOD, "passed") for step in (REPETITION, QUALITY, C4, FINEWEB)),
    (REPETITION, "", "empty"),
    (REPETITION, GOOD + "\n\nx\n\nx", "dup_para_frac"),
    (REPETITION, "\n\n".join([GOOD, "x", "y", GOOD]), "dup_para_char_frac"),
    (REPETITION, GOOD + "\nx" * 4, "dup_line_frac"),
    (REPETITION, "\n".join(LINES + LINES[:2]), "dup_line_char_frac"),
    (REPETITION, GOOD + " buy now" * 20, "top_2_gram"),
    (REPETITION, f"{GOOD} {LINES[0]} {LINES[1]}", "duplicated_5_n_grams"),
    (f.GopherRepetitionFilter(dup_line_frac=None), GOOD + "\nx" * 4, "passed"),
    (QUALITY, LINES[0] + " ," * 50, "gopher_short_doc"),
    (f.GopherQualityFilter(max_doc_words=60), GOOD, "gopher_long_doc"),
    (QUALITY, "of " * 60, "gopher_below_avg_threshold"),
    (QUALITY, "unbelievably " * 60, "gopher_above_avg_threshold"),
    (QUALITY, GOOD + " #" * 10, "gopher_too_many_hashes"),
    (QUALITY, GOOD + " so…" * 12, "gopher_too_many_ellipsis"),
    (QUALITY, "\u2028".join(f" - {line}" for line in LINES), "gopher_too_many_bullets"),
    (QUALITY, GOOD.replace(".\n", "... \r\n", 2), "gopher_too_many_end_ellipsis"),
    (QUALITY, GOOD + " 1234" * 10, "gopher_below_alpha_threshold"),
    (QUALITY, "the river " * 30, "gopher_enough_stop_words"),
    (f.GopherQualityFilter(stop_words=["der", "Fluss"]), "der Fluss " * 30, "passed"),
    (C4, GOOD + "\nLorem ipsum dolor sit.", "lorem_ipsum"),
    (C4, GOOD + "\nLorem ipsum.", "passed"),
    (C4, GOOD + "\nWrite { to open it.", "curly_bracket"),
    (C4, GOOD + "\nWrite { in JavaScript.", "passed"),
    (C4, "\n".join(LINES[:4]), "too_few_sentences"),
    (C4, " ".join(LINES), "passed"),
    (FINEWEB, " \n", "empty"),
    (FINEWEB, GOOD.replace(".", ""), "line_punct_ratio"),
    (f.FineWebQualityFilter(line_punct_exclude_zero=True), GOOD.replace(".", ""), "passed"),
    (f.FineWebQualityFilter(stop_chars=("mill",)), GOOD.replace(".", ""), "passed"),
    (FINEWEB, GOOD.replace(" the ", ".\n").replace(" a", ".\n").replace(" s", ".\n"), "short_line_ratio"),
    (FINEWEB, f"{GOOD}\n{LINES[0]}", "char_dup_ratio"),
    (FINEWEB, GOOD + "\n" * 30, "list_ratio"),
]
MESSY = "\r\n".join(
    [
        "Home | About",
        f"  {LINES[0]}[1][edit]",
        "To be continued...",
        "Please enable JavaScript here.",
        "Read our Privacy Policy now.",
        f"It is {'x' * 1001} long.",
        *LINES[1:],
        "",
    ]
)


@pytest.mark.parametrize(("step", "text", "verdict"), VERDICTS, ids=[verdict for *_, verdict in VERDICTS])
def test_the_rule_that_fires(step, text, verdict):
    assert step.score_document(text) == verdict
    assert step.keep_document(verdict) == (verdict == "passed")


def test_ngram_scores_against_plain_loops():
    texts = awkward_texts()[1:]
    step = f.GopherRepetitionFilter(top_n_grams=((1, 1), (3, 1)), dup_n_grams=((2, 1), (5, 1)))
    rules, prepared = {rule.name: rule.measure for rule in step.rules()}, column(texts)
    documents = list(zip(texts, spelled(step.tokenizer(prepared)), strict=True))

    def top(tokens, n):
        grams = Counter(" ".join(tokens[start : start + n]) for start in range(len(tokens) - n + 1))
        return sum(len(gram) * count for gram, count in grams.most_common(1))

    def skipped(tokens, n):
        seen, total = set(), 0
        while len(tokens) >= n:
            gram = tuple(tokens[:n])
            total, tokens = (total + len("".join(gram)), tokens[n:]) if gram in seen else (total, tokens[1:])
            seen.add(gram)
        return total

    for name, reference, n in [
        ("top_1_gram", top, 1),
        ("top_3_gram", top, 3),
        ("duplicated_2_n_grams", skipped, 2),
        ("duplicated_5_n_grams", skipped, 5),
    ]:
        expected = [reference(tokens, n) / len(text) if text else 1 for text, tokens in documents]
        assert rules[name](prepared).tolist() == expected


def test_c4_drops_lines_or_sentences():
    assert C4.modify_document(MESSY) == GOOD
    by_sentence = f.C4QualityFilter(split_paragraph=False)
    assert by_sentence.modify_document(f"{LINES[0]} Hi! We use cookies.\n{GOOD}") == " ".join(LINES[:1] + LINES)
    lenient = f.C4QualityFilter(filter_no_terminal_punct=False, min_words_per_line=-1, remove_citations=False)
    assert lenient.modify_document("\na[1]\n\n b \n") == "a[1]\n\nb"


def test_c4_hands_on_the_tokens_that_its_text_has():
    rng = random.Random(0)
    lines = [*LINES, "too short", "  It rose[1] again [edit] today. ", "see [this] one now", "", "we use cookies here"]
    texts = ["".join(rng.choice(lines) + rng.choice("\n\r\u2028 ") for _ in range(n % 9)) for n in range(200)]
    texts, step = Texts.of(texts), f.C4QualityFilter(filter_no_terminal_punct=False)
    texts.scan(step.tokenizer)
    cleaned = step.rewrite(texts)
    assert cleaned.has_scan(step.tokenizer)
    assert spelled(cleaned.scan(step.tokenizer)) == spelled(step.tokenizer(Texts.of(cleaned.to_list())))


@pytest.mark.parametrize("wrap", [lambda step: step, ScoreFilter], ids=["alone", "ScoreFilter"])
def test_the_ledger_names_the_rule_and_holds_its_score(run, tmp_path, wrap):
    texts = [MESSY, "\n".join(LINES[:4]), GOOD + "\nWrite { to open it."]
    output = run(wrap(C4), write_jsonl(tmp_path / "in.jsonl", texts))
    ledger, label = output.ledger, wrap(C4).name
    assert output.texts == [GOOD]
    assert ledger["rule"].fillna("").tolist() == ["", "too_few_sentences", "curly_bracket"]
    np.testing.assert_array_equal(ledger[f"score_{label}_too_few_sentences"], [5, 4, np.nan])
    assert ledger[f"score_{label}_curly_bracket"].tolist() == [0, 0, 1]


def test_the_adapters_take_a_filter_of_many_rules():
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"body": [MESSY, "Too short."]}, index=[4, 9]))

    def result(*steps):
        return Sequential(steps)(dataset).df.compute().to_dict("index")

    assert result(Score(C4, "why", "body")) == {
        4: {"body": MESSY, "why": "passed"},
        9: {"body": "Too short.", "why": "too_few_sentences"},
    }
    assert list(result(Score(C4, "why", "body"), Filter(C4, "why"))) == [4]
    assert result(ScoreFilter(C4, "body", invert=True)) == {9: {"body": "Too short."}}
    assert result(f.C4QualityFilter(text_field="body", score_field="why")) == {4: {"body": GOOD, "why": "passed"}}
    assert result(Modify(C4, "body")) == {4: {"body": GOOD}, 9: {"body": ""}}


def test_a_subclass_may_decide_otherwise():
    class Lenient(f.GopherQualityFilter):
        def keep_document(self, score):
            return score in ("passed", "gopher_short_doc")

    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": ["short", "of " * 60]}))
    assert Lenient()(dataset).df.compute()["text"].tolist() == ["short"]


def test_the_shipped_recipes(run, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [f"Home\n{GOOD}", GOOD, LINES[0] + TAIL])
    fineweb, english = run("fineweb", source), run("english", source)
    assert fineweb.texts == [GOOD]
    assert fineweb.summary["rejected_by"] == {"GopherQualityFilter": 1, "FuzzyDuplicates": 1}
    assert english.texts == [f"Home\n{GOOD}", GOOD]
    assert english.summary["rejected_by"] == {"WordCountFilter": 1}
    assert len(english.summary["steps"]) == 28
