"""pandas under cuDF's name, to test routing, preconditions and the ledger. It proves nothing about cuDF."""

from contextlib import nullcontext
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.dataframe.dispatch import meta_nonempty, to_pandas_dispatch

from curator_core import CharacterNormalizer
from curator_core.data.texts import Texts, is_text
from tests.gpu import emulated_cupy

stream = emulated_cupy.Stream()


def _dtypes(values):
    return [values.dtype] if values.ndim == 1 else values.dtypes


class _Frame:
    def to_pandas(self, arrow_type=False):
        if arrow_type and "category" in map(str, _dtypes(self)):
            raise NotImplementedError("arrow_type=True is not supported.")
        plain = pd.Series(self) if self.ndim == 1 else pd.DataFrame(self)
        return plain.convert_dtypes(dtype_backend="pyarrow") if arrow_type else plain


class Series(_Frame, pd.Series):
    __module__ = "cudf"
    _constructor = property(lambda _: Series)
    _constructor_expanddim = property(lambda _: DataFrame)

    def tolist(self):
        raise TypeError("cuDF does not support conversion to host memory via the `tolist()` method.")

    @property
    def _column(self):
        """As a slice of a longer column."""
        array, nulls = pa.array(pd.Series(self)), self.isna().to_numpy()
        column = Column(_DataType(array.type), len(self), None, nulls, nulls.sum(), 1, [])
        if is_text(array.type) and self.dtype.name != "category":
            texts = Texts.of(["before", *array.to_pylist(), "after"])
            offsets = _Buffer(np.append(texts.starts, texts.ends[-1]).astype(np.int32))
            child = Column(_DataType("INT32"), len(texts) + 1, offsets, None, 0, 0, [])
            column = Column(_DataType("STRING"), len(self), _Buffer(texts.data), nulls, nulls.sum(), 1, [child])
        return SimpleNamespace(plc_column=column, access=lambda mode, scope: nullcontext())

    @staticmethod
    def from_pylibcudf(column, metadata):
        stream.synchronize()
        nulls = column.null_mask() if column.null_count() else None
        texts = Texts.packed(column.data().values, column.child(0).data().values, nulls)
        return Series(texts.to_series().array, **metadata)


class DataFrame(_Frame, pd.DataFrame):
    __module__ = "cudf"
    _constructor = property(lambda _: DataFrame)
    _constructor_sliced = property(lambda _: Series)


class _Buffer:
    def __init__(self, values):
        self.array = emulated_cupy.empty(len(values), values.dtype)
        self.array.set(values)
        self.ptr, self.size = self.array.data.ptr, values.nbytes


class _DataType:
    def __init__(self, type_id):
        self.id = lambda: type_id


class Column:
    def __init__(self, data_type, size, data, mask, null_count, offset, children):
        self.type, self.size, self.data = lambda: data_type, lambda: size, lambda: data
        self.null_mask, self.null_count, self.offset = lambda: mask, lambda: null_count, lambda: offset
        self.child = children.__getitem__


def from_pandas(values):
    for dtype in _dtypes(values):
        if "date32" in str(dtype):
            raise NotImplementedError(f"cuDF does not yet support {dtype}")
    return Series(values) if values.ndim == 1 else DataFrame(values)


meta_nonempty.register((Series, DataFrame), lambda meta: from_pandas(meta_nonempty(meta.to_pandas())))
to_pandas_dispatch.register((Series, DataFrame), lambda values: values.to_pandas())


def modules():
    contents = {
        "cudf": {"Series": Series, "DataFrame": DataFrame, "from_pandas": from_pandas},
        "cudf.core.character_normalizer": {"CharacterNormalizer": partial(CharacterNormalizer, device="cpu")},
        "dask_cudf": {},
        "rmm": {"mr": SimpleNamespace(set_current_device_resource=id, CudaAsyncMemoryResource=object)},
        "pylibcudf": {
            "Column": Column,
            "DataType": _DataType,
            "TypeId": SimpleNamespace(STRING="STRING", INT32="INT32", INT64="INT64"),
            "gpumemoryview": lambda array: array,
            "null_mask": SimpleNamespace(copy_bitmask=lambda column: column.null_mask()),
            "utils": SimpleNamespace(_get_stream=lambda: stream),
        },
    }
    made = {name: ModuleType(name) for name in contents}
    for name, module in made.items():
        vars(module).update(contents[name], __spec__=ModuleSpec(name, None))
    return made
