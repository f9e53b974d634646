"""What deployments may run. Whoever fills in a run form, or writes to an output folder, can't add to it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from curator_core.errors import UsageError, unknown
from curator_core.recipe.loading import locate_recipe, read_recipe_file, shipped_names
from curator_core.recipe.registry import available_steps
from curator_core.recipe.settings import is_built_in, settings_of

RECIPES_VARIABLE, CLUSTERS_VARIABLE = "CURATOR_RECIPES", "CURATOR_CLUSTERS"
_PLAIN_WORDS = re.compile(r"[^./\\:~!]*|\s*[-+]?[\d.]+(e[-+]?\d+)?\s*")


def served_recipes() -> dict[str, str]:
    """Each recipe's reference, by the name of its deployment."""
    if not (folder := os.environ.get(RECIPES_VARIABLE)):
        return {name: name for name in shipped_names()}
    root = Path(folder).expanduser().absolute()
    if not root.is_dir():
        raise UsageError(f"{folder} is not a folder of recipes.")
    recipes: dict[str, str] = {}
    for path in sorted(root.iterdir()):
        is_other_tools = path.name.startswith(".") or path.name == "prefect.yaml"
        is_recipe = path.suffix.lower() in (".yaml", ".yml") and path.is_file() and not is_other_tools
        if is_recipe and recipes.setdefault(path.stem, str(path)) != str(path):
            raise UsageError(f"{folder} has two recipes named {path.stem}.")
    if not recipes:
        raise UsageError(f"{folder} holds no recipe (a .yaml file).")
    return recipes


def recipe_named(name: str) -> str:
    recipes = served_recipes()
    if name not in recipes:
        raise unknown("recipe", name, recipes)
    return recipes[name]


def recipe_matching(stored: str | None) -> str:
    """The served recipe that an output folder says it was made with. What the folder says is never loaded."""
    for reference in served_recipes().values():
        if stored and os.path.realpath(stored) == os.path.realpath(reference):
            return reference
    raise UsageError(f"This folder was made with {stored or 'a recipe built in Python'}, which is not being served.")


def cluster_choices() -> list[str]:
    return ["auto", "cpu", "gpu", *os.environ.get(CLUSTERS_VARIABLE, "").replace(",", " ").split()]


def allowed_cluster(cluster: str) -> str | None:
    """A scheduler can run code in its clients, and is sent the server's password, so only listed ones are used."""
    if cluster not in cluster_choices():
        raise UsageError(
            f"The cluster {cluster!r} is not one of {', '.join(cluster_choices())}. "
            f"Allow it with `curate serve --cluster`, or {CLUSTERS_VARIABLE} on a work pool's worker."
        )
    return None if cluster == "auto" else cluster


def check_overrides(reference: str, overrides: Sequence[str]) -> None:
    """Built-in steps read their files as data. A user's step may import or unpickle what a setting names."""
    path = locate_recipe(reference)[0]
    steps = available_steps(read_recipe_file(path).read_plugins(path.parent))
    for override in overrides:
        target, _, value = override.partition("=")
        label, _, name = target.strip().rpartition(".")
        for step in {steps.get(label), steps.get(re.sub(r"(_\d+)+$", "", label))}:
            if step is None or is_built_in(step):
                continue
            setting = settings_of(step).get(name)
            if (setting and setting.file) or not _PLAIN_WORDS.fullmatch(value) or os.path.lexists(value):
                raise UsageError(
                    f"{label}.{name} belongs to a step of your own, which a run's form can't point at a file or a "
                    "module. Set it in the recipe."
                )
