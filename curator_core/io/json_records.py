"""Records that are lines of JSON."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from curator_core.data.records import Records
from curator_core.data.texts import Texts
from curator_core.io import json_objects, json_values
from curator_core.io.json_objects import ABSENT, Fields


class JsonRecords(Records):
    """Lines that each hold one valid object. Only the fields that someone asks for are decoded."""

    def __init__(self, lines: Texts, fields: list[str] | None = None, origin: int | None = None) -> None:
        self.lines = lines
        self.origin = origin
        """Where `lines.data` starts in a plain file."""
        self._spellings: dict[str, Texts] = {}
        self._strings: dict[str, Texts] = {}
        self._fields = fields
        self.parsed: list[Fields] | None = None
        """The reader's own parse. It can take several times the lines' memory, so it lasts until the next batch."""
        self.is_strict = False
        """Whether the lines are known to hold no NaN and no lone surrogate."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def nbytes(self) -> int:
        return int(self.lines.len_bytes.sum())

    def objects(self) -> Iterator[Fields]:
        return map(json_objects.decode, self.lines.views())

    def fields(self) -> list[str]:
        if self._fields is None:
            self._fields = fields_of(self.objects())
        return self._fields

    def spellings(self, field: str) -> Texts:
        return self._spellings[field] if field in self._spellings else spellings_of(list(self.objects()), field)

    def may_have(self, field: str) -> bool:
        return field in self.fields() or field.partition(".")[0] in self.fields()

    def kinds(self) -> dict[str, json_values.Kinds]:
        """The kinds of value in each top-level field, from one pass over the lines."""
        objects = self.parsed or list(self.objects())
        return {field: json_values.kinds_of(_top_level(objects, field), self.is_strict) for field in self.fields()}

    def typed_columns(self, dtypes: dict[str, Any]) -> dict[str, pd.Series]:
        objects = self.parsed or list(self.objects())
        return {
            field: self._strings[field].to_series()
            if field in self._strings and isinstance(dtype, pd.StringDtype)
            else json_values.decode_column(_top_level(objects, field), dtype)
            for field, dtype in dtypes.items()
        }

    def remember(self, field: str, spellings: Texts, as_text: bool = False) -> None:
        """Keep a field that the reader has at hand, so that the lines need no second pass."""
        if as_text:
            self._strings[field] = json_values.strings_of(spellings)
        else:
            self._spellings[field] = spellings

    def series(self, field: str) -> pd.Series:
        if field in self._strings and self._strings[field].nulls is None:
            return self._strings[field].to_series()
        return json_values.decode_column(self.spellings(field))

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


def fields_of(objects: Iterable[Fields]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(objects)))


def spellings_of(objects: list[Fields], field: str) -> Texts:
    if "." in field:
        return Texts.joined([json_objects.get(fields, field) for fields in objects])
    return _top_level(objects, field)


def _top_level(objects: list[Fields], field: str) -> Texts:
    return Texts.joined([fields.get(field, ABSENT) for fields in objects])
