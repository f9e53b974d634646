"""Corpus-wide steps in the flow: over several runs, with inputs that change, shards that fail, and kills."""

import os
import shutil
import stat
from datetime import date, time

import pandas as pd
import pytest

from curator_core import Filter, Modify, Score
from curator_core.dedup import ExactDuplicates, FuzzyDuplicates
from curator_core.errors import UsageError
from curator_core.filters import WordCountFilter
from curator_core.io.storage import Location
from curator_core.run import mail, resolution
from tests.dedup.corpora import edited, mixed_corpus, outcome, page
from tests.support import files_in, write_jsonl

X, Y, Z = (page(seed) for seed in "xyz")
NEAR_X = edited(X, 1)


@pytest.fixture
def inputs(tmp_path):
    """`inputs(a=[...])` writes files of those names, and gives their folder."""

    def write(**files):
        for name, texts in files.items():
            write_jsonl(tmp_path / f"in/{name}.jsonl", texts)
        return tmp_path / "in"

    return write


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(resolution, "SMALLEST_PART", 40_000)
    monkeypatch.setattr(resolution, "_PARTS_WANTED", 1 << 30)
    monkeypatch.setattr(mail, "_FILE_BYTES", 10_000)


def survivors(output):
    return output.ledger.dropna(subset="duplicate_of").set_index("id").duplicate_of.to_dict()


def ids(output):
    return [record["id"] for record in output.kept]


def shard_counts(output):
    return tuple(output.summary["shards"].values())


def logging_to(path):
    """A step that notes each text that it sees."""

    def note(text):
        with open(str(path), "a") as file:  # noqa: PTH123
            file.write(text[:20].replace("\n", " ") + "\n")
        return text

    return Modify(note, text_field="text")


def failing_while(flag, word):
    def check(text):
        if text == word and os.path.exists(f"{flag}"):  # noqa: PTH110
            raise ValueError("poisoned")
        return True

    flag.touch()
    return Filter(check, filter_field="text")


def test_many_parts_give_the_result_of_one(run, inputs, small_parts):
    texts = mixed_corpus(2)
    records = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
    folder = inputs(**{f"f{n}": records[50 * n : 50 * n + 50] for n in range(6)})
    kept, removed = outcome(FuzzyDuplicates(), texts)
    output = run(FuzzyDuplicates(), folder)
    ledger = output.ledger.dropna(subset="duplicate_of")
    assert output.texts == kept
    assert {int(row.id): (row.duplicate_of, row.similarity) for row in ledger.itertuples()} == removed

    late = [edited(kept[3], 1), kept[40], Y, Y]
    output = run(FuzzyDuplicates(), inputs(a=late), output.path)
    assert output.texts == [Y, *kept] and shard_counts(output) == (1, 6, 0)


def test_several_steps_in_groups_with_others_between(run, inputs, tmp_path):
    folder = inputs(a=[X, X.upper(), "tiny", Y], b=[NEAR_X, X, Z], empty=[], c=["tiny"])
    recipe = """
steps:
  - Sequential:
      - WordCountFilter: {min_words: 2}
      - ExactDuplicates
      - NormalizeCharacters: {do_lower: true, output_field: text}
  - ExactDuplicates
  - FuzzyDuplicates
"""
    output = run(recipe, folder)
    assert ids(output) == ["a-0", "a-3", "b-2"]
    assert survivors(output) == {"a-1": "a-0", "b-0": "a-0", "b-1": "a-0"}
    assert output.summary["rejected_by"] == {
        **{"WordCountFilter": 2, "ExactDuplicates": 1, "ExactDuplicates_2": 1, "FuzzyDuplicates": 1}
    }
    assert [tally["documents"] for tally in output.summary["steps"].values()] == [8, 6, 5, 5, 4]
    state = b"".join(path.read_bytes() for path in files_in(output.path / ".curator"))
    assert X[:30].encode() not in state
    again = run(recipe, folder, output.path)
    assert shard_counts(again) == (0, 4, 0) and ids(again) == ["a-0", "a-3", "b-2"]


def test_a_later_file_loses_to_earlier_survivors_whose_input_is_gone(run, inputs, tmp_path):
    step = FuzzyDuplicates(keep_highest="rank")
    output = run(step, inputs(m=[{"id": "low", "text": X, "rank": 1}, {"id": "mid", "text": NEAR_X, "rank": 2}]))
    (tmp_path / "in/m.jsonl").unlink()
    later = [{"id": "high", "text": X, "rank": 3}, {"id": "new", "text": Y, "rank": 0}]
    output = run(step, inputs(a=later), output.path)
    assert ids(output) == ["new", "mid"] and survivors(output) == {"low": "mid", "high": "mid"}


def test_a_copy_comes_back_when_its_survivor_goes(run, inputs, tmp_path):
    recipe = [ExactDuplicates(), FuzzyDuplicates()]
    output = run(recipe, inputs(a=[X, Y], b=[X], c=[NEAR_X], d=[Y, Z]))
    assert ids(output) == ["a-0", "a-1", "d-1"]
    # Only the changed file is named, and the others are found where they were.
    output = run(recipe, inputs(a=["other", Y]) / "a.jsonl", output.path)
    assert survivors(output) == {"c-0": "b-0", "d-0": "a-1"} and shard_counts(output) == (3, 1, 0)
    assert output.kept_bytes == run(recipe, tmp_path / "in").kept_bytes


def test_a_copy_whose_input_is_gone_is_reported_and_holds_nothing_back(run, inputs, tmp_path):
    step = ExactDuplicates()
    output = run(step, inputs(a=[X, Y], b=[X, Y, Z], c=[X]))
    (tmp_path / "in/b.jsonl").rename(tmp_path / "b.jsonl")
    output = run(step, inputs(a=["other"]), output.path)
    assert ids(output) == ["a-0", "b-2", "c-0"]
    (note,) = output.summary["notes"]
    assert note.startswith("1 of the documents in") and "b.jsonl" in note

    (tmp_path / "b.jsonl").rename(tmp_path / "in/moved.jsonl")
    output = run(step, tmp_path / "in", output.path)
    assert ids(output) == ["a-0", "b-1", "b-2", "c-0"] and survivors(output) == {"b-0": "c-0"}
    assert not output.summary["notes"]


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_failed_shard_holds_nothing_back_and_arrives_late(run, inputs, tmp_path, place):
    recipe = [ExactDuplicates(), FuzzyDuplicates()]
    recipe.insert(place, failing_while(tmp_path / "flag", "poison"))
    folder = inputs(a=[X, Y, Z, "poison"], b=[X, edited(Y, 1)])
    output = run(recipe, folder)
    assert ids(output) == ["b-0", "b-1"] and shard_counts(output) == (1, 0, 1)
    assert not list(output.path.rglob("*.spill"))
    (tmp_path / "flag").unlink()
    output = run(recipe, folder, output.path)
    assert ids(output) == ["a-2", "a-3", "b-0", "b-1"] and shard_counts(output) == (1, 1, 0)


def test_a_failed_resolve_resumes_without_the_earlier_steps(run, inputs, tmp_path, monkeypatch):
    recipe, folder = [logging_to(tmp_path / "log"), ExactDuplicates()], inputs(a=[X], b=[X, Y])
    with monkeypatch.context() as patch:
        patch.setattr(ExactDuplicates, "judge", lambda *_: 1 / 0)
        output = run(recipe, folder)
    assert output.causes == ["ExactDuplicates failed to judge: ZeroDivisionError: division by zero"] * 2
    spills = list(output.path.rglob("*.spill"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in spills] == [0o600] * 2
    output = run(recipe, inputs(a=[Z]), output.path)
    assert output.texts == [Z, X, Y]
    assert sorted((tmp_path / "log").read_text().splitlines()) == sorted(text[:20] for text in (X, X, Y, Z))


def test_a_resolve_takes_up_its_finished_tasks(run, inputs, monkeypatch):
    folder = inputs(a=[X], b=[X, Y])
    with monkeypatch.context() as patch:
        patch.setattr(resolution, "store_verdicts", lambda *_, **__: 1 / 0)
        output = run(ExactDuplicates(), folder)
    assert shard_counts(output) == (0, 0, 2)
    for done in ("keys", "buckets", "judge"):
        monkeypatch.setattr(ExactDuplicates, done, lambda *_: 1 / 0)
    assert ids(run(ExactDuplicates(), folder, output.path)) == ["a-0", "b-1"]


def test_an_input_that_is_rewritten_between_the_passes_fails_and_is_redone(run, inputs, monkeypatch):
    folder, judge = inputs(a=[X], b=[X, Y]), ExactDuplicates.judge
    with monkeypatch.context() as patch:
        patch.setattr(ExactDuplicates, "judge", lambda *arguments: inputs(a=[Z]) and judge(*arguments))
        output = run(ExactDuplicates(), folder)
    assert ids(output) == ["b-0", "b-1"] and "changed while the run" in output.causes[0]
    assert run(ExactDuplicates(), folder, output.path).texts == [Z, X, Y]


@pytest.mark.parametrize(
    ("suffix", "output_format"), [("jsonl", "jsonl"), ("jsonl.gz", "parquet"), ("parquet", "parquet")]
)
def test_waiting_at_a_barrier_changes_no_record(run, tmp_path, suffix, output_format):
    frame = pd.DataFrame(
        {"id": [2**60, 1, 2], "text": [X, "short", f"É {Y}"], "tags": [["a"], [], None], "html": "<p>"}
    )
    path = tmp_path / f"in.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_json(path, orient="records", lines=True)
    if suffix == "jsonl":
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\n{broken\n"))
    before = [WordCountFilter(2, score_field="words"), Modify(str.upper), Modify(str.title, text_field="html")]
    plain = run(before, path, format=output_format)
    output = run([*before, ExactDuplicates(), FuzzyDuplicates()], path, format=output_format)
    assert output.kept_bytes == plain.kept_bytes and output.quarantine == plain.quarantine
    assert output.summary["bytes_read"] == plain.summary["bytes_read"]
    pd.testing.assert_frame_equal(output.ledger, plain.ledger)


def test_overwrite_forgets_the_keys_and_the_order_of_arrival(run, inputs, tmp_path):
    output = run(FuzzyDuplicates(), inputs(b=[X, edited(X, 10)]))
    output = run(FuzzyDuplicates(), inputs(a=[X]), output.path)
    assert ids(output) == ["b-0", "b-1"]
    output = run(FuzzyDuplicates(threshold=0.4), tmp_path / "in/a.jsonl", output.path, overwrite=True)
    assert ids(output) == ["a-0"] and output.summary["read"] == 3


@pytest.mark.parametrize("lost", ["corpus", "corpus/0/verdicts"])
def test_lost_state_is_made_again_or_refused(run, inputs, tmp_path, lost):
    output = run(ExactDuplicates(), inputs(a=[X], b=[X, Y]))
    shutil.rmtree(output.path / ".curator" / lost)
    assert ids(run(ExactDuplicates(), inputs(c=[Y, Z]), output.path)) == ["a-0", "b-1", "c-1"]
    shutil.rmtree(output.path / ".curator" / lost)
    (tmp_path / "in/b.jsonl").unlink()
    with pytest.raises(UsageError, match="stored keys"):
        run(ExactDuplicates(), tmp_path / "in", output.path)
    assert ids(output) == ["a-0", "b-1", "c-1"]


def test_a_run_cut_off_after_any_write_resumes_to_the_same_result(run, inputs, tmp_path, monkeypatch):
    """The folder is copied after each change to it, which is what a kill at that moment would leave."""
    recipe = [ExactDuplicates(), FuzzyDuplicates()]
    output = run(recipe, inputs(a=[X, Y], b=[X, Z], c=[NEAR_X, Y]))
    changed = [inputs(a=["other", Y], d=[Z, "new"]) / name for name in ("a.jsonl", "d.jsonl")]
    copies = []

    def copying(method):
        def wrapper(*arguments):
            method(*arguments)
            copies.append(tmp_path / f"cut-{os.urandom(4).hex()}")
            shutil.copytree(output.path, copies[-1], ignore=shutil.ignore_patterns("runs", "lock*", "scratch"))

        return wrapper

    with monkeypatch.context() as patch:
        patch.setattr("curator_core.flows.runner.ClusterRunner.cpu_slots", 1)
        for name in ("move_to", "remove"):
            patch.setattr(Location, name, copying(getattr(Location, name)))
        run(recipe, changed, output.path)
    assert ids(output) == ["a-0", "a-1", "b-0", "b-1", "d-1"]
    stride = 1 if os.environ.get("CURATOR_EVERY_CUT") else len(copies) // 5
    for copy in copies[stride // 2 :: stride]:
        resumed = run(recipe, changed, copy)
        assert (resumed.kept_bytes, survivors(resumed)) == (output.kept_bytes, survivors(output)), copies.index(copy)


@pytest.mark.parametrize("value", [b"\xff", date(2024, 1, 2), time(3, 4)])
def test_a_functions_objects_cross_a_barrier_as_they_are(run, inputs, value):
    recipe = [Score(lambda _: value, "own"), ExactDuplicates(), Modify(repr, "own")]
    assert [record["own"] for record in run(recipe, inputs(a=[X])).kept] == [repr(value)]
