"""Running a recipe's cleaners again on a few documents, to see the text as each step saw it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from curator_core.data.batch import Batch
from curator_core.errors import UsageError
from curator_core.insight.finished import FinishedRun
from curator_core.insight.steps import StepInfo, read_steps
from curator_core.kernels.jit import Ints
from curator_core.modules.base import Module
from curator_core.modules.corpus_step import CorpusStep
from curator_core.recipe.model import Recipe, Step

if TYPE_CHECKING:
    from curator_core.recipe.loading import RecipeSource


class NotReproducible(UsageError):
    """A step can't be run as the run ran it. The message says why, and quotes no document."""


class Replay:
    def __init__(self, steps: list[StepInfo], text_field: str, make: Callable[[StepInfo], Module]) -> None:
        self.steps, self.text_field, self._make = steps, text_field, make
        self._modules: dict[int, Module | NotReproducible] = {}

    @classmethod
    def of_recipe(cls, recipe: Recipe) -> Replay:
        from curator_core.run.description import describe_step

        modules = {step.label: step.module for step in recipe.steps}
        steps = read_steps([describe_step(step, recipe.text_field) for step in recipe.steps])
        return cls(steps, recipe.text_field, lambda step: modules[step.label])

    @classmethod
    def of_run(cls, run: FinishedRun, source: RecipeSource | None = None) -> Replay:
        """Built-in steps are made from the manifest's settings. Other code runs only if the user gives `source`."""
        recipe = None
        if source is not None:
            from curator_core.recipe.loading import load_recipe

            recipe = load_recipe(source, run.manifest.invocation.overrides)
        return cls(run.steps, run.text_field, lambda step: _make_again(step, run.manifest.settings, recipe))

    def module(self, index: int) -> Module:
        if index not in self._modules:
            try:
                self._modules[index] = self._make(self.steps[index])
            except NotReproducible as obstacle:
                self._modules[index] = obstacle
        if isinstance(module := self._modules[index], NotReproducible):
            raise module
        return module

    def looks_across(self, index: int) -> bool:
        """Whether the step compares documents, and so finds less in a sample than in the whole."""
        return isinstance(self.module(index), CorpusStep)

    def rewrite(self, index: int, batch: Batch) -> Batch:
        """The batch after a cleaner. A document that the cleaner rejects stays, as it was."""
        from curator_core.run.steps import StepFailed, apply_steps

        step, module = self.steps[index], self.module(index)
        cleaned, merged = copy_of(batch), copy_of(batch)
        try:
            apply_steps([Step(step.label, module)], cleaned)
            if len(cleaned) == len(batch):
                return cleaned
            if len(cleaned) and step.rewrites:
                source, target = step.rewrites
                survivors = np.searchsorted(batch.rows, cleaned.rows)
                merged.set(target, batch.texts(source).replace(survivors, cleaned.texts(target)))
        except (StepFailed, TypeError) as error:
            raise NotReproducible(f"{step.label} failed when it was run again") from error
        return merged

    def stages(self, batch: Batch, last_steps: Ints) -> Iterator[tuple[int, Batch, Batch | NotReproducible]]:
        """Each step's index, with the batch before and after it.

        No filter runs: `last_steps` says how far each document got.
        """
        rows = batch.rows
        for index, step in enumerate(self.steps):
            batch = batch.subset(np.flatnonzero(last_steps[np.searchsorted(rows, batch.rows)] >= index))
            if not len(batch):
                return
            try:
                after = self.rewrite(index, batch) if step.rewrites else batch
            except NotReproducible as obstacle:
                yield index, batch, obstacle
            else:
                yield index, batch, after
                batch = after


def copy_of(batch: Batch) -> Batch:
    return batch.subset(np.arange(len(batch)))


def _make_again(step: StepInfo, stored: dict[str, str], recipe: Recipe | None) -> Module:
    from curator_core.recipe.fingerprint import differences, fingerprint
    from curator_core.recipe.registry import built_in_steps
    from curator_core.recipe.settings import build

    kind = built_in_steps().get(step.class_name) if step.settings is not None else None
    if kind is None and recipe is None:
        raise NotReproducible(f"{step.label} is not a built-in step, so it runs only if you pass --recipe RECIPE")
    try:
        if kind is not None:
            given = {name: value for name, value in (step.settings or {}).items() if name not in kind.neutral_settings}
            module = build(kind, step.label, given, Path.cwd())
            module.name = step.label
            recipe = Recipe(step.label, [module])
        assert recipe is not None
        modules = {candidate.label: candidate.module for candidate in recipe.steps}
        if step.label not in modules:
            raise UsageError("the recipe has no such step")
        modules[step.label].check()
        current = fingerprint(recipe, "")
    except (UsageError, OSError) as error:
        raise NotReproducible(f"{step.label} can't be made again ({str(error).rstrip('.')})") from error

    def own(entries: dict[str, str]) -> dict[str, str]:
        prefixes = (f"{step.label}.", *(() if kind else ("plugin ",)))
        return {k: v for k, v in entries.items() if k.startswith(prefixes) or k == f"the code of {step.label}"}

    if changes := differences(own(stored), own(current)):
        raise NotReproducible(f"{step.label} is not as it was in the run ({changes[0]})")
    return modules[step.label]
