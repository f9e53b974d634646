"""The manual's code and commands, run as they stand."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("deployments/*.md")]


@pytest.mark.parametrize("page", ["recipes.md", "library.md", "writing-a-step.md"])
def test_page_can_be_followed(page, cli, server, tmp_path):
    """A block that starts with a file's name is saved. The page's other Python is one script."""
    (tmp_path / "corpus").mkdir()
    shutil.copy(ROOT / "curator_core/demo/sample.jsonl", tmp_path / "corpus")
    script = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            (tmp_path / named[1]).write_text(block)
        elif language == "python":
            script += block
        else:
            for command, *arguments in map(shlex.split, block.splitlines()):
                result = cli(*arguments)
                assert (command, result.returncode) == ("curate", 0), result.stderr
    (tmp_path / "page.py").write_text(script)
    environment = {**os.environ, "PREFECT_API_URL": server.api_url, "PREFECT_API_AUTH_STRING": server.auth}
    result = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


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
