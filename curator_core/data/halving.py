"""Running a step on smaller batches when the GPU runs out of memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from curator_core.data.batch import Batch, Column, on_host
from curator_core.data.records import to_series


def apply_within_memory(apply: Callable[[Batch], None], batch: Batch, gpu_use: str) -> None:
    """`apply(batch)`, in pieces if it works on the GPU and has to."""
    if batch.backend == "cudf" or gpu_use != "never":
        apply_in_pieces(apply, batch)
    else:
        apply(batch)


def apply_in_pieces(apply: Callable[[Batch], None], batch: Batch) -> None:
    """`apply(batch)`, or where that raises MemoryError, the same on each half, down to single documents.

    CuPy and RMM both raise MemoryError. A failed attempt leaves no trace on the batch.
    """
    done: list[Batch] = []
    waiting = [np.arange(len(batch))]
    while waiting:
        positions = waiting.pop()
        piece = batch.subset(positions)
        piece.trail.step = batch.trail.step
        try:
            apply(piece)
        except MemoryError:
            if len(positions) <= 1:
                raise
            waiting += reversed(np.array_split(positions, 2))
            continue
        if len(positions) < len(batch):
            for columns in piece.changes, piece.notes:
                columns.update({name: _on_host(column.at(piece.rows)) for name, column in columns.items()})
        done.append(piece)
    _join(done, batch)


def _on_host(column: Column) -> Column:
    """A finished piece makes room for the next."""
    return Column(column.rows, on_host(column.values))


def _join(pieces: list[Batch], batch: Batch) -> None:
    for piece in pieces:
        batch.trail.rejections += piece.trail.rejections
        for name, scores in piece.trail.scores.items():
            np.copyto(batch.trail.scores.setdefault(name, scores), scores, where=~np.isnan(scores))
        for step, tally in piece.trail.tallies.items():
            batch.trail.tallies[step].update(tally)
    living = [piece for piece in pieces if len(piece)] or pieces[:1]
    if len(living) == 1:
        vars(batch).update(vars(living[0]), trail=batch.trail, unreadable=batch.unreadable)
        return
    batch.rows, batch.backend = np.concatenate([piece.rows for piece in living]), living[0].backend
    for field in dict.fromkeys(field for piece in living for field in piece.changes):
        batch.set(field, _concatenate([piece.values(field) for piece in living]))
    for name in living[0].notes:
        batch.set_note(name, _concatenate([piece.note(name) for piece in living]))
    for field in living[0].dropped:
        batch.drop(field)


def _concatenate(columns: list[Any]) -> pd.Series:
    return pd.concat([on_host(to_series(values)) for values in columns], ignore_index=True)
