"""The manual's code and commands, run as they stand."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from curator_core.datasets import DocumentDataset
from curator_core.flows import commands
from curator_core.recipe.loading import load_recipe

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("deployments/*.md")]


def blocks(page, language=r"\w+"):
    return re.findall(rf"```({language})\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.fixture
def shell(api, scheduler, tmp_path, monkeypatch):
    """Runs a line's `curate` command beside a folder `corpus`, in this process and on the tests' cluster."""
    from curator_core.flows import curate

    def run_on_cluster(recipe, inputs, output, workers, cluster, *options):
        curate(recipe, inputs, output, workers, scheduler, *options)

    def run_line(line):
        program, *arguments = shlex.split(line.partition("|")[0], comments=True)
        if program == "curate" and arguments != ["serve"]:
            result = CliRunner().invoke(commands.app, arguments, catch_exceptions=False)
            assert result.exit_code == 0 and (result.output or arguments[0] in ("run", "rejected")), line

    for file in Path(commands.__file__).parent.glob("[a-z]*.py"):
        import_module(f"{commands.__name__}.{file.stem}")
    monkeypatch.setattr("curator_core.flows.shell.run_from_shell", run_on_cluster)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus").mkdir()
    shutil.copy(ROOT / "curator_core/demo/sample.jsonl", tmp_path / "corpus")
    return run_line


@pytest.mark.parametrize("page", ["recipes.md", "library.md", "writing-a-step.md", "filters.md"])
def test_page_can_be_followed(page, shell, server, tmp_path, monkeypatch):
    """A block that starts with a file's name is saved. The page's other Python is one script."""
    script = ""
    for language, block in blocks(f"docs/{page}", "sh|python|yaml"):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            (tmp_path / named[1]).write_text(block)
        elif language == "python":
            script += block
        else:
            for line in block.splitlines():
                assert line.startswith("curate ")
                shell(line)
    (tmp_path / "page.py").write_text(script)
    monkeypatch.setenv("PREFECT_API_URL", server.api_url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", server.auth)
    result = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_readme_and_then_the_reports_page_can_be_followed(shell, tmp_path):
    for _, block in blocks("README.md", "sh") + blocks("docs/reports.md", "sh"):
        for line in block.splitlines():
            shell(line)
    assert (tmp_path / "out/report.html").exists() and (tmp_path / "rejected.jsonl.zst").exists()


def test_dedup_page_can_be_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": ["a copy", "a copy"]}))
    exec(blocks("docs/dedup.md", "python")[0][1], {"dataset": dataset})
    assert DocumentDataset.read_json("out").to_pandas()["text"].tolist() == ["a copy"]


def test_recipes_name_steps_and_settings_that_exist(tmp_path):
    recipes = [block for page in PAGES for _, block in blocks(page, "yaml") if "plugins:" not in block]
    assert recipes
    for recipe in recipes:
        (tmp_path / "recipe.yaml").write_text(recipe if "steps:" in recipe else f"steps:\n{recipe}")
        assert load_recipe(tmp_path / "recipe.yaml").steps


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], page


def test_table_of_steps_is_current():
    script = runpy.run_path(ROOT / "scripts/write_steps_page.py")
    assert script["PAGE"].read_text() == script["page"](), "Run scripts/write_steps_page.py."
