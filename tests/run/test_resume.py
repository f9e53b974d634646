"""Nothing stale, doubled or wiped."""

import os
import shutil

import pytest

from curator_core import Score
from curator_core.errors import UsageError
from curator_core.filters import WordCountFilter
from curator_core.io import reading
from curator_core.io.storage import Location
from curator_core.run.folder import OutputFolder
from curator_core.run.lock import exclusive
from curator_core.run.work import ShardWork, run_stage
from curator_core.shaping import Partition
from tests.support import files_in, write_jsonl

A, B = ["a one", "a two words"], ["b one", "b two words"]


@pytest.fixture
def inputs(tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", A)
    write_jsonl(tmp_path / "in/b.jsonl", B)
    return tmp_path / "in"


@pytest.fixture
def again(run, inputs, tmp_path):
    def run_again(recipe=(), input=inputs, **options):
        return run(list(recipe) if isinstance(recipe, tuple) else recipe, input, tmp_path / "out", **options)

    return run_again


def shards(output):
    return tuple(output.summary["shards"][key] for key in ("done", "reused", "failed"))


def test_only_new_files_are_computed_and_counts_cover_the_folder(again, inputs):
    assert shards(again()) == (2, 0, 0)
    os.utime(inputs / "a.jsonl", (1, 1))
    assert shards(again()) == (0, 2, 0)
    write_jsonl(inputs / "0.jsonl", ["first"])
    output = again()
    assert (shards(output), output.texts, output.summary["read"]) == ((1, 2, 0), ["first", *A, *B], 5)


def test_changed_file_is_redone_even_with_the_same_size_and_time(again, inputs):
    again()
    before = (inputs / "a.jsonl").stat()
    write_jsonl(inputs / "a.jsonl", ["A ONE", "A TWO WORDS"])
    os.utime(inputs / "a.jsonl", ns=(before.st_atime_ns, before.st_mtime_ns))
    output = again()
    assert (shards(output), output.texts) == ((1, 1, 0), ["A ONE", "A TWO WORDS", *B])


def test_file_that_shrinks_leaves_no_old_shards(again, inputs, monkeypatch):
    monkeypatch.setattr(reading, "SHARD_BYTES", 100)
    write_jsonl(inputs / "a.jsonl", A * 10)
    assert again().texts == A * 10 + B
    write_jsonl(inputs / "a.jsonl", ["alone"])
    output = again()
    assert (output.texts, len(output.ledger)) == (["alone", *B], 3)


def test_moved_and_renamed_files_are_not_written_twice(again, inputs, tmp_path):
    first = again().kept_bytes
    (inputs / "a.jsonl").rename(inputs / "z.jsonl")
    assert again().kept_bytes == first
    inputs.rename(tmp_path / "moved")
    assert shards(again(input=tmp_path / "moved")) == (0, 2, 0)
    shutil.copytree(tmp_path / "moved", tmp_path / "copied")
    assert again(input=tmp_path / "copied").kept_bytes == first


def test_files_that_swap_or_rotate_names(again, inputs):
    again()
    (inputs / "b.jsonl").rename(inputs / "c.jsonl")
    (inputs / "a.jsonl").rename(inputs / "b.jsonl")
    assert sorted(again().texts) == A + B
    write_jsonl(inputs / "a.jsonl", ["new"])
    assert sorted(again().texts) == [*A, *B, "new"]


def test_copy_beside_its_original_is_another_input(again, inputs):
    again()
    shutil.copy(inputs / "a.jsonl", inputs / "c.jsonl")
    assert again().texts == A + B + A


def test_file_still_being_written_is_redone_when_it_has_grown_and_been_renamed(again, inputs):
    whole = write_jsonl(inputs / "c.part.jsonl", ["c one", "c two"]).read_bytes()
    (inputs / "c.part.jsonl").write_bytes(whole[:-7])
    assert again().summary["quarantined"] == 1
    (inputs / "c.part.jsonl").unlink()
    (inputs / "c.jsonl").write_bytes(whole)
    output = again()
    assert (output.texts, output.quarantine) == ([*A, *B, "c one", "c two"], [])


def test_same_name_in_another_folder_gets_its_own_output(again, tmp_path):
    again()
    write_jsonl(tmp_path / "later/a.jsonl", ["other"])
    output = again(input=tmp_path / "later")
    assert sorted(output.texts) == [*A, *B, "other"]
    assert output.ledger.file.nunique() == 3


def test_outputs_of_removed_inputs_stay_and_block_an_overwrite(again, inputs):
    again()
    (inputs / "a.jsonl").unlink()
    assert again().texts == A + B
    with pytest.raises(UsageError, match=r"input is gone.*a\.jsonl"):
        again(WordCountFilter(3), overwrite=True)
    assert again().texts == A + B


def test_changed_setting_is_refused_by_name_and_an_overwrite_happens_once(again, inputs):
    again(WordCountFilter(1))
    with pytest.raises(UsageError, match=r"WordCountFilter\.min_words was 1, and is now 3"):
        again(WordCountFilter(3))
    with pytest.raises(UsageError, match="format was jsonl, and is now parquet"):
        again(WordCountFilter(1), format="parquet")
    output = again(WordCountFilter(3), inputs / "a.jsonl", overwrite=True)
    assert (shards(output), output.texts) == ((2, 0, 0), [A[1], B[1]])
    assert shards(again(WordCountFilter(3), overwrite=True)) == (0, 2, 0)


def test_changed_function_is_refused(again):
    def scaled(factor):
        return Score(lambda text: len(text) * factor, "size")

    again(scaled(1))
    assert shards(again(scaled(1))) == (0, 2, 0)
    with pytest.raises(UsageError, match=r"Score\.score_fn"):
        again(scaled(2))


PLUGIN = """
from pathlib import Path
from curator_core.filters import DocumentFilter

class Without(DocumentFilter):
    def __init__(self, words):
        super().__init__()
        self.words = words

    def score_document(self, text):
        return Path(self.words).read_text() in text

    def keep_document(self, score):
        return not score
"""


def test_changed_plugin_and_changed_list_are_refused(again, tmp_path):
    recipe = "plugins: [mine.py]\nsteps:\n  - Without: {words: words.txt}"
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "words.txt").write_text("two")
    assert again(recipe).texts == [A[0], B[0]]
    (tmp_path / "words.txt").write_text("one")
    with pytest.raises(UsageError, match=r"Without\.words was a file with checksum"):
        again(recipe)
    (tmp_path / "words.txt").write_text("two")
    (tmp_path / "mine.py").write_text(PLUGIN.replace("not score", "score"))
    with pytest.raises(UsageError, match=r"plugin mine\.py"):
        again(recipe)
    assert again(recipe, overwrite=True).texts == [A[1], B[1]]


def test_settings_may_change_while_nothing_is_finished(again):
    assert shards(again(overrides=["text_field=content"])) == (0, 0, 2)
    assert shards(again()) == (2, 0, 0)


def test_mended_or_removed_file_clears_its_failure(again, inputs):
    (inputs / "c.jsonl").write_text("broken")
    (inputs / "d.jsonl").write_text("broken")
    assert shards(again()) == (2, 0, 2)
    write_jsonl(inputs / "c.jsonl", ["mended"])
    (inputs / "d.jsonl").unlink()
    assert shards(again()) == (1, 2, 0)


def test_lost_or_cut_outputs_are_made_again_and_users_files_are_left(again):
    output = again()
    whole = output.kept_bytes
    (output.path / "kept/a.00000.jsonl").write_bytes(b"")
    (output.path / "ledger/b.00000.parquet").unlink()
    assert (shards(again()), output.kept_bytes) == ((2, 0, 0), whole)
    (output.path / "kept/mine.txt").write_text("mine")
    (output.path / "report.html").write_text("of the old output")
    again(format="parquet", overwrite=True)
    assert not (output.path / "report.html").exists()
    assert [file.name for file in files_in(output.path / "kept")] == ["a.00000.parquet", "b.00000.parquet", "mine.txt"]


def test_folder_that_something_else_wrote_is_refused(again, tmp_path):
    write_jsonl(tmp_path / "out/kept/a.00000.jsonl", ["precious"])
    with pytest.raises(UsageError, match="did not write"):
        again(overwrite=True)


def test_two_runs_cannot_share_a_folder(again, tmp_path):
    with exclusive(OutputFolder(Location.of(tmp_path / "out"))), pytest.raises(UsageError, match="Another run"):
        again()


def test_shard_that_is_done_again_leaves_no_file_of_the_first_try(run, inputs, tmp_path, monkeypatch):
    def twice(job, part, works, run_unit):
        run_stage(job, part, [ShardWork(work.shard) for work in works], run_unit)
        (tmp_path / "second").touch()
        run_stage(job, part, works, run_unit)

    monkeypatch.setattr("curator_core.tasks.stage.run_stage", twice)
    fickle = Score(lambda _: str((tmp_path / "second").exists()), "is_second")
    output = run([fickle, Partition("is_second")], inputs / "a.jsonl")
    assert output.texts == A
    assert [path.name for path in (output.path / "kept").iterdir()] == ["True"]
