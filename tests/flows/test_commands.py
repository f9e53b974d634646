"""The commands as a user types them, through real Prefect and Dask processes."""

import json

import pytest

from tests.support import Output, write_jsonl

RECIPE = "steps:\n  - WordCountFilter: {min_words: 2}\n  - NormalizeCharacters: {do_lower: true}\n"


def test_run_status_and_retry(cli, tmp_path):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    write_jsonl(tmp_path / "in/a.jsonl", ["Two Wörds", "one", "Now three words!"])
    (tmp_path / "in/[red]b\x1b[2J.jsonl").write_text("broken")
    output = Output(tmp_path / "out")

    ran = cli("run", "recipe.yaml", "in", "-o", "out", "--workers", "2", "--set", "WordCountFilter.max_words=2")
    assert (ran.returncode, ran.stderr) == (1, "")
    assert "3 read = 1 kept + 2 rejected + 0 quarantined" in ran.stdout
    assert output.kept == [{"id": "a-0", "text": "Two Wörds", "normalized_text": "two words"}]

    status = cli("status", "out")
    assert status.returncode == 1
    assert "[red]b\\x1b[2J.jsonl has no readable record" in status.stdout

    write_jsonl(tmp_path / "in/[red]b\x1b[2J.jsonl", ["now mended", "but too long"])
    assert cli("retry", "out").returncode == 0
    assert output.texts == ["now mended", "Two Wörds"]
    assert output.summary["shards"] == {"done": 1, "reused": 1, "failed": 0}
    assert json.loads(cli("status", "out", "--json").stdout) == output.summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "mian", "in", "-o", "out"], "The shipped recipes are"),
        (["run", "recipe.yaml", "absent", "-o", "out"], "'absent' does not exist"),
        (
            ["run", "recipe.yaml", "in", "-o", "out", "--set", "NormalizeCharacters.device=gpu", "--cluster", "cpu"],
            "GPU",
        ),
        (["status", "in"], "not the output folder of a run"),
        (["steps", "WordCount"], "Did you mean 'WordCountFilter'"),
    ],
)
def test_mistake_is_refused_without_a_traceback(cli, tmp_path, arguments, message):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    write_jsonl(tmp_path / "in/a.jsonl", ["text"])
    result = cli(*arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "out").exists()


def test_steps_lists_settings(cli):
    assert "WordCountFilter(min_words=50, max_words=100000" in cli("steps").stdout
    assert "min_char_to_token_ratio" in cli("steps", "TokenizerFertilityFilter").stdout
