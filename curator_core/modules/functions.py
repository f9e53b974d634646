"""Calling users' functions, written for one document or for a series of them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from curator_core.data.batch import on_host
from curator_core.data.records import to_series
from curator_core.kernels.jit import Floats, Mask

_Function = TypeVar("_Function", bound=Callable[..., Any])


def batched(function: _Function) -> _Function:
    """Mark a function as taking a series and returning one, rather than one value at a time."""
    function.batched = True  # type: ignore[attr-defined]
    return function


def apply(function: Callable[..., Any], values: Any) -> Any:
    """A series with the function's result for each value."""
    if not len(values):
        return pd.Series([], dtype=object)
    if not getattr(function, "batched", False):
        results = [function(value) for value in on_host(values).tolist()]
        return pd.Series(results, dtype=object).infer_objects()
    values = values.reset_index(drop=True)
    result = to_series(function(values))
    if len(result) != len(values):
        name = getattr(function, "__qualname__", "A batched function")
        raise ValueError(f"{name} gave {len(result)} values for {len(values)} documents.")
    # A function that sorts or groups still labels each result with its row.
    if isinstance(result, pd.Series) and result.index.sort_values().equals(values.index):
        return result.sort_index()
    return result


def as_mask(values: Any) -> Mask:
    """Truth values, a null counting as false."""
    return to_series(on_host(values)).to_numpy(dtype=bool, na_value=False)


def as_numbers(scores: Any) -> Floats:
    """Scores for the ledger, which holds numbers only."""
    scores = to_series(on_host(scores))
    if pd.api.types.is_numeric_dtype(scores.dtype):
        return scores.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.array([score if isinstance(score, int | float) else np.nan for score in scores.tolist()], np.float64)
