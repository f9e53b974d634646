"""Removing what was redacted from a document's text from its other fields too."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from curator_core.data.batch import Batch, on_host
from curator_core.data.phrases import Phrases
from curator_core.data.records import FrameRecords, arrow_series
from curator_core.data.texts import Texts
from curator_core.kernels.jit import Ints
from curator_core.modifiers.edits import replace_spans

_NORMALIZED = "normalized_text"


def possible_copies(batch: Batch, field: str) -> list[str]:
    """The fields that a step wrote. A frame doesn't say which those are, so there every column is one."""
    if isinstance(batch.records, FrameRecords):
        fields = [name for name in batch.fields() if name != batch.id_field]
    else:
        # The input may be an earlier run's output.
        fields = [name for name in batch.fields() if name in batch.changes or name == _NORMALIZED]
    return [name for name in fields if name != field]


class Copies:
    """The values found in each document, which match however a copy was cased, spaced or stripped of accents."""

    def __init__(self, texts: Texts, spans: Ints, placeholders: Texts) -> None:
        rows = spans[:, 0]
        values = Texts(texts.data, texts.starts[rows] + spans[:, 1], texts.starts[rows] + spans[:, 2])
        self._phrases = Phrases(values, rows, loose=True)
        self._rows = np.unique(rows)
        self._placeholders = placeholders

    def remove_from(self, batch: Batch, field: str) -> None:
        values = on_host(batch.values(field))
        if isinstance(values, Texts):
            cleaned = self._cleaned(values, self._rows, self._rows)
        else:
            cleaned = rewrite_strings(
                values, self._rows, lambda texts, rows: self._cleaned(texts, rows, np.arange(len(rows)))
            )
        # Set in every batch alike, since Parquet output has a column for each field that is set.
        if cleaned is not values or (field == _NORMALIZED and field not in batch.changes):
            batch.set(field, cleaned)

    def _cleaned(self, texts: Texts, rows: Ints, positions: Ints) -> Texts:
        """The texts at `positions` belong to the documents `rows`."""
        spans, phrases = self._phrases.find(texts.take(positions), rows)
        spans[:, 0] = positions[spans[:, 0]]
        return replace_spans(texts, spans, self._placeholders.take(phrases))


def rewrite_strings(series: pd.Series, rows: Ints, rewrite: Callable[[Texts, Ints], Texts]) -> pd.Series:
    """Rewrite the strings anywhere in some rows' lists and objects. `rewrite` gets them with the row of each."""
    if series.dtype.kind not in "OUV":
        return series
    values = series.take(rows).tolist()
    strings: list[str] = []
    owners: list[int] = []
    for row, value in zip(rows.tolist(), values, strict=True):
        _map_strings(value, strings.append)
        owners += [row] * (len(strings) - len(owners))
    texts = Texts.of(strings)
    rewritten = rewrite(texts, np.array(owners, np.int64))
    if rewritten is texts:
        return series
    cleaned, result = iter(rewritten.to_list()), series.tolist()
    for row, value in zip(rows.tolist(), values, strict=True):
        result[row] = _map_strings(value, lambda _: next(cleaned))
    if isinstance(series.dtype, pd.ArrowDtype):
        return arrow_series(pa.array(result, series.dtype.pyarrow_dtype, from_pandas=True))
    return pd.Series(result, dtype="category" if isinstance(series.dtype, pd.CategoricalDtype) else series.dtype)


def _map_strings(value: Any, function: Callable[[str], Any]) -> Any:
    if isinstance(value, str):
        return function(value)
    if isinstance(value, dict):
        return {key: _map_strings(item, function) for key, item in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype.kind in "OU"):
        items = [_map_strings(item, function) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value
