"""What the manifest says about a run, so that it can be explained after its recipe has been edited or lost."""

import platform
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from curator_core.data.trail import score_column
from curator_core.modules.base import BatchStep, Module
from curator_core.recipe.model import Step
from curator_core.recipe.registry import built_in_steps

_LIBRARIES = (
    *("curator-core", "prefect", "dask", "pandas", "pyarrow", "numpy", "numba", "sentencepiece"),
    *("tokenizers", "ftfy", "resiliparse", "trafilatura"),
)


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def describe_step(step: Step, text_field: str) -> dict[str, Any]:
    module = step.module
    scores = [
        {"rule": rule, "column": score_column(step.label, rule), "limits": [asdict(limit) for limit in limits]}
        for rule, limits in module.limits().items()
    ]
    return {
        "label": step.label,
        "class": type(module).__name__,
        "scores": scores,
        "settings": _plain_settings(module),
        "rewrites": _rewritten_fields(module, text_field),
        "removes": module.removes() if isinstance(module, BatchStep) else [],
        "redacts": module.redacts,
    }


def _plain_settings(module: Module) -> dict[str, Any] | None:
    """The settings of a built-in step, if JSON can spell them. With these the step can be made again."""
    if built_in_steps().get(type(module).__name__) is not type(module):
        return None
    try:
        return {name: _plain(value) for name, value in module.settings().items()}
    except TypeError:
        return None


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in (sorted(value) if isinstance(value, set | frozenset) else value)]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Path):
        return str(value.absolute())
    if type(value) not in (str, int, float, bool, type(None)):
        raise TypeError(value)
    return value


def _rewritten_fields(module: Module, text_field: str) -> list[str] | None:
    """The field that a cleaner reads and the one that it writes. A user's `call` may do anything to the text."""
    if not isinstance(module, BatchStep):
        return [text_field, text_field] if type(module).__name__ not in built_in_steps() else None
    read, written = ([name or text_field for name in names] for names in (module.needs(), module.adds()))
    for field in read:
        if field in written:
            return [field, field]
    if text_field in written:
        return [read[0] if read else text_field, text_field]
    return [read[0], written[0]] if module.respells and read and written else None
