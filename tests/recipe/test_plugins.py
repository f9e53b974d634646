import sys

import pytest

from curator_core.errors import UsageError
from curator_core.insight.report import write_report
from curator_core.recipe.fingerprint import differences, fingerprint
from curator_core.recipe.loading import load_recipe
from tests.support import files_in, write_jsonl

STEP = """
from curator_core.filters import DocumentFilter
class Mine(DocumentFilter):
    def score_document(self, text): return len(text)
    def keep_document(self, score): return score > least()
"""


@pytest.fixture
def recipe(tmp_path):
    def write(plugin, steps="Mine", **files):
        for name, source in {"my-steps": plugin, **files}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / f"{name}.py").write_text(source)
        (tmp_path / "recipe.yaml").write_text(f"plugins: my-steps.py\nsteps: [{steps}]")
        return tmp_path / "recipe.yaml"

    return write


@pytest.mark.parametrize(
    "imports",
    [
        "from helpers import least",
        "from .helpers import least",
        "import helpers as h\nleast = h.least",
        "import lib.limits\nleast = lib.limits.least",
        "def least():\n    from lib import limits\n    return limits.least()",
    ],
)
def test_files_beside_a_plugin_are_imported_as_they_are_now(recipe, imports):
    def with_limit(limit):
        files = {"helpers": "from lib.limits import *", "lib/limits": f"def least(): return {limit}"}
        return load_recipe(recipe(imports + STEP, **files))

    first, second = with_limit(1), with_limit(5)
    assert [each.modules[0].keep_document(3) for each in (first, second)] == [True, False]
    (difference,) = differences(fingerprint(first, ""), fingerprint(second, ""))
    assert difference.startswith("plugin my-steps.py's import lib.limits was")
    assert not {"helpers", "lib"} & sys.modules.keys()


def test_files_on_the_python_path_count_and_libraries_do_not(recipe, tmp_path, monkeypatch):
    path = recipe("import json, pandas\nfrom far_away import least" + STEP, **{"src/far_away": "least = lambda: 1"})
    monkeypatch.syspath_prepend(tmp_path / "src")
    keys = [key for key in fingerprint(load_recipe(path), "") if key.startswith("plugin")]
    assert keys == ["plugin my-steps.py", "plugin my-steps.py's import far_away"]


def test_change_to_such_a_file_is_refused(recipe, run, tmp_path):
    path = recipe("from helpers import least" + STEP, helpers="def least(): return 3")
    source = write_jsonl(tmp_path / "a.jsonl", ["no", "kept"])
    assert run(path, source, tmp_path / "out").texts == ["kept"]
    (tmp_path / "helpers.py").write_text("def least(): return 1")
    with pytest.raises(UsageError, match="import helpers was"):
        run(path, source, tmp_path / "out")
    assert run(path, source, tmp_path / "out", overwrite=True).texts == ["no", "kept"]


@pytest.mark.parametrize(
    ("plugin", "steps", "message"),
    [
        (
            STEP.replace("keep_document", "keep"),
            "Mine",
            "Mine in my-steps.py is not a step. It must define keep_document",
        ),
        (STEP.replace("(DocumentFilter)", ""), "Mine", "It must derive from"),
        (STEP + "    limit: int = 1", "Mine: {limit: 2}", "needs @dataclass"),
        ("\nundefined", "Mine", "at line 2 of my-steps.py: NameError"),
        ("import helpers", "Mine", "at line 1 of helpers.py: ZeroDivisionError"),
        ("import absent", "Mine", "No module named 'absent'"),
        ("raise SystemExit(0)", "Mine", "failed to load"),
        ("def (", "Mine", r"SyntaxError.*my-steps.py, line 1"),
    ],
)
def test_mistakes_are_named(recipe, plugin, steps, message):
    with pytest.raises(UsageError, match=message):
        load_recipe(recipe(plugin, steps, helpers="1 / 0"))


def test_credentials_stay_out_of_the_output_folder(recipe, run, tmp_path):
    plugin = f"least = int{STEP}    def __init__(self, api_key, server): super().__init__()"
    path = recipe(plugin, "Mine: {api_key: hunter2, server: 'db://me:hunter2@127.0.0.1/x'}")
    output = run(path, write_jsonl(tmp_path / "a.jsonl", ["text"]))
    write_report(output.path)
    assert output.texts == ["text"]
    assert [file.name for file in files_in(output.path) if b"hunter2" in file.read_bytes()] == []
    with pytest.raises(UsageError, match=r"Mine\.api_key looks like a credential"):
        load_recipe(path, ["Mine.api_key=hunter3"])
