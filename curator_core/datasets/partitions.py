"""Running batch steps on the partitions of a Dask frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat, meta_nonempty

from curator_core.data.backends import backend_of
from curator_core.data.batch import Batch
from curator_core.data.frames import to_frame
from curator_core.data.halving import apply_within_memory
from curator_core.data.records import FrameRecords
from curator_core.errors import unknown
from curator_core.io.reading import BATCH_BYTES

if TYPE_CHECKING:
    from curator_core.modules.base import BatchStep


def map_steps(frame: dd.DataFrame, steps: Sequence[BatchStep]) -> dd.DataFrame:
    meta = frame._meta
    earlier = steps_before(frame)
    for step in steps:
        step.check()
        step.check_after(earlier, "text")
        earlier.append(step)
        meta = meta_after(step, meta)
    return frame.map_partitions(_Steps(steps, meta), meta=meta, enforce_metadata=False, token="steps")


def steps_before(frame: dd.DataFrame) -> list[BatchStep]:
    """The batch steps that a frame has been through, also across separate calls and users' modules."""
    operands = (operand for node in reversed(list(frame.expr.walk())) for operand in node.operands)
    return [step for operand in operands if isinstance(operand, _Steps) for step in operand.steps]


def cut(partition: Any) -> list[Any]:
    """Kernels are quickest, and their scratch arrays small, on a few megabytes at a time."""
    count = FrameRecords(partition).nbytes // BATCH_BYTES + 1 if backend_of(partition) == "pandas" else 1
    cuts = np.linspace(0, len(partition), count + 1).astype(int)
    return [partition.iloc[cuts[index] : cuts[index + 1]] for index in range(count)]


class _Steps:
    def __init__(self, steps: Sequence[BatchStep], meta: Any) -> None:
        self.steps = list(steps)
        self.meta = meta
        self._token = uuid4().hex

    def __dask_tokenize__(self) -> str:
        # Dask would pickle the steps to name the task, and take a changed model file for the same work.
        return self._token

    def __call__(self, partition: Any) -> Any:
        pieces = [self._process(piece) for piece in cut(partition)]
        pieces = [piece for piece in pieces if piece is not None]
        if not pieces:
            return self.meta
        return pieces[0] if len(pieces) == 1 else concat(pieces)

    def _process(self, frame: Any) -> Any:
        batch = Batch(FrameRecords(frame))
        for step in self.steps:
            if len(batch):
                apply_within_memory(step.process, batch, step.gpu_use())
        return to_frame(batch) if len(batch) else None


def meta_after(step: BatchStep, meta: Any) -> Any:
    for field in step.needs():
        field = field or "text"
        if field not in meta.columns and field.partition(".")[0] not in meta.columns:
            raise unknown(f"field for {step.name}:", field, map(str, meta.columns))
    batch = Batch(FrameRecords(meta))
    for field, dtype in step.adds().items():
        batch.set(field, pd.Series([], dtype=_observed_dtype(step, meta, field) if dtype is None else dtype))
    for field in step.removes():
        batch.drop(field)
    return to_frame(batch)


def _observed_dtype(step: BatchStep, meta: Any, field: str | None) -> Any:
    """The dtype that a step gives on made-up rows, which is how Dask finds the dtype of a user's function."""
    batch = Batch(FrameRecords(meta_nonempty(meta).iloc[:1]))
    try:
        step.process(batch)
    except Exception:  # The rows are nonsense, so a correct function may well refuse them.
        return object
    return batch.series(field).dtype
