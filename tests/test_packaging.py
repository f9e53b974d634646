"""A clone without its links builds a broken wheel in silence, so the wheel itself is tested."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_wheel_is_one_package_that_runs_the_demo_beside_a_users_own_flows(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"curator_core"}
        assert {"curator_core/recipes/main.yaml", "curator_core/recipes/main-gpu.yaml"} <= set(wheel.namelist())
        wheel.extractall(tmp_path / "site")
    (tmp_path / "work/tasks").mkdir(parents=True)
    for name in "flows.py", "tasks/__init__.py":
        (tmp_path / "work" / name).write_text("raise SystemExit('a module of the user was imported')")
    script = f"""
import curator_core.flows.cli as cli
assert cli.__file__.startswith({str(tmp_path / "site")!r})
cli.main()
"""
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site"), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run(
        [sys.executable, "-c", script, "demo"], cwd=tmp_path / "work", env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    summary = json.loads((tmp_path / "work/curate-demo/summary.json").read_text())
    assert summary["kept"] and set(summary["rejected_by"]) == {"WordCountFilter", "TokenizerFertilityFilter"}
