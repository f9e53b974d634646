"""The commands as a user types them, through real Prefect and Dask processes."""

import json

import pytest

from curator_core.errors import UsageError
from curator_core.flows import trust
from curator_core.run.state import Invocation
from tests.support import Output, write_jsonl

RECIPE = "steps:\n  - WordCountFilter: {min_words: 2}\n  - NormalizeCharacters: {do_lower: true}\n"
PLUGIN = """
import helpers
from curator_core.modifiers import DocumentModifier
class Same(DocumentModifier):
    def modify_document(self, text): return helpers.same(text)
"""


def test_run_status_and_retry(cli, tmp_path):
    """The recipe's plugin needs a file beside it, which the workers can get only from the run."""
    (tmp_path / "recipe.yaml").write_text(f"plugins: [own.py]\n{RECIPE}  - Same")
    (tmp_path / "own.py").write_text(PLUGIN)
    (tmp_path / "helpers.py").write_text("def same(text): return text")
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


def test_retry_loads_no_plugin_that_only_the_folder_names(run, cli, tmp_path):
    output = run("steps: []", write_jsonl(tmp_path / "a.jsonl", ["text"]))
    (tmp_path / "own.py").write_text("open('loaded', 'w').close()")
    (tmp_path / "recipe.yaml").write_text("plugins: [own.py]\nsteps: []")
    result = cli("retry", output.path)
    assert result.returncode == 2
    assert f"curate run {tmp_path}/recipe.yaml" in result.stderr
    assert not (tmp_path / "loaded").exists()


def test_retry_uses_no_scheduler_that_only_the_folder_names():
    last = Invocation("main", [], ["in"], "jsonl", "tcp://127.0.0.1:1")
    with pytest.raises(UsageError, match=r"connects to a scheduler(?s:.*)--cluster tcp://127\.0\.0\.1:1"):
        trust.check_may_repeat(last, "out", None)
    trust.check_may_repeat(last, "out", "cpu")
    trust.remember(last)
    trust.check_may_repeat(last, "out", None)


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
