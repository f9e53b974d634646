"""Where steps come from: this package, installed packages, and a recipe's plugins."""

import inspect
from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType

from curator_core.errors import UsageError, unknown
from curator_core.modules.base import Module
from curator_core.modules.discovery import steps_in_module, steps_in_package
from curator_core.modules.to_backend import ToBackend
from curator_core.recipe.plugins import Plugin, import_plugin

ENTRY_POINT_GROUP = "curator_core.steps"
_PACKAGES = ("filters", "modifiers", "normalizer", "dedup", "shaping", "tokens")


@cache
def built_in_steps() -> dict[str, type[Module]]:
    steps: dict[str, type[Module]] = {"ToBackend": ToBackend}
    for package in _PACKAGES:
        steps |= steps_in_package(f"curator_core.{package}")
    return steps


def available_steps(plugins: Sequence[Plugin] = ()) -> dict[str, type[Module]]:
    """Every step by name. A later source wins a name, so that a new built-in step never displaces a user's own."""
    steps = dict(built_in_steps())
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded = entry.load()
        except Exception as error:
            raise UsageError(f"The installed steps {entry.value!r} failed to load: {error!r}") from error
        steps |= steps_in_module(loaded) if isinstance(loaded, ModuleType) else {loaded.__name__: loaded}
    for plugin in plugins:
        steps |= steps_in_module(import_plugin(plugin))
    return steps


def unknown_step(name: str, plugins: Sequence[Plugin] = ()) -> UsageError:
    for plugin in plugins:
        if inspect.isclass(kind := vars(import_plugin(plugin)).get(name)):
            if not issubclass(kind, Module):
                remedy = "It must derive from DocumentFilter, DocumentModifier or Module"
            elif inspect.isabstract(kind):
                remedy = f"It must define {' and '.join(sorted(kind.__abstractmethods__))}"
            else:
                remedy = "A plugin's steps are the public classes that it defines itself"
            return UsageError(f"{name} in {plugin.file.path.name} is not a step. {remedy}.")
    suggestion, _, _ = str(unknown("step", name, available_steps(plugins))).partition(" The choices are")
    return UsageError(f"{suggestion} `curate steps` lists the steps; a recipe's `plugins` adds your own.")
