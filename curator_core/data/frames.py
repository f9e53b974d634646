"""A batch as a pandas or cuDF frame."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from curator_core.data import cudf_bridge
from curator_core.data.backends import backend_of
from curator_core.data.batch import Batch, on_host
from curator_core.data.nested import with_member, without_member
from curator_core.data.records import FrameRecords, to_series
from curator_core.data.texts import STRING, Texts

_PIECE_BYTES = 8 << 20
_ARROW_STRINGS = (pd.ArrowDtype(pa.string()), pd.ArrowDtype(pa.large_string()))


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
    on_device = backend_of(frame) == "cudf"
    for field in batch.changes:
        top, _, path = field.partition(".")
        if path and field not in frame.columns and top in frame.columns:
            objects = with_member(on_host(frame[top]), path, on_host(batch.values(field)))
            _assign(frame, top, cudf_bridge.to_device(objects) if on_device else objects)
        elif on_device:
            _assign(frame, field, batch.series(field))
        else:
            _assign(frame, field, _in_place_of(frame.get(field), on_host(batch.values(field))))
    for field in sorted(batch.dropped.difference(batch.records.fields())):
        top, _, path = field.partition(".")
        if path and top in frame.columns:
            if (rest := without_member(on_host(frame[top]), path)) is None:
                frame = frame.drop(columns=top)
            else:
                _assign(frame, top, cudf_bridge.to_device(rest) if on_device else rest)
    return frame


def cut(rows: Any) -> list[Any]:
    """A frame or a series in pieces. Kernels are quickest, and their scratch arrays small, on a few megabytes."""
    count = FrameRecords(rows).nbytes // _PIECE_BYTES + 1 if backend_of(rows) == "pandas" else 1
    cuts = np.linspace(0, len(rows), count + 1).astype(int)
    return [rows.iloc[cuts[index] : cuts[index + 1]] for index in range(count)]


def _in_place_of(stored: pd.Series | None, values: Texts | pd.Series) -> pd.Series:
    series = to_series(values)
    if stored is None or series.dtype != STRING:
        return series
    if stored.dtype in _ARROW_STRINGS:
        return series.astype(stored.dtype)
    if isinstance(values, Texts) and values.nulls is not None and pd.api.types.is_object_dtype(stored.dtype):
        pairs = zip(stored.tolist(), series.tolist(), strict=True)
        kept = [new if isinstance(new, str) or isinstance(old, str) else old for old, new in pairs]
        return pd.Series(kept, dtype=object)
    return series


def _assign(frame: Any, field: str, values: Any) -> None:
    values = values.copy(deep=False)
    values.index = frame.index
    frame[field] = values
