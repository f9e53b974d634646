import pandas as pd
import pytest

from curator_core.dedup import Decontaminate
from curator_core.errors import UsageError
from tests.dedup.corpora import outcome, page
from tests.support import write_jsonl

QUESTION = page("question", 40)


def hits(step, texts):
    return {row: name for row, (name, _) in outcome(step, texts)[1].items()}


def test_thirteen_words_match_and_twelve_do_not(tmp_path):
    path = write_jsonl(tmp_path / "exam.jsonl", [{"q": page(1)}, {"q": QUESTION}])
    words = QUESTION.split()
    texts = [
        f"Before. {', '.join(words[5:18]).upper()}! After.",
        " ".join(words[5:17]),
        # These two make a run only if read as one.
        " ".join(words[17:25]),
        " ".join(words[-13:]),
        "",
    ]
    assert hits(Decontaminate(path, "q"), texts) == {0: "exam.jsonl:2", 3: "exam.jsonl:2"}


def test_short_items_are_covered_but_short_answers_remove_nothing(tmp_path):
    items = [
        {"id": "play", "q": "Who wrote Hamlet?", "a": ["none of these", "Bacon"]},
        {"id": "sum", "q": "Seven eights?", "a": ["56"]},
        {
            "id": "long",
            "q": QUESTION,
            "a": ["none of the above", "the heart pumps blood through the whole of the body"],
        },
        {"id": "zh", "q": "长江是中国最长的河流吗", "a": None},
    ]
    step = Decontaminate([write_jsonl(tmp_path / "quiz.jsonl", items)], ["q", "a"])
    clean = ["Who wrote Macbeth?", "It was none of the above, and 56 Bacon.", "We had seven eights in the hand.", "56"]
    texts = [
        "Quiz: who wrote Hamlet? Tell us.",
        "seven eights",
        f"Yes, {items[2]['a'][1]}.",
        "问：长江是中国最长的河流吗？",
    ]
    assert hits(step, texts + clean) == {0: "play", 1: "sum", 2: "long", 3: "zh"}


def test_the_item_that_shares_most_is_named(tmp_path):
    opening = page("opening", 15)
    path = write_jsonl(tmp_path / "exam.jsonl", [f"{opening} {page(1, 20)}", f"{opening} {page(2, 20)}"])
    assert hits(Decontaminate(path, "text"), [f"{opening} {page(2, 20)}"]) == {0: "exam-1"}


def test_in_a_recipe_the_ledger_names_benchmark_and_item(run, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"problem": {"text": page(1)}}])
    pd.DataFrame({"question": [page(2), QUESTION]}).to_parquet(tmp_path / "b.parquet")
    write_jsonl(tmp_path / "in/corpus.jsonl", [QUESTION, page(3), page(1)])
    recipe = "steps: [Decontaminate: {benchmarks: [a.jsonl, b.parquet], fields: [question, problem.text]}]"
    output = run(recipe, tmp_path / "in")
    assert output.texts == [page(3)]
    rows = output.ledger.dropna(subset="rule")[["rule", "duplicate_of"]].to_numpy().tolist()
    assert rows == [["b.parquet", "b.parquet:2"], ["a.jsonl", "a.jsonl:1"]]


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ('{"question": "a b c"}\n', ["q"], "Its fields are: 'question'"),
        ('{"q": "a b c"}\n', ["q", "anser"], "'anser'"),
        ('{"q": "a b c"}\n{broken\n', ["q"], "line 2"),
        ("", ["q"], "has no text"),
        (None, ["q"], "There is no file"),
    ],
)
def test_a_benchmark_that_would_protect_nothing_is_refused(tmp_path, content, fields, message):
    if content is not None:
        (tmp_path / "exam.jsonl").write_text(content)
    with pytest.raises(UsageError, match=message):
        Decontaminate(tmp_path / "exam.jsonl", fields).check()
