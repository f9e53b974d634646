"""Running a user's `call(dataset)` on one batch, and making sure beforehand that this gives the library's rows."""

from typing import Any
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dask_expr._expr import Assign, Blockwise

from curator_core.data import cudf_bridge
from curator_core.data.batch import Batch, on_host
from curator_core.data.frames import to_frame
from curator_core.data.texts import Texts
from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError
from curator_core.io.device_frames import to_device_frame
from curator_core.io.json_values import MISSING, encode_column
from curator_core.modules.base import Module

_ROW = "__curator_row__"


class LooksAcrossRows(UsageError):
    """A module's result for one document depends on the others, so shard by shard it would give other rows."""


def _refusal(module: Module, evidence: str) -> LooksAcrossRows:
    return LooksAcrossRows(
        f"{module.name} can't run shard by shard, because {evidence}. A module in a recipe must give each document "
        "its own result, in at most one row. Run this one through the library, where it sees the whole corpus."
    )


class _Source:
    """Hands frames to Dask without hashing them, and notices being computed too early."""

    def __init__(self, frames: list[Any]) -> None:
        self.frames, self.was_read = frames, False
        self._token = uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, index: int) -> Any:
        self.was_read = True
        return self.frames[index].copy(deep=False)


def run_on_batch(module: Module, batch: Batch, input_fields: tuple[str, ...]) -> None:
    """Apply the module, and record on the batch which documents it removed and which fields it changed."""
    given = _frame(batch, input_fields)
    # A function may change a list or dict in place, after which `given` shows the change too.
    before = {field: _spellings(given[field]) for field in given.columns if _holds_containers(given[field])}
    result, assigned = _call(module, [given])
    rows = _to_numpy(result.index.to_series())
    if len(np.unique(rows)) < len(rows) or not np.isin(rows, batch.rows).all():
        raise _refusal(module, "it made new rows")
    result = result.take(np.argsort(rows))
    survives = np.isin(batch.rows, rows)
    survivors = np.flatnonzero(survives)
    given = given.take(survivors)
    batch.reject(~survives)
    for field in given.columns:
        if field not in result.columns:
            batch.drop(field)
    for field in result.columns:
        # An assigned field counts even where it stays the same, so that every batch gets the same Parquet columns.
        is_same = field in given.columns and field not in assigned and result[field].equals(given[field])
        if is_same and field in before:
            old, new = before[field], _spellings(result[field])
            is_same = old is not None and new is not None and not new.differs_from(old.take(survivors)).any()
        if not is_same:
            batch.set(str(field), result[field])


def _holds_containers(values: Any) -> bool:
    is_objects = isinstance(values, pd.Series) and pd.api.types.is_object_dtype(values.dtype)
    return is_objects and any(isinstance(value, dict | list) for value in values.tolist())


def _spellings(values: pd.Series) -> Texts | None:
    try:
        return encode_column(values)
    except TypeError:  # An object that one module hands to the next.
        return None


def check_is_local(module: Module, batch: Batch, input_fields: tuple[str, ...]) -> None:
    """Catch what hides from the graph, inside `map_partitions`, by cutting a sample in two ways."""
    frame = _frame(batch, input_fields)
    cuts = np.unique(np.linspace(0, len(frame), 17).astype(int))
    parts = [frame.iloc[cuts[index] : cuts[index + 1]] for index in range(len(cuts) - 1)]
    whole, in_parts = (on_host(_call(module, frames)[0]).sort_index() for frames in ([frame], parts or [frame]))
    # A time stamp or a fresh id differs from call to call, and says nothing about other rows.
    again = on_host(_call(module, [frame])[0]).sort_index()
    if not whole.index.equals(in_parts.index) or any(
        not _same(whole[name], in_parts.get(name)) and _same(whole[name], again.get(name)) for name in whole.columns
    ):
        raise _refusal(module, "its result changes with the way that the documents are split")


def _same(values: pd.Series, other: pd.Series | None) -> bool:
    if other is None or len(values) != len(other):
        return False
    if pd.api.types.is_numeric_dtype(values.dtype) and pd.api.types.is_numeric_dtype(other.dtype):
        # A model's arithmetic rounds differently in batches of another size.
        left, right = (series.to_numpy(np.float64, na_value=np.nan) for series in (values, other))
        return np.allclose(left, right, rtol=1e-3, atol=1e-5, equal_nan=True)
    return not encode_column(values).differs_from(encode_column(other)).any()


def _frame(batch: Batch, input_fields: tuple[str, ...]) -> Any:
    frame = to_frame(batch)
    for field in input_fields:
        if field not in frame.columns and field not in batch.dropped:
            frame[field] = pd.Series([MISSING] * len(frame), dtype=object)
    frame[_ROW] = batch.rows
    frame = frame.set_index(_ROW)
    # What cuDF can't hold stays with the records, and is written as it came.
    return to_device_frame(frame, leave_out_unfit=True) if batch.backend == "cudf" else frame


def _call(module: Module, frames: list[Any]) -> tuple[Any, set[str]]:
    """The result by row, and the fields assigned. Rows are followed by the index or, past a merge, by a column."""
    if cudf_bridge.is_on_device(frames[0]):
        cudf_bridge.import_gpu_library("dask_cudf")
    with dask.config.set({"dataframe.convert-string": False, "scheduler": "synchronous"}):
        result = _graph(module, frames)
        assigned = {key for node in result.expr.find_operations(Assign) for key in node.keys}
        # The name may be only what a `meta` claims, while the function has numbered its rows anew.
        if result.index.name == _ROW and (computed := result.compute()).index.name == _ROW:
            return computed, assigned
        result = _graph(module, [frame.reset_index() for frame in frames])
        if _ROW not in result.columns:
            raise _refusal(module, "its result keeps neither the index nor the other columns of its input")
        return result.compute().set_index(_ROW), assigned


def _graph(module: Module, frames: list[Any]) -> dd.DataFrame:
    # With one partition Dask would simplify a shuffle or a reduction into something that looks local.
    source = _Source([*frames, frames[0].iloc[:0]])
    frame = dd.from_map(source, range(len(source.frames)), meta=frames[0].iloc[:0], enforce_metadata=False)
    result = module(DocumentDataset(frame))
    if source.was_read:
        raise _refusal(module, "it computes a value over the dataset")
    derived = {frame.expr._name}
    for node in _in_dependency_order(result.df.expr.lower_completely(), set()):
        if any(dependency._name in derived for dependency in node.dependencies()):
            if not isinstance(node, Blockwise) or node.npartitions != frame.npartitions:
                raise _refusal(module, f"it looks across rows ({type(node).__name__} in its Dask graph)")
            derived.add(node._name)
    return result.df


def _in_dependency_order(node: Any, seen: set[str]) -> list[Any]:
    if node._name in seen:
        return []
    seen.add(node._name)
    return [*(below for child in node.dependencies() for below in _in_dependency_order(child, seen)), node]


def _to_numpy(values: Any) -> np.ndarray:
    return on_host(values).to_numpy(np.int64, na_value=-1)
