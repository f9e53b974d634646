"""Everything about a recipe that decides its output, in a form that can be stored and compared."""

import functools
import inspect
import re
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from types import CodeType
from typing import Any

import xxhash

from curator_core.modules.base import Module
from curator_core.recipe.model import Recipe
from curator_core.recipe.settings import files_of, is_built_in

_PLAIN = (str, int, float, bool, type(None))
_LONGEST_VALUE = 200
_DEEPEST = 12


def fingerprint(recipe: Recipe, output_format: str) -> dict[str, str]:
    """A flat description, so that a difference can be named. Files count by content, not by place."""
    entries = {"format": output_format, "text_field": recipe.text_field, "id_field": recipe.id_field}
    entries["steps"] = ", ".join(step.label for step in recipe.steps)
    for plugin in recipe.plugins:
        entries[f"plugin {plugin.path.name}"] = _digest(plugin.source)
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
        yield f"the code of {label}", _digest(_class_code(kind))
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


def _class_code(kind: type) -> bytes:
    """The methods and constants of a user's class, which may have no source file, as in a notebook."""
    members = [
        (name, _describe(value))
        for base in kind.__mro__
        if issubclass(base, Module) and not is_built_in(base)
        for name, value in vars(base).items()
        if not name.startswith("__") or name in ("__init__", "__post_init__")
        if inspect.isfunction(value) or (isinstance(value, (*_PLAIN, tuple, frozenset)) and value is not None)
    ]
    return repr(members).encode()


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
        return "a function with " + _digest(inner((value.__code__, value.__defaults__, _captured(value))).encode())
    if inspect.isclass(value) or inspect.ismodule(value) or inspect.isbuiltin(value):
        return value.__name__
    if isinstance(value, PurePath | Enum | Decimal):
        return repr(value)
    # What an object would be pickled from. Its `repr` may hold an address, or leave out most of an array.
    try:
        parts = value.__reduce_ex__(4)
    except TypeError:
        return type(value).__name__
    contents = [list(part) if isinstance(part, Iterator) else part for part in parts[1:]]
    return type(value).__name__ + inner(parts if isinstance(parts, str) else contents)


def _captured(function: Any) -> dict[str, Any]:
    """The outside values that a function uses: thresholds, word lists, and the functions beside it."""

    def names(code: CodeType) -> list[str]:
        return [*code.co_names, *(name for c in code.co_consts if isinstance(c, CodeType) for name in names(c))]

    used = {name: function.__globals__[name] for name in names(function.__code__) if name in function.__globals__}
    used |= inspect.getclosurevars(function).nonlocals
    return {
        name: value
        for name, value in used.items()
        if isinstance(value, (*_PLAIN, tuple, list, set, frozenset, dict, re.Pattern))
        or (inspect.isfunction(value) and value.__module__ == function.__module__ and value is not function)
    }
