"""Running batch steps on the partitions of a Dask frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import dask.dataframe as dd
import pandas as pd
from dask.dataframe.dispatch import concat, meta_nonempty

from curator_core.data.batch import Batch
from curator_core.data.frames import cut, to_frame
from curator_core.data.halving import apply_within_memory
from curator_core.data.records import FrameRecords
from curator_core.datasets.reading import sources_of
from curator_core.datasets.survey import Group
from curator_core.errors import unknown
from curator_core.io import formats
from curator_core.io.json_output import json_lines
from curator_core.kernels.jit import Bytes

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
    return [step for chain in _chains(frame) for step in chain.steps]


def as_json_lines(frame: dd.DataFrame) -> list[Callable[[], Iterator[Bytes]]] | None:
    """What gives each partition's lines, if only batch steps lie between the files and the frame.

    The steps then run on the records as read, as in a flow, and the fields that they leave alone are never decoded.
    """
    sources, steps = sources_of(frame), steps_before(frame)
    is_direct = len(sources) == 1 and len(list(frame.expr.walk())) == len(_chains(frame)) + 1
    if not is_direct:
        return None
    load, groups = sources[0]
    fields = {field or "text" for step in steps for field in (*step.needs(), *step.adds(), *step.removes())}
    # In a frame, redaction reaches every column.
    if not load.is_plain or any(map(load.is_irregular, fields)) or any(step.redacts for step in steps):
        return None
    return [partial(_json_lines, group, steps) for group in groups]


def _chains(frame: dd.DataFrame) -> list[_Steps]:
    nodes = reversed(list(frame.expr.walk()))
    return [operand for node in nodes for operand in node.operands if isinstance(operand, _Steps)]


def _json_lines(group: Group, steps: Sequence[BatchStep]) -> Iterator[Bytes]:
    for batch in (batch for request in group.requests for batch in formats.read(request)):
        batch.text_field = "text"
        _apply(steps, batch)
        yield json_lines(batch)


def _apply(steps: Sequence[BatchStep], batch: Batch) -> None:
    for step in steps:
        if len(batch):
            apply_within_memory(step.process, batch, step.gpu_use())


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
        _apply(self.steps, batch)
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
