"""Values and code in words: like `repr`, but the same in every process, and changing with what the code would do."""

import datetime
import dis
import functools
import hashlib
import inspect
import re
import sys
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xxhash

from curator_core.modules.base import Module
from curator_core.recipe.own_files import is_own, modules_named, own_files
from curator_core.recipe.plugins import PACKAGE_PREFIX
from curator_core.recipe.settings import files_of, is_built_in, is_secret

_PLAIN = (str, int, float, bool, type(None))
_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_CONTAINERS = (tuple, list, deque, range, set, frozenset, dict, np.ndarray, pd.DataFrame, pd.Series, pd.Index)
_DATA = (*_PLAIN, *_TIMES, *_CONTAINERS, bytes, Number, Enum, re.Pattern, PurePath, np.generic)
_WRAPPERS = (staticmethod, classmethod, property, functools.cached_property, functools.partial)
_LONGEST = 200
_DEEPEST = 100


def checksum(content: bytes) -> str:
    return f"checksum {xxhash.xxh3_64_hexdigest(content)}"


def describe_module(label: str, module: Module) -> dict[str, str]:
    """An entry for each setting, and one for code that no plugin's checksum covers."""
    return dict(_Walk().entries(label, module))


class _Walk:
    """Visits each object once, since functions and classes refer to each other."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, str]] = {}
        self._depth = 0

    def entries(self, label: str, module: Module) -> Iterator[tuple[str, str]]:
        kind = type(module)
        if not is_built_in(kind) and not kind.__module__.startswith(PACKAGE_PREFIX):
            yield f"the code of {label}", checksum(self.describe(kind).encode())
        for name, value in module.settings().items():
            key = f"{label}.{name}"
            if name in module.neutral_settings:
                continue
            if isinstance(value, Module):
                yield key, type(value).__name__
                yield from self.entries(key, value)
            elif files := files_of(module, name):
                yield key, ", ".join(map(_describe_file, files))
            else:
                yield key, self._named(name, value)

    def _named(self, name: Any, value: Any) -> str:
        """A description is stored in the output folder and shown in its report, so it holds no credential."""
        if is_secret(name if isinstance(name, str) else "", value):
            return f"a secret with checksum {hashlib.sha256(repr(value).encode()).hexdigest()[:8]}"
        return self.describe(value)

    def describe(self, value: Any) -> str:
        if id(value) not in self._seen:
            if self._depth > _DEEPEST:
                return "..."
            self._seen[id(value)] = value, "..."  # Holding the value keeps its id from being used again.
            self._depth += 1
            text = self._spell(value)
            self._depth -= 1
            self._seen[id(value)] = value, text if len(text) <= _LONGEST else checksum(text.encode())
        return self._seen[id(value)][1]

    def _spell(self, value: Any) -> str:
        inner = self.describe
        if isinstance(value, (*_PLAIN, PurePath, Enum, Decimal)):
            return repr(value)
        if isinstance(value, bytes):
            return checksum(value)
        if isinstance(value, re.Pattern):
            return inner((value.pattern, value.flags))
        if isinstance(value, dict):
            return "{" + ", ".join(f"{inner(key)}: {self._named(key, item)}" for key, item in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(self._named("", item) for item in value) + "]"
        if isinstance(value, set | frozenset):
            return "{" + ", ".join(sorted(map(inner, value))) + "}"
        if isinstance(value, pd.DataFrame | pd.Series | pd.Index):  # Pickled, they show their layout in memory.
            return checksum(pd.DataFrame(value).to_csv().encode(errors="surrogatepass"))
        if isinstance(value, CodeType):
            return inner((value.co_code, value.co_consts, value.co_names))
        if isinstance(value, Module):
            return inner(dict(self.entries(value.name, value)))
        if isinstance(value, functools.partial):
            return inner((value.func, value.args, value.keywords))
        if inspect.ismethod(value):
            return inner((value.__func__, value.__self__))
        if inspect.isfunction(value):
            code = value.__code__, value.__defaults__, value.__kwdefaults__, _captured(value)
            return "a function with " + checksum(inner(code).encode())
        if inspect.isclass(value):
            members = _members(value)
            return f"{value.__name__} with {checksum(inner(members).encode())}" if members else value.__name__
        if inspect.ismodule(value):
            return value.__name__
        if inspect.isbuiltin(value):
            return value.__name__ if inspect.ismodule(value.__self__) else inner((value.__name__, value.__self__))
        if isinstance(value, property | functools.cached_property):
            return inner(value.fget if isinstance(value, property) else value.func)
        if wrapped := getattr(value, "__wrapped__", None):
            return inner(wrapped)
        # What an object would be pickled from. Its `repr` may hold an address, or leave out most of an array.
        try:
            parts = value.__reduce_ex__(4)
        except Exception:  # A lock, a socket or the like, each with an error of its own.
            return type(value).__name__
        contents = [list(part) if isinstance(part, Iterator) else part for part in parts[1:]]
        return inner(type(value)) + inner(parts if isinstance(parts, str) else contents)


def _describe_file(path: Path) -> str:
    hasher = xxhash.xxh3_64()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: hasher)
    return f"a file with checksum {hasher.hexdigest()}"


def _members(kind: type) -> list[tuple[str, Any]]:
    """The methods and constants of a user's class, which may have no source file, as in a notebook."""
    return [
        (name, value)
        for base in kind.__mro__
        if not is_built_in(base) and (issubclass(base, Module) or _is_users(base))
        for name, value in vars(base).items()
        if not name.startswith("__") or name in ("__init__", "__post_init__", "__call__")
        if inspect.isroutine(value) or (_bears_on_results(value) and value is not None)
        if name.isupper() or not name.startswith("_") or not isinstance(value, dict)  # Else most likely a cache.
    ]


def _is_users(value: Any) -> bool:
    """For a module, a class, a function or an object."""
    name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return isinstance(name, str) and is_own(name, getattr(sys.modules.get(name), "__file__", None))


def _bears_on_results(value: Any) -> bool:
    """A library's objects, such as a logger or a client, hold state that differs from one process to the next."""
    if inspect.ismethod(value) or inspect.isbuiltin(value):
        return _bears_on_results(value.__self__) and not inspect.ismodule(value.__self__)
    return isinstance(value, (*_DATA, *_WRAPPERS)) or _is_users(value)


def _captured(function: FunctionType) -> dict[str, Any]:
    """The outside values that a function uses: thresholds, word lists, and the user's other functions and classes."""
    codes = list(_nested(function.__code__))
    names = list(dict.fromkeys(name for code in codes for name in code.co_names))
    home = function.__globals__.get("__name__") or ""
    used = dict(inspect.getclosurevars(function).nonlocals)
    is_users = is_own(home, function.__globals__.get("__file__"))
    if is_users or home.partition(".")[0] not in sys.stdlib_module_names:
        used |= {name: function.__globals__[name] for name in names if name in function.__globals__}
    modules = [value for value in used.values() if inspect.ismodule(value) and _is_users(value)]
    for module in modules:  # It grows, as `project.rules.limit` leads from one module to the next.
        reached = {f"{module.__name__}.{name}": vars(module)[name] for name in names if name in vars(module)}
        modules += [v for v in reached.values() if isinstance(v, ModuleType) and _is_users(v) and v not in modules]
        used |= reached
    if is_users:
        imported = (name for code in codes for name in _imports(code, function.__globals__.get("__package__") or ""))
        used |= {f"import {file.name}": file.source for file in own_files(imported)}
    return {
        name: value
        for name, value in used.items()
        if _bears_on_results(value) or (callable(value) and getattr(value, "__module__", None) == function.__module__)
    }


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imports(code: CodeType, package: str) -> Iterator[str]:
    """What a function imports only once it runs. The level and the names are loaded just before each import."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, members, instruction in zip(instructions, instructions[1:], instructions[2:], strict=False):
        if instruction.opname == "IMPORT_NAME":
            yield from modules_named(instruction.argval, members.argval or (), level.argval, package)
