"""All the code that touches cuDF, written against release 26.10."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from curator_core.data.backends import backend_of
from curator_core.data.texts import Texts
from curator_core.errors import BackendError


def import_gpu_library(name: str) -> ModuleType:
    """Import cudf, dask_cudf, dask_cuda or cupy, or say how to install it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise BackendError(
            f"{name} can't be imported ({error}). On a machine with an NVIDIA GPU, install it with "
            '`pip install ".[cuda12]"` or `pip install ".[cuda13]"` in the curator-core checkout.'
        ) from error


def require_gpu() -> ModuleType:
    """CuPy, if this process can use a GPU. Importing it, or cuDF, succeeds without one."""
    cupy = import_gpu_library("cupy")
    if not cupy.cuda.is_available():
        raise BackendError("No GPU was found. Check that `nvidia-smi` lists one, and CUDA_VISIBLE_DEVICES.")
    return cupy


def is_on_device(values: Any) -> bool:
    return not isinstance(values, Texts) and backend_of(values) == "cudf"


def to_device(values: pd.Series | pd.DataFrame) -> Any:
    return import_gpu_library("cudf").from_pandas(values)


def can_hold(values: pd.Series) -> bool:
    """Whether cuDF has the series' type. It has none for dates and bytes, for example."""
    cudf = import_gpu_library("cudf")
    try:
        cudf.from_pandas(values.iloc[:1])
    except (NotImplementedError, TypeError, ValueError):
        return False
    return True


def to_host(values: Any) -> Any:
    """A cuDF series or frame in pandas. Arrow types keep integers with nulls from turning into floats."""
    # cuDF has no Arrow type for categories.
    if values.ndim == 1:
        return values.to_pandas(arrow_type=values.dtype.name != "category")
    if any(dtype.name == "category" for dtype in values.dtypes):
        return pd.concat([to_host(values[name]) for name in values.columns], axis=1)
    return values.to_pandas(arrow_type=True)


def map_strings(series: Any, transform: Callable[[Any, Any], tuple[Any, Any]]) -> Any:
    """A cuDF series of strings after `transform(bytes, offsets)`, which takes and gives CuPy arrays. No text is copied.

    The offsets given may be those of a slice. Nulls, the index and the name are kept.
    """
    cudf, plc, cupy = map(import_gpu_library, ("cudf", "pylibcudf", "cupy"))
    if series.dtype.name == "category":
        series = series.astype(series.dtype.categories.dtype)

    def view(buffer: Any, dtype: Any) -> Any:
        if buffer is None or not buffer.size:
            return cupy.empty(0, dtype)
        memory = cupy.cuda.UnownedMemory(buffer.ptr, buffer.size, buffer, cupy.cuda.get_device_id())
        return cupy.ndarray(buffer.size // np.dtype(dtype).itemsize, dtype, cupy.cuda.MemoryPointer(memory, 0))

    # Series.to_pylibcudf would neither bring spilled buffers back nor keep them from being spilled meanwhile.
    # Nothing here waits for a stream, so the work has to be queued on cuDF's own.
    with series._column.access(mode="read", scope="internal"), cupy.cuda.Stream.from_external(plc.utils._get_stream()):
        column = series._column.plc_column
        if column.null_count() == column.size():
            return series.astype("str")
        if column.type().id() != plc.TypeId.STRING:
            raise TypeError(f"Expected text, but the column holds {series.dtype}.")
        child = column.child(0)
        offsets = view(child.data(), np.int64 if child.type().id() == plc.TypeId.INT64 else np.int32)
        first = child.offset() + column.offset()
        data, offsets = transform(view(column.data(), np.uint8), offsets[first : first + column.size() + 1])
        mask = plc.gpumemoryview(plc.null_mask.copy_bitmask(column)) if column.null_count() else None
        offset_type = plc.DataType(plc.TypeId.INT64 if offsets.itemsize == 8 else plc.TypeId.INT32)
        child = plc.Column(offset_type, len(offsets), plc.gpumemoryview(offsets), None, 0, 0, [])
        column = plc.Column(
            column.type(), column.size(), plc.gpumemoryview(data), mask, column.null_count(), 0, [child]
        )
    return cudf.Series.from_pylibcudf(column, {"name": series.name, "index": series.index})
