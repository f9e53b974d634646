import os
import resource
from urllib.parse import unquote

import pandas as pd
import pytest

from curator_core import Score
from curator_core.errors import UsageError
from curator_core.run.commit import MOST_FOLDERS
from curator_core.shaping import Partition
from curator_core.shaping.folders import folder_name
from tests.support import files_in, read_records, write_jsonl

AWKWARD = [
    "..",
    ".",
    "../../up",
    "/root",
    "a/b",
    "a\\b",
    "a%2Fb",
    "\0",
    "a\n",
    " ",
    "_a",
    ".a",
    "a.",
    "@null",
    "日本語",
]


def by_folder(output):
    kept = output.path / "kept"
    return {str(path.parent.relative_to(kept)): [r["text"] for r in read_records(path)] for path in files_in(kept)}


def test_plain_values_name_their_folders_and_the_others_can_be_read_back():
    assert list(map(folder_name, ["en", "eng_Latn", "zh-CN", "example.com"])) == [
        "en",
        "eng_Latn",
        "zh-CN",
        "example.com",
    ]
    assert [unquote(folder_name(value)) for value in AWKWARD] == AWKWARD


def test_any_value_gets_a_folder_of_its_own_inside_kept(run, tmp_path):
    values = [*AWKWARD, "", None, "x" * 300, "x" * 301, "é" * 300, 7, True, ["a"], {"b": "../c"}]
    records = [{"text": str(number), "kind": value} for number, value in enumerate(values)]
    output = run(Partition("kind"), write_jsonl(tmp_path / "a.jsonl", records), tmp_path / "deep/down/out")
    folders = by_folder(output)
    assert sorted(folders.values()) == sorted([record["text"]] for record in records)
    assert not [name for name in folders if "/" in name or name[0] in "._" or len(name) > 100]
    assert {"@null", "@empty", "7", "true"} < folders.keys()
    assert [path for path in files_in(tmp_path) if not path.is_relative_to(output.path)] == [tmp_path / "a.jsonl"]


@pytest.mark.parametrize("output_format", ["jsonl", "jsonl.gz", "jsonl.zst", "parquet"])
def test_folders_keep_input_order_across_batches(run, tmp_path, output_format):
    records = [{"text": f"{n}" + " " * 100_000, "meta": {"kind": "ab"[n % 2]}} for n in range(100)]
    output = run(Partition("meta.kind"), write_jsonl(tmp_path / "a.jsonl", records), format=output_format)
    assert by_folder(output) == {"a": [r["text"] for r in records[::2]], "b": [r["text"] for r in records[1::2]]}


def test_fields_that_a_step_added_or_parquet_holds_nest_in_order(run, tmp_path):
    pd.DataFrame({"text": ["a", "bb", "cc"], "year": pd.array([2020, None, 2020])}).to_parquet(tmp_path / "a.parquet")
    steps = [Score(len, "size"), Partition("year"), Partition("size")]
    output = run(steps, tmp_path / "a.parquet", format="parquet")
    assert by_folder(output) == {"2020/1": ["a"], "2020/2": ["cc"], "@null/2": ["bb"]}
    assert len(pd.read_parquet(output.path / "kept")) == 3


def test_a_changed_input_leaves_nothing_in_its_old_folders(run, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "one", "kind": "a"}, {"text": "two", "kind": "b"}])
    first = run(Partition("kind"), path)
    write_jsonl(path, [{"text": "one", "kind": "c"}])
    assert by_folder(run(Partition("kind"), path, first.path)) == {"c": ["one"]}


def test_a_field_that_no_record_has_is_refused(run, tmp_path):
    with pytest.raises(UsageError, match="Partition reads the field 'kind'"):
        run(Partition("kind"), write_jsonl(tmp_path / "a.jsonl", ["one"]))


def test_the_most_folders_need_no_more_open_files_and_one_more_fails_the_shard(run, tmp_path):
    for name, count in ("a", MOST_FOLDERS), ("b", MOST_FOLDERS + 1):
        write_jsonl(tmp_path / f"in/{name}.jsonl", [{"text": name, "kind": number} for number in range(count)])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, limits[1]))
    try:
        output = run(Partition("kind"), tmp_path / "in")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert output.texts == ["a"] * MOST_FOLDERS
    assert output.causes == [
        "b.jsonl would be written to more than 1,000 folders. Partition by a field with fewer values."
    ]


def test_values_that_the_disk_cannot_tell_apart_overwrite_nothing(run, tmp_path, monkeypatch):
    # A disk that ignores case lists a folder only as it was first spelled.
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path=".": [name for name in listdir(path) if name != "EN"])
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "one", "kind": "en"}, {"text": "two", "kind": "EN"}])
    output = run(Partition("kind"), path)
    assert output.kept == []
    assert "can't tell from 'EN'" in output.causes[0]


def test_overwrite_leaves_no_empty_folder(run, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "one", "kind": "en"}])
    output = run("steps: [Split: {test: 1}, Partition: kind]", path)
    assert list(output.kept_bytes) == ["test/en/a.00000.jsonl"]
    run("steps: [Split: {train: 1}]", path, output.path, overwrite=True)
    assert sorted(entry.name for entry in (output.path / "kept").rglob("*")) == ["a.00000.jsonl", "train"]
