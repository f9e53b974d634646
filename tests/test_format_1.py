"""A folder that release 0.1.0 wrote, from model-written text. It is never made again: every release must open it."""

import shutil
from pathlib import Path

from tests.support import Output, read_records, write_jsonl


def test_it_resumes_dedups_against_new_input_and_reports(run, cli, tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures/format-1", tmp_path, dirs_exist_ok=True)
    stored = Output(tmp_path / "out")
    kept, summary = stored.kept_bytes, stored.summary

    output = run(tmp_path / "recipe.yaml", tmp_path / "in", stored.path)
    assert output.kept_bytes == kept
    assert output.summary["shards"] == {"done": 0, "reused": 2, "failed": 0}
    for key in "read", "kept", "rejected", "quarantined", "rejected_by":
        assert output.summary[key] == summary[key]

    old = read_records(stored.path / "kept/a.00000.jsonl")[0]
    late = {"same": old["text"], "similar": old["text"] + " The end.", "new": "Nothing like this was seen. " * 20}
    write_jsonl(tmp_path / "in/0.jsonl", [{"id": name, "text": text} for name, text in late.items()])
    ledger = run(tmp_path / "recipe.yaml", tmp_path / "in", stored.path).ledger.set_index("id").loc[list(late)]
    assert ledger.step.fillna("").tolist() == ["ExactDuplicates", "FuzzyDuplicates", ""]
    assert ledger.duplicate_of[:2].tolist() == [old["id"]] * 2

    assert cli("report", "out").returncode == 0
    assert old["id"] in (stored.path / "report.html").read_text()
