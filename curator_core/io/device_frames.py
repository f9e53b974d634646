"""Moving a frame to cuDF, which has no column for Python objects and lacks some of Arrow's types."""

from typing import Any

import pandas as pd

from curator_core.data import cudf_bridge
from curator_core.data.records import arrow_series
from curator_core.data.texts import Texts, is_text
from curator_core.errors import BackendError
from curator_core.io.arrow_output import JSON_TEXT, to_arrow


def to_device_frame(frame: pd.DataFrame, leave_out_unfit: bool = False) -> Any:
    """The frame in cuDF. A field that a record lacks is null, and one that cuDF can't hold exactly is refused."""
    frame = frame.copy(deep=False)
    for name in list(frame.columns):
        values = _typed(frame[name])
        if values is not None and cudf_bridge.can_hold(values):
            frame[name] = values.array
        elif leave_out_unfit:
            del frame[name]
        else:
            content = "values of several kinds or shapes" if values is None else values.dtype
            raise BackendError(
                f"cuDF can't hold the field {name!r}, which has {content}. Drop or convert it first, or run the "
                "modules as a recipe, which leaves such fields on the CPU and writes them as they came."
            )
    return cudf_bridge.to_device(frame)


def _typed(values: pd.Series) -> pd.Series | None:
    if not pd.api.types.is_object_dtype(values.dtype):
        return values
    array = to_arrow(values)
    if is_text(array.type) or array.null_count == len(array):
        return Texts.of(array).to_series()
    return None if array.type == JSON_TEXT else arrow_series(array)
