"""Everything about a recipe that decides its output, in a form that can be stored and compared."""

from curator_core.recipe.model import Labeller, Recipe
from curator_core.recipe.values import checksum, describe_module


def fingerprint(recipe: Recipe, output_format: str) -> dict[str, str]:
    """A flat description, so that a difference can be named. Files count by content, not by place."""
    entries = {"format": output_format, "text_field": recipe.text_field, "id_field": recipe.id_field}
    entries["steps"] = ", ".join(step.label for step in recipe.steps)
    labeller = Labeller()
    for plugin in recipe.plugins:
        key = f"plugin {labeller.next(plugin.file.path.name)}"
        entries[key] = checksum(plugin.file.source)
        for file in *plugin.neighbours, *plugin.others:
            entries[f"{key}'s import {file.name}"] = checksum(file.source)
    for step in recipe.steps:
        entries.update(describe_module(step.label, step.module))
    return entries


def differences(stored: dict[str, str], current: dict[str, str]) -> list[str]:
    changed = [key for key in {**stored, **current} if stored.get(key) != current.get(key)]
    if "steps" in changed:
        changed = [key for key in changed if key in stored and key in current]
    return [f"{key} was {stored.get(key, 'not set')}, and is now {current.get(key, 'not set')}" for key in changed]
