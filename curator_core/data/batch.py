"""The unit that a step works on, in the library and in the flow alike."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from curator_core.data import cudf_bridge
from curator_core.data.backends import Backend, backend_of
from curator_core.data.nested import with_member
from curator_core.data.records import FrameRecords, Records, labels_of, to_series
from curator_core.data.texts import Texts
from curator_core.data.trail import Rejection, Trail, Unreadable, score_column
from curator_core.kernels.jit import Floats, Ints, Mask


@dataclass(frozen=True)
class Column:
    """Values (Texts or a series) for the rows that were alive when they were made."""

    rows: Ints
    values: Any

    def at(self, rows: Ints) -> Column:
        if len(rows) == len(self.rows):
            return self
        return Column(rows, self.values.take(np.searchsorted(self.rows, rows)))


class Batch:
    """A few megabytes of records, with what steps have rejected and changed so far.

    A step sees only the documents still alive. Every array that it gets or gives has one entry for each of them.
    Fields are decoded when first asked for, and rejecting documents copies no text.
    """

    def __init__(
        self,
        records: Records,
        text_field: str = "text",
        *,
        id_field: str = "id",
        file: str = "",
        numbers: Ints | None = None,
        unreadable: list[Unreadable] | None = None,
    ) -> None:
        self.records = records
        self.text_field = text_field
        self.id_field = id_field
        self.file = file
        self.numbers = np.arange(1, len(records) + 1) if numbers is None else numbers
        """Each record's line or row in its file."""
        self.unreadable = unreadable or []
        self.backend: Backend = backend_of(records.frame) if isinstance(records, FrameRecords) else "pandas"
        self.rows: Ints = np.arange(len(records))
        """The positions in `records` of the documents still alive."""
        self.trail = Trail()
        self.changes: dict[str, Column] = {}
        self.dropped: set[str] = set()
        self.notes: dict[str, Column] = {}
        """Columns that steps hand on but that are not written."""
        self._texts: dict[str, Column] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def fields(self) -> list[str]:
        stored = [field for field in self.records.fields() if field not in self.dropped]
        return stored + [field for field in self.changes if field not in stored]

    def values(self, field: str) -> Any:
        """A field as it is held, as Texts or as a series of either backend."""
        if field in self.changes:
            self.changes[field] = self.changes[field].at(self.rows)
            values = self.changes[field].values
        elif parent := self._changed_parent(field):
            return FrameRecords(pd.DataFrame({parent: to_series(on_host(self.values(parent)))})).series(field)
        else:
            values = self._whole(self.records.series(field)).at(self.rows).values
        for member in self._members(field, self.changes):
            path = member.removeprefix(f"{field}.")
            values = with_member(to_series(on_host(values)), path, on_host(self.values(member)))
        return values

    def values_of_any_kind(self, field: str) -> pd.Series:
        """On the host, and with the values as they were read where Texts has a null."""
        values = on_host(self.values(field))
        if not isinstance(values, Texts) or {field, field.partition(".")[0]}.isdisjoint(self.records.fields()):
            return to_series(values)
        stored = on_host(self.records.series(field)).take(self.rows).to_numpy(object)
        return values.to_series().astype(object).mask(values.is_null(), stored)

    def texts(self, field: str | None = None) -> Texts:
        """A field of strings, by default the text, ready for a kernel."""
        field = field or self.text_field
        if field in self._texts:
            column = self._texts[field]
        elif self.is_changed(field) or (field != self.text_field and isinstance(self.records, FrameRecords)):
            values = on_host(self.values(field))
            column = Column(self.rows, Texts.of(values if field == self.text_field else _only_strings(values)))
        else:
            column = self._whole(self.records.texts(field))
        self._texts[field] = column.at(self.rows)
        return self._texts[field].values

    def series(self, field: str | None = None) -> Any:
        """A field, by default the text, as a series of the batch's backend."""
        values = to_series(self.values(field or self.text_field))
        if self.backend == "pandas":
            return on_host(values)
        return values if backend_of(values) == "cudf" else cudf_bridge.to_device(values)

    def labels(self, field: str) -> Texts:
        """A field of any type, spelled as text."""
        if self.is_changed(field):
            return labels_of(to_series(on_host(self.values(field))))
        return self.records.labels(field).take(self.rows)

    @cached_property
    def bytes_read(self) -> Ints:
        """The size of every record's text as it was read."""
        return self.records.texts(self.text_field).len_bytes

    def text_bytes(self) -> int:
        """The size of the living documents' text. Text that a step left on the GPU is not fetched for this."""
        if self.text_field in self.dropped or not len(self):
            return 0
        if self.text_field in self.changes and cudf_bridge.is_on_device(self.values(self.text_field)):
            return int(self.values(self.text_field).str.byte_count().sum())
        return int(self.text_sizes().sum())

    def text_sizes(self) -> Ints:
        """The size of each living document's text. Unchanged text is not decoded for this."""
        return self.texts().len_bytes if self.is_changed(self.text_field) else self.bytes_read[self.rows]

    def ids(self) -> Texts:
        return self.record_ids().take(self.rows)

    def record_ids(self) -> Texts:
        """The id of every record, alive or not. One that has none is known by its file and number."""
        ids = self.records.labels(self.id_field)
        unnamed = np.flatnonzero(ids.is_null())
        return ids.replace(unnamed, position_ids(self.file, self.numbers[unnamed]))

    def is_changed(self, field: str) -> bool:
        """Whether a step wrote the field, or an object that holds it."""
        return field in self.changes or self._changed_parent(field) is not None

    def set(self, field: str | None, values: Any) -> None:
        """Add or replace a field, by default the text.

        What is no string reads as null in Texts, so a null in Texts leaves such a value as it was read.
        """
        field = field or self.text_field
        if field in self._texts and values is self._texts[field].values:
            return
        if isinstance(values, Texts) and values.nulls is not None:
            held = self.changes.get(field)
            if field in self.dropped or (held is not None and not isinstance(held.values, Texts)):
                values = values.to_series()  # What was read has been replaced, and must not come back.
        self.changes[field] = self._column(values)
        self._forget(field)
        self.dropped.discard(field)

    def drop(self, field: str) -> None:
        self.changes.pop(field, None)
        self._forget(field)
        self.dropped.add(field)

    def set_note(self, name: str, values: Any) -> None:
        self.notes[name] = self._column(values)

    def note(self, name: str) -> Any:
        return self.notes[name].at(self.rows).values

    def score(self, values: Floats | Ints, rule: str = "") -> None:
        """Put a score in the ledger. `rule` tells several scores of one step apart."""
        scores = self.trail.scores.setdefault(score_column(self.trail.step, rule), np.full(len(self.records), np.nan))
        scores[self.rows] = values

    def reject(
        self, mask: Mask, rule: str | None = None, duplicate_of: Texts | None = None, similarity: Floats | None = None
    ) -> None:
        """Remove documents. `duplicate_of` and `similarity` have one entry for each document removed."""
        if mask.any():
            self.trail.rejections.append(Rejection(self.rows[mask], self.trail.step, rule, duplicate_of, similarity))
            self.rows = self.rows[~mask]

    def tally(self, name: str, amount: float) -> None:
        """Add to one of the step's counts in the summary."""
        self.trail.tallies[self.trail.step][name] += amount  # type: ignore[assignment]

    def subset(self, positions: Ints) -> Batch:
        """Some of the living documents, in order, as a batch whose changes and trail are its own."""
        part = Batch(self.records, self.text_field, id_field=self.id_field, file=self.file, numbers=self.numbers)
        part.backend, part.rows, part.dropped = self.backend, self.rows[positions], set(self.dropped)
        part.changes, part.notes, part._texts = dict(self.changes), dict(self.notes), dict(self._texts)
        if "bytes_read" in vars(self):
            part.bytes_read = self.bytes_read
        return part

    def forget_scans(self) -> None:
        for column in self._texts.values():
            column.values.forget_scans()

    def _changed_parent(self, field: str) -> str | None:
        return next((parent for parent in self.changes if self._members(parent, [field])), None)

    def _members(self, parent: str, fields: Iterable[str]) -> list[str]:
        """Those of the fields that lie inside the object `parent`."""
        return [field for field in fields if field.startswith(f"{parent}.") and field not in self.records.fields()]

    def _forget(self, field: str) -> None:
        self._texts.pop(field, None)
        for columns in self._texts, self.changes:
            for member in self._members(field, columns):
                del columns[member]

    def _whole(self, values: Any) -> Column:
        return Column(np.arange(len(self.records)), values)

    def _column(self, values: Any) -> Column:
        if len(values) != len(self):
            raise ValueError(f"Got {len(values)} values for {len(self)} documents.")
        return Column(self.rows, values if isinstance(values, Texts) else to_series(values))


def on_host(values: Any) -> Any:
    return cudf_bridge.to_host(values) if cudf_bridge.is_on_device(values) else values


def _only_strings(values: Any) -> Any:
    """As in a record of JSON, a value of another kind reads as null."""
    if isinstance(values, Texts) or not pd.api.types.is_object_dtype(values.dtype):
        return values
    return [value if isinstance(value, str) else None for value in values.tolist()]


def position_ids(file: str, numbers: Ints) -> Texts:
    return Texts.of([f"{file}:{number}" for number in numbers.tolist()])
