"""Applying a recipe's steps to a batch."""

import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType

import numpy as np

from curator_core.data.batch import Batch
from curator_core.data.halving import apply_within_memory
from curator_core.errors import UsageError
from curator_core.filters.scripts import tally_scripts
from curator_core.modules.base import BatchStep
from curator_core.recipe.model import Step
from curator_core.run import activity


class StepFailed(RuntimeError):
    """A step raised. The message names it, and the document where one alone is at fault."""


def apply_steps(steps: Sequence[Step], batch: Batch, input_fields: tuple[str, ...] = ()) -> None:
    for step in steps:
        if not len(batch):
            batch.backend = step.module.check_backend(batch.backend)
            continue
        batch.trail.step = step.label
        activity.on_step(step.label)
        batch.tally("documents", len(batch))
        batch.tally("bytes", batch.text_bytes())
        before = batch.subset(np.arange(len(batch)))
        started = time.perf_counter()
        try:
            with tally_scripts(step.module, batch):
                _apply(step, batch, input_fields)
        except (OSError, MemoryError):
            raise
        except Exception as error:
            where = "" if isinstance(error, UsageError) else _culprit(step, before, input_fields)
            raise StepFailed(f"{step.label} failed{where}: {type(error).__name__}: {error}") from error
        batch.tally("seconds", time.perf_counter() - started)


def runs_on_batches(step: Step) -> bool:
    return isinstance(step.module, BatchStep)


def rehearse(steps: Sequence[Step], sample: Batch, input_fields: tuple[str, ...]) -> None:
    """Refuse a user's `call` that looks across rows, or that can't run on the input's fields at all."""
    last = max((index for index, step in enumerate(steps) if not runs_on_batches(step)), default=-1)
    for step in steps[: last + 1]:
        # In cuDF an irregular field gets its type from its values, so no rows would show the wrong one.
        if not runs_on_batches(step) and sample.backend == "pandas":
            try:
                _dataset_modules().check_is_local(step.module, sample.subset(np.arange(0)), input_fields)
            except UsageError:
                raise
            except Exception as error:
                raise UsageError(f"{step.label} can't run on this input: {type(error).__name__}: {error}") from error
        # A document that a step can't take fails only its own shard, later. One that it rejects can still serve here.
        for rows in np.arange(len(sample)), np.arange(len(sample))[:1], np.arange(len(sample))[-1:]:
            trial = sample.subset(rows)
            try:
                if not runs_on_batches(step):
                    _dataset_modules().check_is_local(step.module, trial, input_fields)
                _apply(step, trial, input_fields)
            except UsageError:
                raise
            except Exception:
                continue
            only_filters = trial.changes.keys() == sample.changes.keys() and trial.dropped == sample.dropped
            sample.backend = trial.backend
            sample = sample if only_filters else trial
            break
        else:
            return


def _dataset_modules() -> ModuleType:
    # It imports Dask's frames, half a second that a recipe of batch steps never needs.
    return import_module("curator_core.run.dataset_modules")


def _apply(step: Step, batch: Batch, input_fields: tuple[str, ...]) -> None:
    def apply(piece: Batch) -> None:
        if isinstance(step.module, BatchStep):
            step.module.process(piece)
        else:
            _dataset_modules().run_on_batch(step.module, piece, input_fields)

    apply_within_memory(apply, batch, step.module.gpu_use())


def _culprit(step: Step, batch: Batch, input_fields: tuple[str, ...]) -> str:
    """Halve the batch until one document fails alone."""

    def fails(positions: np.ndarray) -> bool:
        with suppress(Exception):
            _apply(step, batch.subset(positions), input_fields)
            return False
        return True

    suspects = np.arange(len(batch))
    while len(suspects) > 1:
        first, second = np.array_split(suspects, 2)
        suspects = first if fails(first) else second
    if not fails(suspects):
        return ""
    document = batch.subset(suspects)
    return (
        f" on document {document.ids().to_list()[0][:200]!r} ({batch.file}, record {batch.numbers[document.rows[0]]})"
    )
