"""A batch as a pandas or cuDF frame."""

from typing import Any

import pandas as pd

from curator_core.data import cudf_bridge
from curator_core.data.backends import backend_of
from curator_core.data.batch import Batch, on_host
from curator_core.data.records import FrameRecords, to_series


def to_frame(batch: Batch) -> Any:
    """The living documents with all their fields. A dataset's partition keeps its index and its backend."""
    if isinstance(batch.records, FrameRecords):
        source = batch.records.frame
        frame = source.copy(deep=False) if len(batch) == len(source) else source.take(batch.rows)
        frame = frame.drop(columns=[field for field in batch.dropped if field in frame.columns])
    else:
        stored = [field for field in batch.records.fields() if field not in batch.dropped]
        columns = {field: on_host(to_series(batch.values(field))).reset_index(drop=True) for field in stored}
        frame = pd.DataFrame(columns, pd.RangeIndex(len(batch)), copy=False)
    for field in batch.changes:
        values = to_series(batch.values(field))
        _assign(frame, field, on_host(values) if backend_of(frame) == "pandas" else batch.series(field))
    return frame


def _assign(frame: Any, field: str, values: Any) -> None:
    top, *path = field.split(".")
    if path and field not in frame.columns and top in frame.columns:
        pairs = zip(on_host(frame[top]).tolist(), on_host(values).tolist(), strict=True)
        field, values = top, pd.Series([_nested(parent, path, value) for parent, value in pairs], dtype=object)
        values = cudf_bridge.to_device(values) if backend_of(frame) == "cudf" else values
    values = values.copy(deep=False)
    values.index = frame.index
    frame[field] = values


def _nested(parent: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    parent = parent if isinstance(parent, dict) else {}
    return {**parent, path[0]: _nested(parent.get(path[0]), path[1:], value)}
