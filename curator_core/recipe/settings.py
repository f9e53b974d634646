"""A step's settings, which are its constructor's parameters."""

import inspect
import re
import typing
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from curator_core.errors import UsageError, unknown
from curator_core.io.storage import CREDENTIAL_IN_URL
from curator_core.modules.base import Module
from curator_core.modules.files import File

REQUIRED = inspect.Parameter.empty
_SECRET_NAME = re.compile(
    r"(.*_)?(password|secret|authorization|(api|access|secret|private)_?key|(api|access|auth|hf)_?token)|token", re.I
)


@dataclass(frozen=True)
class Setting:
    name: str
    default: Any
    annotation: Any
    file: File | None


def is_built_in(step: type) -> bool:
    return step.__module__.startswith("curator_core.")


def is_secret(name: str, value: Any) -> bool:
    """Whether a value looks like a credential, by its name or as a URL."""
    return isinstance(value, str) and bool(
        _SECRET_NAME.fullmatch(name) or ("://" in value and re.search(CREDENTIAL_IN_URL, value))
    )


@cache
def settings_of(step: type[Module]) -> dict[str, Setting]:
    try:
        hints = typing.get_type_hints(step.__init__, include_extras=True)
        if is_dataclass(step):
            hints |= typing.get_type_hints(step, include_extras=True)
    except (NameError, TypeError):  # A user's annotations may name what exists only for a type checker.
        hints = {field.name: field.type for field in fields(step)} if is_dataclass(step) else {}
    settings = {}
    for name, parameter in list(inspect.signature(step.__init__).parameters.items())[1:]:
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            hint, marks = hints.get(name, Any), []
            if typing.get_origin(hint) is Annotated:
                hint, *marks = typing.get_args(hint)
            file = next((mark for mark in marks if isinstance(mark, File)), File() if hint is Path else None)
            settings[name] = Setting(name, parameter.default, Any if isinstance(hint, str) else hint, file)
    return settings


def build(step: type[Module], label: str, given: dict[str, Any], folder: Path) -> Module:
    """Construct a step from a recipe's values, whose paths are relative to `folder`."""
    settings = settings_of(step)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(step.__init__).parameters.values())
    arguments = {}
    for name, value in given.items():
        if name not in settings and not takes_any:
            if name in inspect.get_annotations(step) and "__init__" not in vars(step):
                raise UsageError(f"{step.__name__} needs @dataclass above it, for {name!r} to be a setting.")
            raise unknown(f"setting of {label}:", str(name), settings)
        setting = settings.get(name, Setting(name, None, Any, None))
        arguments[name] = _convert(setting, label, anchor(step, setting, value, folder))
    for name, setting in settings.items():
        if setting.default is REQUIRED and name not in arguments:
            raise UsageError(f"{label} needs the setting {name!r}.")
    try:
        return step(**arguments)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{label}: {error}") from error


def anchor(step: type[Module], setting: Setting, value: Any, folder: Path) -> Any:
    """Make a path absolute. What names no file is left as it is: it may be a name on the Hub."""
    if isinstance(value, list):
        return [anchor(step, setting, item, folder) for item in value]
    if not isinstance(value, str) or "://" in value:
        return value
    if setting.file is None:
        return str(folder / value) if names_file(step, folder, value) else value
    return value if setting.file.is_hub_reference(value, folder) else str(folder / Path(value).expanduser())


def files_of(module: Module, name: str) -> list[Path]:
    """The local files that a setting names, if any. Raises UsageError for one that is missing."""
    setting, value = settings_of(type(module)).get(name), module.settings().get(name)
    references = list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
    if setting and setting.file:
        return [setting.file.locate(reference) for reference in references if isinstance(reference, str | Path)]
    are_files = all(names_file(type(module), Path.cwd(), reference) for reference in references)
    return [Path(reference) for reference in references] if are_files else []


def names_file(step: type, folder: Path, value: Any) -> bool:
    """Users' own steps seldom mark their file settings, so there any value that names a file is taken for one."""
    if is_built_in(step) or not isinstance(value, str | Path) or not {".", "/"} & set(str(value)):
        return False
    try:
        return (folder / value).is_file()
    except (OSError, ValueError):
        return False


def _convert(setting: Setting, label: str, value: Any) -> Any:
    if value is None and setting.default is None:
        return None
    if setting.annotation is bool and isinstance(value, str):
        # YAML 1.2 reads these as text, so that `no` can be Norwegian.
        value = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
    try:
        return msgspec.convert(value, setting.annotation, strict=False, dec_hook=_custom)
    except TypeError:  # A type that YAML can't spell; the constructor is the judge.
        return value
    except msgspec.ValidationError as error:
        choices = typing.get_args(setting.annotation) if typing.get_origin(setting.annotation) is typing.Literal else ()
        expected = f"Expected one of {', '.join(map(str, choices))}" if choices else error
        raise UsageError(f"{label}.{setting.name} can't be {value!r}. {expected}.") from error


def _custom(kind: type, value: Any) -> Any:
    return Path(value) if kind is Path else value
