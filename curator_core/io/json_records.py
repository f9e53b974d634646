"""Records that are lines of JSON."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from curator_core.data.records import Records
from curator_core.data.texts import Texts
from curator_core.io import json_values
from curator_core.io.json_objects import Objects


class JsonRecords(Records):
    """Lines that each hold one valid object. Only the fields that someone asks for are decoded."""

    def __init__(self, lines: Texts, text_field: str, origin: int | None = None, is_strict: bool = False) -> None:
        self.lines, self._text_field = lines, text_field
        self.origin = origin
        """Where `lines.data` starts in a plain file."""
        self._is_strict = is_strict
        """Whether the lines are known to hold no NaN and no lone surrogate."""
        self._spellings: dict[str, Texts] = {}
        self._strings: dict[str, Texts] = {}
        self._fields: list[str] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def nbytes(self) -> int:
        return int(self.lines.len_bytes.sum())

    @cached_property
    def objects(self) -> Objects:
        """With many short fields this takes several times the lines' memory, so it lasts only until `forget_scans`."""
        return Objects(self.lines)

    def forget_scans(self) -> None:
        vars(self).pop("objects", None)

    def fields(self) -> list[str]:
        if self._fields is None:
            self._fields = self.objects.fields()
        return self._fields

    def spellings(self, field: str) -> Texts:
        if field not in self._spellings:
            self.remember(field, self.objects.get(field))
        return self._spellings[field]

    def remember(self, field: str, spellings: Texts) -> None:
        self._spellings[field] = spellings

    def kinds(self) -> dict[str, json_values.Kinds]:
        """The kinds of value in each top-level field."""
        return {name: json_values.kinds_of(self.objects.top_level(name), self._is_strict) for name in self.fields()}

    def typed_columns(self, dtypes: dict[str, Any]) -> dict[str, pd.Series]:
        return {name: json_values.decode_column(self.objects.top_level(name), dtype) for name, dtype in dtypes.items()}

    def series(self, field: str) -> pd.Series:
        # The text is a column of strings even where one has a lone surrogate.
        if field == self._text_field and self.texts(field).nulls is None:
            return self.texts(field).to_series()
        spellings = self.spellings(field)
        return json_values.decode_column(
            spellings, json_values.dtype_for(json_values.kinds_of(spellings, self._is_strict))
        )

    def texts(self, field: str) -> Texts:
        if field not in self._strings:
            self._strings[field] = json_values.strings_of(self.spellings(field))
        strings = self._strings[field]
        # A fresh view, so that scans are freed with the batch's use of them rather than with the records.
        return Texts(*strings.arrays, strings.nulls)

    def labels(self, field: str) -> Texts:
        spellings = self.spellings(field)
        others = np.flatnonzero(~np.isin(json_values.first_bytes(spellings), list(b'"n\0')))
        return json_values.strings_of(spellings).replace(others, spellings.take(others))
