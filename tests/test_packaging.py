"""A clone without its links builds a broken wheel in silence, so the wheel itself is tested."""

import ast
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from functools import cache
from importlib.metadata import PathDistribution, packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCES = {
    f"curator_core/{prefix}{path.relative_to(ROOT / folder)}": path
    for folder, prefix in [
        ("curator_core", ""),
        ("flows", "flows/"),
        ("tasks", "tasks/"),
        ("deployments/recipes", "recipes/"),
    ]
    for path in (ROOT / folder).rglob("*")
    if path.is_file() and not path.is_symlink() and "__pycache__" not in path.parts
}


installed_modules = cache(packages_distributions)


def modules_of(requirements):
    """For each library that is installed, its top-level modules."""
    wanted = {canonicalize_name(Requirement(requirement).name) for requirement in requirements}
    modules = {}
    for module, libraries in installed_modules().items():
        for library in wanted.intersection(map(canonicalize_name, libraries)):
            modules.setdefault(library, set()).add(module)
    return modules


def modules_of_extras():
    extras = ("crawl", "s3", "tokens", "fasttext", "zh", "ja", "th")
    return set().union(*modules_of([r for name in extras for r in PROJECT["optional-dependencies"][name]]).values())


def test_what_is_imported_is_declared_and_what_is_declared_is_used():
    imported = set()
    for path in (path for path in SOURCES.values() if path.suffix == ".py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            imported.update(name.partition(".")[0] for name in names)
    imported -= {*sys.stdlib_module_names, "compression", "curator_core"}
    declared = modules_of(PROJECT["dependencies"])
    assert imported - set().union(*declared.values()) - modules_of_extras() == set()
    assert {library for library, modules in declared.items() if not modules & imported} == {"cryptography", "protobuf"}


def test_wheel_is_one_package_that_runs_the_demo_without_extras_beside_a_users_own_flows(tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == SOURCES.keys()
        wheel.extractall(site)
    for module in modules_of_extras():
        (site / f"{module}.py").write_text("raise ImportError('this extra is not installed')")
    (tmp_path / "work/tasks").mkdir(parents=True)
    for name in "flows.py", "tasks/__init__.py":
        (tmp_path / "work" / name).write_text("raise SystemExit('a module of the user was imported')")
    command = PathDistribution(next(site.glob("*.dist-info"))).entry_points["curate"]
    script = f"import {command.module} as cli; assert cli.__file__.startswith({str(site)!r}); cli.{command.attr}()"
    environment = {**os.environ, "PYTHONPATH": str(site), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run(
        [sys.executable, "-c", script, "demo"], cwd=tmp_path / "work", env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    summary = json.loads((tmp_path / "work/curate-demo/summary.json").read_text())
    assert summary["kept"] and set(summary["rejected_by"]) == {"WordCountFilter", "TokenizerFertilityFilter"}
