"""All the code that touches cuDF."""

from importlib import import_module
from types import ModuleType
from typing import Any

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


def is_on_device(values: Any) -> bool:
    return not isinstance(values, Texts) and backend_of(values) == "cudf"


def to_device(values: pd.Series | pd.DataFrame) -> Any:
    return import_gpu_library("cudf").from_pandas(values)


def to_host(values: Any) -> Any:
    """A cuDF series or frame in pandas. Arrow types keep integers with nulls from turning into floats."""
    return values.to_pandas(arrow_type=True)
