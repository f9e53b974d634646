"""The `--set` option that moves a limit to another value."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curator_core.errors import UsageError
from curator_core.insight.steps import Score, StepInfo
from curator_core.modules.base import Module
from curator_core.modules.limits import Limit
from curator_core.recipe.registry import built_in_steps
from curator_core.recipe.settings import build


def options_for(step: StepInfo, score: Score, limit: Limit, stops: Sequence[float]) -> list[str | None]:
    """An option for each stop, or None where the step would refuse the value or take it to mean "off"."""
    module, current = _built(step), (step.settings or {}).get(limit.setting)
    options: list[str | None] = []
    for stop in stops:
        values = [
            value for value in _with_limit(current, limit.value, stop) if _moves(module, score, limit, value, stop)
        ]
        settings = [f"{step.label}.{limit.setting}={json.dumps(value, separators=(',', ':'))}" for value in values]
        options.append(f"--set {shlex.quote(settings[0])}" if settings else None)
    return options


def _built(step: StepInfo) -> Module | None:
    kind = built_in_steps().get(step.class_name)
    try:
        return build(kind, step.label, step.settings, Path.cwd()) if kind and step.settings is not None else None
    except UsageError:
        return None


def _with_limit(setting: Any, old: float, new: float) -> list[Any]:
    """The values that a setting could get. It may hold several limits, as in `[[2, 0.2], [3, 0.18]]`."""
    if not isinstance(setting, list):
        return [new] if setting is None or setting == old else []
    return [
        [*setting[:index], changed, *setting[index + 1 :]]
        for index, item in enumerate(setting)
        for changed in _with_limit(item, old, new)
    ]


def _moves(module: Module | None, score: Score, limit: Limit, value: Any, stop: float) -> bool:
    """A user's own step is taken at its word, since its code is not run."""
    if module is None:
        return True
    try:
        limits = type(module)(**module.settings() | {limit.setting: value}).limits().get(score.rule, ())
    except (ValueError, TypeError):
        return False
    return any((moved.setting, moved.value) == (limit.setting, stop) for moved in limits)
