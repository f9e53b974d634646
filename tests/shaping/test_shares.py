from collections import Counter

import pandas as pd
import pytest

from curator_core import Sequential
from curator_core.datasets import DocumentDataset
from curator_core.dedup import ExactDuplicates
from curator_core.errors import UsageError
from curator_core.shaping import Sample, Split
from tests.support import files_in, read_records, write_jsonl

TEXTS = [f"document {number}" for number in range(10_000)]


def through(*steps, texts=TEXTS):
    return Sequential(steps)(DocumentDataset.from_pandas(pd.DataFrame({"text": texts}), npartitions=3)).to_pandas()


def test_a_sample_has_its_share_and_depends_on_the_seed_alone():
    tenth = set(through(Sample(0.1))["text"])
    assert len(tenth) == pytest.approx(1000, abs=100)
    assert set(through(Sample(0.1), texts=TEXTS[::-1])["text"]) == tenth
    assert tenth < set(through(Sample(0.2))["text"])
    assert len(tenth & set(through(Sample(0.1, seed=-1))["text"])) == pytest.approx(100, abs=35)
    assert (len(through(Sample(0))), len(through(Sample(1)))) == (0, len(TEXTS))


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        (Split(), {"train": 9800, "validation": 100, "test": 100}),
        (Split(0.7, 0.2, 0.1), {"train": 7000, "validation": 2000, "test": 1000}),
        (Split(train=0.9, test=0.1), {"train": 9000, "test": 1000}),
        (Split(validation=1), {"validation": 10_000}),
    ],
)
def test_splits_have_their_shares(split, expected):
    assert Counter(through(split)["split"]) == pytest.approx(expected, rel=0.06, abs=30)


def test_a_sample_with_the_same_seed_does_not_favour_a_split():
    splits = through(Sample(0.1), Split(test=0.1))["split"]
    assert (splits == "test").mean() == pytest.approx(0.1, abs=0.03)


def test_one_held_out_share_does_not_move_the_other():
    before, after = through(Split(validation=0.1, test=0.1))["split"], through(Split(validation=0.1, test=0.3))["split"]
    assert ((before == "validation") == (after == "validation")).all()
    assert (after[before == "test"] == "test").all()


def test_a_text_keeps_its_split_from_release_to_release():
    splits = through(Split(validation=0.3, test=0.3), texts=TEXTS[:8])["split"]
    assert " ".join(splits) == "test validation test validation train test test train"


@pytest.mark.parametrize(
    "make", [lambda: Sample(10), lambda: Sample(float("nan")), lambda: Split(0.9), lambda: Split(None, 0.6, 0.6)]
)
def test_impossible_shares_are_refused(make):
    with pytest.raises(UsageError, match=r"from 0 to 1|add up to 1"):
        make()


def test_copies_in_different_files_land_in_one_folder(run, tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", TEXTS[:200])
    write_jsonl(tmp_path / "in/b.jsonl", TEXTS[199::-1])
    step = Split(validation=0.2, test=0.2)
    output = run(step, tmp_path / "in")
    expected = through(step, texts=TEXTS[:200])
    for split in ("train", "validation", "test"):
        a, b = (read_records(path) for path in files_in(output.path / "kept" / split))
        assert [r["text"] for r in a] == [r["text"] for r in b][::-1] == list(expected["text"][expected.split == split])
        assert {record["split"] for record in a + b} == {split}


def test_without_an_output_field_the_records_are_untouched(run, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", TEXTS[:50])
    output = run(Split(test=0.5, output_field=None), path)
    assert list(output.kept_bytes) == ["test/a.00000.jsonl", "train/a.00000.jsonl"]
    assert sorted(b"".join(output.kept_bytes.values()).splitlines()) == sorted(path.read_bytes().splitlines())


def test_folders_outlast_a_step_that_needs_the_whole_corpus(run, tmp_path):
    output = run([Split(test=0.5), ExactDuplicates()], write_jsonl(tmp_path / "a.jsonl", TEXTS[:50] * 2))
    assert sorted(output.texts) == sorted(TEXTS[:50])
    for split in ("train", "test"):
        assert {record["split"] for record in read_records(output.path / f"kept/{split}/a.00000.jsonl")} == {split}
