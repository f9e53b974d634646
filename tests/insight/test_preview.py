import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curator_core.insight import input_sample
from curator_core.insight.preview import preview
from curator_core.io import formats
from curator_core.io.listing import list_inputs
from curator_core.recipe.loading import load_recipe
from curator_core.recipe.model import Recipe
from tests.support import files_in, write_jsonl


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text("steps: [WordCountFilter: {min_words: 3}, ExactDuplicates, NormalizeCharacters, Split]")
    return path


def numbered(count, width=100):
    return [{"id": n, "text": f"{n:0{width}}"} for n in range(count)]


def sampled_ids(folder, seed=0, size=100):
    sample = input_sample.sample_input(list_inputs(folder), Recipe("none", []), size, 10**6, seed)
    assert not sample.is_whole_input and not sample.unreadable and not sample.faults
    return [int(name) for batch in sample.batches for name in batch.ids().to_list()]


def test_on_a_small_input_it_agrees_with_a_run(run, recipe, tmp_path):
    for name in "ab":
        write_jsonl(tmp_path / f"in/{name}.jsonl", [f"{name} " * (n % 3) + "Word " * (n % 7) for n in range(60)])
    outcome, summary = preview(load_recipe(recipe), tmp_path / "in"), run(recipe, tmp_path / "in").summary
    assert outcome.is_whole_input and outcome.kept == summary["kept"]
    assert {s.step.label: s.removed.total() for s in outcome.steps if s.removed} == summary["rejected_by"]
    assert len(summary["rejected_by"]) == 2


def test_it_prints_inert_examples_and_writes_nothing(command, recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "in.jsonl", ["\x1b[2J [red]", "One two three", "One two three", {"id": 1}])
    before = files_in(tmp_path)
    result = command("preview", recipe, "in.jsonl")
    assert result.code == 0 and files_in(tmp_path) == before
    for expected in (
        "in-0 score 2, must be at least 3",
        r"\x1b[2J [red]",
        "duplicates in-1",
        "+ one two three",
        "Keeps 1 (33.3%) of all 3 documents",
        "Would quarantine 1 record",
    ):
        assert expected in result.out
    assert "Split changes" not in result.out
    assert "Keeps 2" in command("preview", recipe, "in.jsonl", "--set", "WordCountFilter.min_words=1").out


def test_an_input_without_the_text_field_is_refused_with_its_fields(command, recipe, tmp_path):
    result = command("preview", recipe, write_jsonl(tmp_path / "in.jsonl", [{"content": "words"}]))
    assert result.code == 2 and "fields found: 'content'" in result.err


@pytest.mark.parametrize("layout", ["one file", "row groups", "streams", "uneven files"])
def test_a_large_input_is_sampled_evenly_from_little_reading(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(input_sample, "_FEWEST_READ_BYTES", 0)
    monkeypatch.setattr(input_sample, "_READ_BYTES", 1500)
    records = numbered(40_000)
    if layout == "one file":
        write_jsonl(tmp_path / "a.jsonl", records)
    elif layout == "row groups":
        pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet", 500, compression="none")
    elif layout == "streams":
        for start in range(0, 40_000, 4000):
            lines = "".join(json.dumps(record) + "\n" for record in records[start : start + 4000])
            (tmp_path / f"{start:05}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), 0))
    else:
        write_jsonl(tmp_path / "a.jsonl", records[:20_000])
        for start in range(20_000, 40_000, 10):
            write_jsonl(tmp_path / f"b{start}.jsonl", records[start : start + 10])
    read, real_read = [], formats.read
    monkeypatch.setattr(formats, "read", lambda r: (read.append(len(batch)) or batch for batch in real_read(r)))
    ids = sampled_ids(tmp_path)
    assert sum(read) < 4000
    assert len(set(ids)) == 100 and 35 <= sum(n < 20_000 for n in ids) <= 65
    assert sampled_ids(tmp_path) == ids != sampled_ids(tmp_path, seed=1)
