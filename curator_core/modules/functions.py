"""Calling users' functions, written for one document or for a series of them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from curator_core.data.batch import Batch, on_host
from curator_core.data.frames import cut
from curator_core.data.records import inferred, to_series
from curator_core.data.texts import Texts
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
        return inferred(pd.Series(results, dtype=object))
    values = values.reset_index(drop=True)
    result = to_series(function(values))
    if len(result) != len(values):
        raise ValueError(f"{_name_of(function)} gave {len(result)} values for {len(values)} documents.")
    # A function that sorts or groups still labels each result with its row.
    if isinstance(result, pd.Series) and result.index.sort_values().equals(values.index):
        return result.sort_index()
    return result


def on_text(compute: Callable[[Texts], Any], text: str | pd.Series) -> Any:
    """A column's function on one text, or on a series of them, whose index and name the result keeps."""
    if isinstance(text, str):
        return to_series(compute(Texts.of([text]))).tolist()[0]
    results = [to_series(compute(Texts.of(piece))) for piece in cut(text) if len(piece) or not len(text)]
    return pd.concat(results).set_axis(text.index).rename(text.name)


def rewrite_field(function: Callable[..., Any], batch: Batch, field: str | None) -> None:
    """Set a field to the function's results. The text must stay text, or a forgotten `return` would wipe it."""
    before = batch.series(field)
    after = apply(function, before)
    if field in (None, batch.text_field) and (as_mask(after.isna()) & as_mask(before.notna())).any():
        raise ValueError(f"{_name_of(function)} returned None, where it must return the new text.")
    batch.set(field, after)


def decide(keep_document: Callable[..., Any], scores: Any) -> Mask:
    """A filter's decisions. None is refused, or a forgotten `return` would reject every document."""
    decisions = apply(keep_document, scores)
    pairs = zip(decisions.tolist(), as_mask(scores.notna()), strict=True) if decisions.dtype == object else ()
    if any(decision is None and has_score for decision, has_score in pairs):
        raise ValueError(f"{_name_of(keep_document)} returned None, where it must return True or False.")
    return as_mask(decisions)


def _name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__qualname__", "A function")


def as_mask(values: Any) -> Mask:
    """Truth values, a null counting as false."""
    return to_series(on_host(values)).to_numpy(dtype=bool, na_value=False)


def as_numbers(scores: Any) -> Floats:
    """Scores for the ledger, which holds numbers only."""
    scores = to_series(on_host(scores))
    if pd.api.types.is_numeric_dtype(scores.dtype):
        return scores.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.array([score if isinstance(score, int | float) else np.nan for score in scores.tolist()], np.float64)
