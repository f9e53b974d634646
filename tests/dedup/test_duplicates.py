import unicodedata

import numpy as np
import pandas as pd
import pytest

from curator_core import Modify, Score, Sequential
from curator_core.datasets import DocumentDataset
from curator_core.dedup import ExactDuplicates, FuzzyDuplicates
from tests.dedup.corpora import edited, jaccard, mixed_corpus, outcome, page
from tests.support import write_jsonl


def test_exact_keeps_the_first_and_names_it():
    kept, removed = outcome(ExactDuplicates(), ["a", "b", "a", "A", "a ", "", "b", ""])
    assert kept == ["a", "b", "A", "a ", ""]
    assert removed == {2: ("0", 1.0), 6: ("1", 1.0), 7: ("5", 1.0)}


@pytest.mark.parametrize("values", [["u", None, "u", None, "", ""], [2**60, None, 2**60, None, 2**60 + 1, 0]])
def test_documents_without_the_field_are_not_copies(values):
    assert outcome(ExactDuplicates(text_field="url"), list("abcdef"), url=values)[0] == list("abdef")


def test_no_spelling_of_a_missing_value_makes_copies(run, tmp_path):
    values = [{}, {"url": None}, {"url": float("nan")}, {"url": ""}, {"url": "u"}, {"url": 7}]
    path = write_jsonl(tmp_path / "in.jsonl", [{"text": str(n), **value} for n, value in enumerate(values * 2)])
    step, expected = ExactDuplicates(text_field="url"), list("0123456789")
    assert run(step, path).texts == expected
    assert step(DocumentDataset.read_json(path)).to_pandas().text.tolist() == expected


@pytest.mark.parametrize("step", [ExactDuplicates, FuzzyDuplicates])
@pytest.mark.parametrize(
    "values",
    [
        [None, 9, 10, 10],
        [float("nan"), -2.0, -1.5, -1.5],
        [2**60, 2**60 + 1, 2**60 + 2, 5],
        ["2019-12-01", None, "2024-01-01", "2023-12-31"],
    ],
)
def test_keep_highest(step, values):
    _, removed = outcome(step(keep_highest="rank"), [page(1)] * 4, rank=values)
    assert removed == dict.fromkeys([0, 1, 3], ("2", 1.0))


def test_fuzzy_against_brute_force():
    originals = [page(seed) for seed in range(400)]
    copies = [edited(text, 1 + seed % 20, seed) for seed, text in enumerate(originals)]
    _, removed = outcome(FuzzyDuplicates(), originals + copies)
    truth = np.array([jaccard(*pair) for pair in zip(originals, copies, strict=True)])
    found = np.array([400 + row in removed for row in range(400)])
    assert (truth >= 0.9).sum() > 20 and found[truth >= 0.9].all()
    assert (truth < 0.55).sum() > 20 and not found[truth < 0.55].any()
    assert all(name == str(row - 400) for row, (name, _) in removed.items())
    errors = [similarity - truth[row - 400] for row, (_, similarity) in removed.items()]
    assert np.abs(errors).mean() < 0.04 and min(similarity for _, similarity in removed.values()) >= 0.75


def test_a_lower_threshold_gets_bands_that_find_its_pairs():
    originals = [page(seed) for seed in range(100)]
    copies = [edited(text, 10, seed) for seed, text in enumerate(originals)]
    assert len(outcome(FuzzyDuplicates(), originals + copies)[1]) < 10
    assert len(outcome(FuzzyDuplicates(threshold=0.45), originals + copies)[1]) > 95
    assert FuzzyDuplicates().bucket_count == 15


def test_a_chain_of_small_steps_does_not_join_its_ends():
    words = page(0, 2000).split()
    windows = [" ".join(words[start : start + 200]) for start in range(0, 1800, 5)]
    kept, removed = outcome(FuzzyDuplicates(), windows)
    assert 30 < len(kept) < 120
    for row, (name, _) in removed.items():
        assert int(name) not in removed and jaccard(windows[row], windows[int(name)]) > 0.55


def test_many_variants_of_one_page_leave_one_and_a_template_leaves_all():
    # Comparing all pairs would not come back from either.
    body = page(0, 60)
    assert len(outcome(FuzzyDuplicates(), [f"{body} {n}" for n in range(50_000)])[0]) == 1
    filled = [f"{page(0, 20)} {' '.join(f'{n}x{word}' for word in range(12))}" for n in range(20_000)]
    assert len(outcome(FuzzyDuplicates(), filled + filled[:100])[0]) == 20_000


def test_long_unrelated_documents_stay():
    texts = [page(seed, 100_000) for seed in range(4)]
    assert len(outcome(FuzzyDuplicates(), texts)[0]) == 4


@pytest.mark.parametrize(
    ("text", "variant"),
    [
        (
            "Él dijo: «la straße está ﬁnalmente limpia», y se fue.",
            "el  dijo la STRASSE\nesta finalmente limpia y se fue",
        ),
        (
            "그는 어제 학교에 가서 책을 읽었다 がぎぐ",
            unicodedata.normalize("NFD", "그는 어제 학교에 가서 책을 읽었다 がぎぐ"),
        ),
        ("我们用Python写了一个程序。", "我们用 ｐｙｔｈｏｎ 写了一个程序"),
        ("a soft hy\xadphen is not a break", "a soft hyphen is not a break"),
    ],
)
def test_spelling_does_not_matter(text, variant):
    assert outcome(FuzzyDuplicates(), [text, variant])[1] == {1: ("0", 1.0)}


@pytest.mark.parametrize("first", [0x4E00, 0x0E01, 0x3042])
def test_scripts_without_spaces_use_characters(first):
    text, other = ("".join(map(chr, np.random.default_rng(seed).integers(first, first + 40, 600))) for seed in (1, 2))
    assert list(outcome(FuzzyDuplicates(), [text, other, text[:300] + chr(first + 41) + text[300:]])[1]) == [2]


def test_different_figures_are_different_text():
    tables = [" ".join(f"row {row} has {row * factor}" for row in range(1, 50)) for factor in (3, 7)]
    assert not outcome(FuzzyDuplicates(), tables)[1]


def test_short_texts_match_only_when_equal():
    texts = ["yes", "Yes", "!!!", "???", "😀", "", " ", "one two three four", *map(str, range(100_000))]
    assert outcome(FuzzyDuplicates(), [*texts, "yes", "???"])[0] == texts


@pytest.mark.parametrize(
    "settings", [{"threshold": 0}, {"threshold": 75}, {"ngram": 0}, {"bands": 4000, "band_size": 8}]
)
def test_bad_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        FuzzyDuplicates(**settings)


@pytest.mark.parametrize("step", [ExactDuplicates(), FuzzyDuplicates(), FuzzyDuplicates(keep_highest="rank")])
@pytest.mark.parametrize("partitions", [1, 7, 40])
def test_the_library_gives_one_result_however_it_is_cut(step, partitions):
    texts, ranks = mixed_corpus(1), np.random.default_rng(0).integers(0, 5, 300)
    frame = pd.DataFrame({"text": texts, "rank": ranks, "tags": [[n] for n in range(300)]}, range(1000, 1300))
    _, removed = outcome(step, texts, rank=ranks)
    result = step(DocumentDataset.from_pandas(frame, npartitions=partitions)).to_pandas()
    assert len(removed) > 20
    pd.testing.assert_frame_equal(result, frame.drop([1000 + row for row in removed]))


def test_in_the_library_earlier_steps_run_once_and_later_ones_see_the_result():
    seen = []
    frame = pd.DataFrame({"text": ["A", "a", None, "b", None, "B", "c"]})
    lower = Modify(lambda text: seen.append(text) or (text.lower() if isinstance(text, str) else None))
    dataset = Sequential([lower, ExactDuplicates(), FuzzyDuplicates()])(DocumentDataset.from_pandas(frame, 3))
    seen.clear()
    assert dataset.to_pandas().index.tolist() == [0, 2, 3, 4, 6]
    assert seen.count("A") == seen.count("c") == 1
    assert len(dataset) == 5 and dataset.df.partitions[2]["text"].compute().tolist() == ["c"]


def test_frame_that_grows_in_memory_between_the_passes(monkeypatch):
    # Python keeps the UTF-8 form of a string once Arrow has asked for it.
    monkeypatch.setattr("curator_core.data.frames._PIECE_BYTES", 10_000)
    frame = pd.DataFrame({"text": pd.Series([f"{n % 30} " + "é" * 500 for n in range(40)], dtype=object)})
    assert ExactDuplicates()(DocumentDataset.from_pandas(frame)).to_pandas().index.tolist() == list(range(30))


def test_key_is_the_same_beside_a_null(run, tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", ["a", "none"])
    write_jsonl(tmp_path / "in/b.jsonl", ["b"])
    steps = Sequential([Score(lambda text: None if text == "none" else 7, "key"), ExactDuplicates(text_field="key")])
    assert run(steps, tmp_path / "in").texts == ["a", "none"]
    dataset = DocumentDataset.read_json(tmp_path / "in", files_per_partition=1)
    assert steps(dataset).to_pandas().text.tolist() == ["a", "none"]


def test_key_inside_an_object_that_a_step_wrote(run, tmp_path):
    steps = [Score(lambda text: {"url": text[0]}, "meta"), ExactDuplicates(text_field="meta.url")]
    assert run(steps, write_jsonl(tmp_path / "in.jsonl", ["a1", "a2", "b1"])).texts == ["a1", "b1"]
