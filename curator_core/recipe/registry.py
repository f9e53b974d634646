"""Where steps come from: this package, installed packages, and a recipe's plugins."""

import sys
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import xxhash

from curator_core.errors import UsageError
from curator_core.modules.base import Module
from curator_core.modules.discovery import steps_in_module, steps_in_package
from curator_core.modules.to_backend import ToBackend
from curator_core.recipe.model import Plugin

ENTRY_POINT_GROUP = "curator_core.steps"
_PACKAGES = ("filters", "modifiers", "normalizer", "dedup", "shaping", "tokens")


@cache
def built_in_steps() -> dict[str, type[Module]]:
    steps: dict[str, type[Module]] = {"ToBackend": ToBackend}
    for package in _PACKAGES:
        if find_spec(f"curator_core.{package}"):
            steps |= steps_in_package(f"curator_core.{package}")
    return steps


def available_steps(plugins: list[Plugin] | None = None) -> dict[str, type[Module]]:
    """Every step by name. A later source wins a name, so that a new built-in step never displaces a user's own."""
    steps = dict(built_in_steps())
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded = entry.load()
        except Exception as error:
            raise UsageError(f"The installed steps {entry.value!r} failed to load: {error!r}") from error
        steps |= steps_in_module(loaded) if isinstance(loaded, ModuleType) else {loaded.__name__: loaded}
    for plugin in plugins or []:
        steps |= steps_in_module(import_plugin(plugin))
    return steps


def read_plugin(path: Path) -> Plugin:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Can't read the plugin {path}: {error.strerror}.") from error
    # Named by content, so that a long-lived worker never runs an earlier version.
    return Plugin(path, f"curator_plugin_{xxhash.xxh3_64_hexdigest(source)}", source)


def import_plugin(plugin: Plugin) -> ModuleType:
    if plugin.module_name not in sys.modules:
        module = sys.modules[plugin.module_name] = ModuleType(plugin.module_name)
        module.__file__ = str(plugin.path)
        try:
            exec(compile(plugin.source, plugin.path, "exec"), vars(module))
        except Exception as error:
            del sys.modules[plugin.module_name]
            raise UsageError(f"The plugin {plugin.path} failed to load: {type(error).__name__}: {error}") from error
    return sys.modules[plugin.module_name]
