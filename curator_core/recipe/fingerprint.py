"""Everything about a recipe that decides its output, in a form that can be stored and compared."""

import functools
import inspect
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from types import CodeType
from typing import Any

import numpy as np
import xxhash

from curator_core.modules.base import Module
from curator_core.recipe.model import Labeller, Recipe
from curator_core.recipe.settings import files_of, is_built_in

_PLAIN = (str, int, float, bool, type(None))
_DATA = (*_PLAIN, bytes, tuple, list, set, frozenset, dict, re.Pattern, PurePath, np.ndarray, np.generic)
_WRAPPERS = (staticmethod, classmethod, property, functools.cached_property, functools.partial)
_LONGEST_VALUE = 200
_DEEPEST = 12
_CLASS_DEPTH = 6


def fingerprint(recipe: Recipe, output_format: str) -> dict[str, str]:
    """A flat description, so that a difference can be named. Files count by content, not by place."""
    entries = {"format": output_format, "text_field": recipe.text_field, "id_field": recipe.id_field}
    entries["steps"] = ", ".join(step.label for step in recipe.steps)
    labeller = Labeller()
    for plugin in recipe.plugins:
        entries[f"plugin {labeller.next(plugin.path.name)}"] = _digest(plugin.source)
    for step in recipe.steps:
        entries.update(_describe_module(step.label, step.module))
    return entries


def differences(stored: dict[str, str], current: dict[str, str]) -> list[str]:
    changed = [key for key in {**stored, **current} if stored.get(key) != current.get(key)]
    if "steps" in changed:
        changed = [key for key in changed if key in stored and key in current]
    return [f"{key} was {stored.get(key, 'not set')}, and is now {current.get(key, 'not set')}" for key in changed]


def _describe_module(label: str, module: Module) -> Iterator[tuple[str, str]]:
    kind = type(module)
    if not is_built_in(kind) and not kind.__module__.startswith("curator_plugin_"):
        yield f"the code of {label}", _digest(_class_code(kind, 0))
    for name, value in module.settings().items():
        key = f"{label}.{name}"
        if name in module.neutral_settings:
            continue
        if isinstance(value, Module):
            yield key, type(value).__name__
            yield from _describe_module(key, value)
        elif files := files_of(module, name):
            yield key, ", ".join(map(_describe_file, files))
        else:
            text = _describe(value)
            yield key, text if len(text) <= _LONGEST_VALUE else _digest(text.encode())


def _describe_file(path: Path) -> str:
    hasher = xxhash.xxh3_64()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                hasher.update(chunk)
    return f"a file with checksum {hasher.hexdigest()}"


def _digest(content: bytes) -> str:
    return f"checksum {xxhash.xxh3_64_hexdigest(content)}"


def _class_code(kind: type, depth: int) -> bytes:
    """The methods and constants of a user's class, which may have no source file, as in a notebook."""
    members = [
        (name, _describe(value, depth))
        for base in kind.__mro__
        if not is_built_in(base) and (issubclass(base, Module) or not _is_installed(base))
        for name, value in vars(base).items()
        if not name.startswith("__") or name in ("__init__", "__post_init__", "__call__")
        if inspect.isroutine(value) or (isinstance(value, (*_DATA, *_WRAPPERS)) and value is not None)
        if name.isupper() or not name.startswith("_") or not isinstance(value, dict)  # Else most likely a cache.
    ]
    return repr(members).encode()


def _is_installed(kind: type) -> bool:
    """Whether a class comes with Python or a library, whose code is not the user's to change."""
    file = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
    return kind.__module__.partition(".")[0] in sys.stdlib_module_names or "site-packages" in file.parts


def _describe(value: Any, depth: int = 0) -> str:
    """Like `repr`, but the same in every process, and changing with what a function would do."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, bytes):
        return _digest(value)
    if depth > _DEEPEST:
        return "..."
    inner = functools.partial(_describe, depth=depth + 1)
    if isinstance(value, re.Pattern):
        return inner((value.pattern, value.flags))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inner(key)}: {inner(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inner, value)) + "]"
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(inner, value))) + "}"
    if isinstance(value, CodeType):
        return inner((value.co_code, value.co_consts, value.co_names))
    if isinstance(value, Module):
        return inner(dict(_describe_module(value.name, value)))
    if isinstance(value, functools.partial):
        return inner((value.func, value.args, value.keywords))
    if inspect.ismethod(value):
        return inner((value.__func__, value.__self__))
    if inspect.isfunction(value):
        code = value.__code__, value.__defaults__, value.__kwdefaults__, _captured(value)
        return "a function with " + _digest(inner(code).encode())
    if inspect.isclass(value):
        # Its methods name the class again, so they get little depth of their own.
        is_plain = is_built_in(value) or _is_installed(value) or depth > _DEEPEST - _CLASS_DEPTH
        return (
            value.__name__
            if is_plain
            else f"{value.__name__} with {_digest(_class_code(value, _DEEPEST - _CLASS_DEPTH))}"
        )
    if inspect.ismodule(value):
        return value.__name__
    if inspect.isbuiltin(value):
        return value.__name__ if inspect.ismodule(value.__self__) else inner((value.__name__, value.__self__))
    if isinstance(value, property | functools.cached_property):
        return inner(value.fget if isinstance(value, property) else value.func)
    if wrapped := getattr(value, "__wrapped__", None):
        return inner(wrapped)
    if isinstance(value, PurePath | Enum | Decimal):
        return repr(value)
    # What an object would be pickled from. Its `repr` may hold an address, or leave out most of an array.
    try:
        parts = value.__reduce_ex__(4)
    except TypeError:
        return type(value).__name__
    contents = [list(part) if isinstance(part, Iterator) else part for part in parts[1:]]
    return inner(type(value)) + inner(parts if isinstance(parts, str) else contents)


def _captured(function: Any) -> dict[str, Any]:
    """The outside values that a function uses: thresholds, word lists, and the functions beside it."""

    def names(code: CodeType) -> list[str]:
        return [*code.co_names, *(name for c in code.co_consts if isinstance(c, CodeType) for name in names(c))]

    used = {name: function.__globals__[name] for name in names(function.__code__) if name in function.__globals__}
    used |= inspect.getclosurevars(function).nonlocals
    return {
        name: value
        for name, value in used.items()
        if isinstance(value, _DATA) or (_is_code(value) and value.__module__ == function.__module__)
        if value is not function and name != "__class__"
    }


def _is_code(value: Any) -> bool:
    return inspect.isclass(value) or (callable(value) and inspect.isfunction(inspect.unwrap(value)))
