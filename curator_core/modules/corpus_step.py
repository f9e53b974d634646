"""Steps whose result for one document depends on all the others."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.kernels.hashing import Hashes
from curator_core.kernels.jit import Ints
from curator_core.modules.base import BatchStep

if TYPE_CHECKING:
    from curator_core.datasets import DocumentDataset

SEGMENT_BITS = 32
"""A key's `row` is the number of its segment (a shard or a partition), followed by these bits for its place there."""


class Standing(IntEnum):
    """A key's claim to survive, strongest first."""

    SETTLED = 0
    """An earlier resolve let it pass. It gets no verdict."""
    NEW = 1
    ORPHANED = 2
    """It lost to a survivor that has gone since."""
    STRANDED = 3
    """An orphan whose input has gone too. It can't come back, so nothing may lose to it."""


class CorpusStep(BatchStep):
    """Works in two passes: it takes keys from every batch, and later applies the verdicts reached on all keys.

    Subclasses see one batch or one part of the keys at a time. `modules.resolve` shares that work out.
    """

    verdict_schema: ClassVar[pa.Schema]
    """Starts with the `row` of the key. A verdict that names a `survivor` row holds only while that one is there."""

    @property
    def bucket_count(self) -> int:
        return 1

    @abstractmethod
    def keys(self, batch: Batch) -> pa.Table:
        """Any number of rows, always of one schema. They are stored for good, so they hold no text.

        What `apply` needs besides can be left in the batch's notes.
        """

    @abstractmethod
    def buckets(self, keys: pa.Table) -> Hashes:
        """`bucket_count` rows of a hash for each key. Keys that share none don't bear on each other."""

    @abstractmethod
    def judge(self, keys: pa.Table) -> pa.Table:
        """The verdicts on keys, which come in order of `row`, with their `standing`. Most keys need none."""

    @abstractmethod
    def apply(self, batch: Batch, verdicts: pa.Table) -> None:
        """Reject or change documents. Here `row` counts from the first of the keys that this batch gave."""

    def process(self, batch: Batch) -> None:
        self.process_together([batch])

    def process_together(self, batches: Sequence[Batch]) -> None:
        """Treat batches in memory as the whole corpus."""
        batches = [batch for batch in batches if len(batch)]
        if batches:
            keys = [self.keys(batch) for batch in batches]
            verdicts = Verdicts(self, [self.judge(pa.concat_tables(numbered(keys, 0)))])
            for batch, table in zip(batches, keys, strict=True):
                self.apply(batch, verdicts.next(len(table)))

    def call(self, dataset: DocumentDataset) -> DocumentDataset:
        from curator_core.modules.corpus_graph import resolved

        return type(dataset)(resolved(dataset.df, self))


def numbered(keys: Iterable[pa.Table], segment: int, standing: Standing = Standing.NEW) -> Iterator[pa.Table]:
    """A segment's keys as `judge` takes them."""
    first = segment << SEGMENT_BITS
    for table in keys:
        rows, standings = np.arange(first, first + len(table)), np.full(len(table), standing, np.int8)
        yield table.append_column("row", pa.array(rows)).append_column("standing", pa.array(standings))
        first += len(table)


def column(table: pa.Table, name: str) -> np.ndarray:
    """A column of numbers in the one form that kernels are compiled for."""
    return np.require(table[name].to_numpy(), requirements=["C", "W"])


def with_column(table: pa.Table, name: str, values: np.ndarray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, pa.array(values))


class Verdicts:
    """Verdicts in order of their rows."""

    def __init__(self, step: CorpusStep, tables: Iterable[pa.Table]) -> None:
        table = pa.concat_tables([step.verdict_schema.empty_table(), *tables])
        order = np.argsort(column(table, "row"), kind="stable")
        self.table = table.take(order)
        self._rows: Ints = column(self.table, "row")
        self._handed_out = 0

    def between(self, start: int, stop: int) -> pa.Table:
        """Those on a range of rows, which then count from its start."""
        first, last = np.searchsorted(self._rows, [start, stop])
        return with_column(self.table[first:last], "row", self._rows[first:last] - start)

    def of_segment(self, segment: int) -> pa.Table:
        return self.between(segment << SEGMENT_BITS, (segment + 1) << SEGMENT_BITS)

    def next(self, key_count: int) -> pa.Table:
        """Those of a segment's next batch."""
        self._handed_out += key_count
        return self.between(self._handed_out - key_count, self._handed_out)
