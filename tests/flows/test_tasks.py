"""What a run looks like as Prefect tasks, and which of them are tried again."""

import gzip
import json

import pytest
from prefect.context import get_settings_context

from curator_core import Sequential
from curator_core.filters import WordCountFilter
from curator_core.flows.progress import Progress, reporting_to
from curator_core.flows.runner import _settings_for_workers
from curator_core.io import reading
from curator_core.modules.base import BatchStep
from curator_core.run import work
from tests.support import write_jsonl


def test_each_module_is_a_task_named_by_module_and_shard(run, history, tmp_path):
    write_jsonl(tmp_path / "in/pages.jsonl", ["one two three", "one"])
    group = Sequential([WordCountFilter(min_words=1), WordCountFilter(min_words=3)])
    run([WordCountFilter(min_words=2), group], tmp_path / "in", tmp_path / "named")
    identifier = history.run_named("Sequential to named")
    assert {task["name"]: task["state_type"] for task in history.settled_tasks(identifier, 3)} == {
        "pages.00000": "COMPLETED",
        "WordCountFilter: pages.00000": "COMPLETED",
        "Sequential: pages.00000": "COMPLETED",
    }
    artifacts = history.artifacts(identifier)
    assert artifacts["progress"]["data"] == 100
    assert json.loads(artifacts["steps"]["data"])[0] == {"Step": "WordCountFilter", "Documents in": 2, "Removed": 1}
    assert history.state(identifier)["message"] == "2 read = 1 kept + 1 rejected + 0 quarantined."


def test_io_error_is_retried_for_its_shard_only(run, recipe_of, tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", [f"crawl {tmp_path}/a"])
    write_jsonl(tmp_path / "in/b.jsonl", [f"flake {tmp_path}/b"])
    output = run(recipe_of("Obey"), tmp_path / "in")
    assert output.summary["shards"] == {"done": 2, "reused": 0, "failed": 0}
    assert [(tmp_path / name).read_text() for name in "ab"] == [".", ".."]


class LosesTheBackend(BatchStep):
    def process(self, batch):
        batch.backend = "cudf"


@pytest.mark.parametrize("fault", ["precondition", "exception"])
def test_what_would_only_fail_again_is_not_retried(run, recipe_of, history, tmp_path, fault):
    write_jsonl(tmp_path / "in/a.jsonl", [f"raise {tmp_path}/tally"])
    recipe, name, cause = {
        "precondition": ([LosesTheBackend(), WordCountFilter()], "Sequential", "requires the pandas backend"),
        "exception": (recipe_of("WordCountFilter: {min_words: 1}", "Obey"), "trouble", "on document 'a-0'"),
    }[fault]
    output = run(recipe, tmp_path / "in", tmp_path / fault)
    assert cause in output.causes[0]
    identifier = history.run_named(f"{name} to {fault}")
    tasks = history.settled_tasks(identifier, 3)
    assert sorted((task["state_type"], task["run_count"]) for task in tasks) == [
        ("COMPLETED", 1),
        ("FAILED", 1),
        ("FAILED", 1),
    ]
    assert history.state(identifier)["type"] == "FAILED"
    assert json.loads(history.artifacts(identifier)["failed-shards"]["data"]) == [
        {"Shard": "a.00000", "File": "a.jsonl", "Cause": output.causes[0]}
    ]


def test_progress_moves_within_one_compressed_shard(run, recipe_of, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_BYTES", 200_000)
    monkeypatch.setattr(work, "LOAD_BYTES", 200_000)
    lines = [
        json.dumps({"text": f"crawl {tmp_path}/tally" if n % 400 == 0 else f"{pow(n + 2, 997, 10**900 + 7)}"})
        for n in range(3000)
    ]
    path = tmp_path / "big.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join(lines).encode()))
    seen = set()

    class Recorder(Progress):
        def update(self, description, done_bytes):
            seen.add((description, done_bytes))

    with reporting_to(Recorder()):
        run(recipe_of("Obey"), path)
    size = path.stat().st_size
    assert len({done for description, done in seen if description == "0 of 1 shards" and 0 < done < size}) >= 2
    assert ("1 of 1 shards", size) in seen


def test_settings_go_to_workers_without_being_validated_again():
    """This leans on Prefect's internals, which is why its version is bounded."""
    from prefect.context import hydrated_context, serialize_context

    with _settings_for_workers(None) as context:
        serialized = serialize_context()
    assert serialized["settings_context"]["settings"] is context.settings
    with hydrated_context(serialized, client=object()):
        assert get_settings_context().settings is context.settings
