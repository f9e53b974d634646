"""From a recipe's file, or a module built in Python, to a Recipe."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from ruamel.yaml import YAML, YAMLError

from curator_core.errors import UsageError, unknown
from curator_core.modules.base import Module
from curator_core.modules.sequential import Sequential
from curator_core.recipe import settings
from curator_core.recipe.model import Labeller, Recipe
from curator_core.recipe.plugins import Plugin, read_plugin
from curator_core.recipe.registry import available_steps, unknown_step

SHIPPED = Path(__file__).parent.parent / "recipes"
_EXAMPLE = "steps:\n  - WordCountFilter: {min_words: 50}\n  - ExactDuplicates"
RecipeSource = str | os.PathLike[str] | Module | Recipe


class RecipeFile(msgspec.Struct):
    steps: list[Any] | None
    text_field: str = "text"
    id_field: str = "id"
    plugins: list[str] | str = []
    description: str = ""
    input: str | None = None
    output: str | None = None
    schedule: Any = None
    shard_timeout: float | None = None

    def read_plugins(self, folder: Path) -> list[Plugin]:
        names = [self.plugins] if isinstance(self.plugins, str) else self.plugins
        return [read_plugin(folder / Path(name).expanduser()) for name in names]


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load_recipe(source: RecipeSource, overrides: Sequence[str] = ()) -> Recipe:
    """`overrides` are `Step.setting=value`, `text_field=name` or `id_field=name`."""
    if isinstance(source, Recipe):
        return source
    changes = _parse_overrides(overrides)
    fields = {name: str(value) for name, value in changes.pop("", {}).items()}
    if isinstance(source, Module):
        if changes:
            raise UsageError("Settings of a recipe built in Python are changed in Python.")
        return Recipe(source.name, source.modules if isinstance(source, Sequential) else [source], **fields)  # type: ignore[arg-type]
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"A recipe is a name, a path or a Module, but got {source!r}.")
    path, reference = locate_recipe(os.fspath(source))
    spec = msgspec.structs.replace(read_recipe_file(path), **fields)
    plugins = spec.read_plugins(path.parent)
    builder = _Builder(plugins, changes, path.parent)
    modules = builder.modules(spec.steps or [])
    for label in changes.keys() - builder.labels:
        raise unknown("step in this recipe:", label, builder.labels)
    return Recipe(path.stem, modules, spec.text_field, spec.id_field, plugins, reference, builder.overrides(fields))


def locate_recipe(reference: str) -> tuple[Path, str]:
    """A recipe's file, and a reference that finds it from any folder."""
    path = Path(reference).expanduser()
    if path.is_file():
        return path.absolute(), str(path.absolute())
    if reference in shipped_names():
        return SHIPPED / f"{reference}.yaml", reference
    raise UsageError(f"There is no recipe file {reference!r}. The shipped recipes are: {', '.join(shipped_names())}.")


def read_recipe_file(path: Path) -> RecipeFile:
    try:
        with path.open("rb") as stream:
            content = YAML(typ="safe").load(stream)
        for key in content if isinstance(content, dict) else ():
            if key not in RecipeFile.__struct_fields__:
                raise unknown(f"key in {path.name}:", str(key), RecipeFile.__struct_fields__)
        if not isinstance(content, dict) or not isinstance(content.get("steps", ""), list | None):
            raise UsageError(f"{path} is not a valid recipe. It needs a list of steps, as in:\n{_EXAMPLE}")
        return msgspec.convert(content, RecipeFile)
    except (YAMLError, msgspec.ValidationError, OSError) as error:
        raise UsageError(f"{path} is not a valid recipe: {error}") from error


def _parse_overrides(overrides: Sequence[str]) -> dict[str, dict[str, Any]]:
    changes: dict[str, dict[str, Any]] = {}
    for override in overrides:
        target, equals, value = override.partition("=")
        label, _, name = target.strip().rpartition(".")
        if not equals or not (label or name in ("text_field", "id_field")):
            raise UsageError(f"A setting is given as Step.setting=value, but got {override!r}.")
        changes.setdefault(label, {})[name] = value
    return changes


class _Builder:
    def __init__(self, plugins: list[Plugin], changes: dict[str, dict[str, Any]], folder: Path) -> None:
        self._plugins, self._steps, self._changes, self._folder = plugins, available_steps(plugins), changes, folder
        self._labeller = Labeller()
        self._applied: list[str] = []
        self.labels: list[str] = []

    def modules(self, entries: list[Any]) -> list[Module]:
        return [self._module(entry) for entry in entries]

    def overrides(self, fields: dict[str, str]) -> list[str]:
        """The overrides again, with paths that hold from any folder."""
        return [f"{name}={value}" for name, value in fields.items()] + self._applied

    def _module(self, entry: Any) -> Module:
        if isinstance(entry, str):
            entry = {entry: None}
        if not isinstance(entry, dict) or len(entry) != 1:
            found = f"has the keys {', '.join(map(str, entry))}" if isinstance(entry, dict) else f"is {entry!r}"
            raise UsageError(
                f"A step is a name, or a name with its settings in braces or indented below it, but one {found}. "
                f"Write:\n{_EXAMPLE}"
            )
        ((name, given),) = entry.items()
        if name == "Sequential":
            if not isinstance(given, list):
                raise UsageError("Sequential takes a list of steps.")
            return Sequential(self.modules(given))
        if name not in self._steps:
            raise unknown_step(str(name), self._plugins)
        step, label = self._steps[name], self._labeller.next(name)
        known = settings.settings_of(step)
        if given is not None and not isinstance(given, dict):
            sole = [key for key, setting in known.items() if setting.default is settings.REQUIRED] or list(known)
            if len(sole) != 1:
                raise UsageError(f"The settings of {name} are written as {{setting: value}}, but got {given!r}.")
            given = {sole[0]: given}
        self.labels.append(label)
        typed = {key: self._override(step, label, key, text) for key, text in self._changes.get(label, {}).items()}
        return settings.build(step, label, (given or {}) | typed, self._folder)

    def _override(self, step: type[Module], label: str, name: str, text: str) -> Any:
        setting = settings.settings_of(step).get(name, settings.Setting(name, None, Any, None))
        if settings.is_secret(name, text):
            raise UsageError(
                f"{label}.{name} looks like a credential, and a run's parameters are stored and shown. "
                "Set it in the recipe, or have the step read it from the environment."
            )
        try:
            value = YAML(typ="safe").load(text)
        except YAMLError:
            value = text
        # Where only text will do, `007` and `#x` are what was typed; quotes and `null` keep their meaning.
        is_quoted = isinstance(value, str) and text.startswith(("'", '"'))
        if setting.annotation is str or (setting.annotation == str | None and text != "null"):
            value = value if is_quoted else text
        # A path typed in a shell is relative to the shell.
        anchored = settings.anchor(step, setting, value, Path.cwd())
        self._applied.append(f"{label}.{name}={text if anchored == value else msgspec.json.encode(anchored).decode()}")
        return anchored
