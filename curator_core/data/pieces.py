"""Documents as sequences of numbered pieces, such as words, so that each distinct piece is looked at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from curator_core.data.texts import Texts
from curator_core.kernels import interning, sequences, whitespace
from curator_core.kernels.interning import Bounds, Ids
from curator_core.kernels.jit import Ints, Mask


@dataclass(frozen=True)
class Pieces:
    """Document `row` is made of the pieces `ids[starts[row]:ends[row]]`, and piece `id` is spelled `distinct[id]`.

    After a filter, `distinct` still has the pieces of the rejected documents.
    """

    ids: Ids
    starts: Ints
    ends: Ints
    distinct: Texts

    @classmethod
    def of(cls, texts: Texts, offsets: Ints, bounds: Bounds) -> Pieces:
        """From a splitter's result: see `kernels.interning`."""
        ids, starts, ends = interning.intern(texts.data, texts.starts, offsets, bounds)
        return cls(ids, offsets[:-1], offsets[1:], Texts(texts.data, starts, ends))

    @property
    def arrays(self) -> tuple[Ids, Ints, Ints]:
        return self.ids, self.starts, self.ends

    @property
    def counts(self) -> Ints:
        return self.ends - self.starts

    @property
    def lengths(self) -> sequences.Values:
        """Of each distinct piece, in characters."""
        return self.distinct.scan(_lengths)

    def sum(self, values: np.ndarray) -> Ints:
        """Add up a whole number or truth value, given for each distinct piece, over each document's pieces."""
        return sequences.sum_by_document(*self.arrays, values.astype(np.int32, copy=False))

    def max(self, values: np.ndarray) -> Ints:
        """The largest value among each document's pieces, and at least 0."""
        return sequences.max_by_document(*self.arrays, values.astype(np.int32, copy=False))

    def sum_repeats(self, values: np.ndarray | None = None) -> Ints:
        """Like `sum`, over the pieces that came earlier in the same document too. By default it counts them."""
        values = np.ones(len(self.distinct), np.int32) if values is None else values
        return sequences.sum_repeats(*self.arrays, values.astype(np.int32, copy=False))

    def in_use(self) -> Mask:
        """The distinct pieces that some document has."""
        return sequences.mark(*self.arrays, len(self.distinct))

    def where(self, wanted: Mask) -> Pieces:
        """Each document with only the pieces that a mask over the distinct ones marks."""
        ids, offsets = sequences.select(*self.arrays, wanted, int(self.counts.sum()))
        return Pieces(ids, offsets[:-1], offsets[1:], self.distinct)

    def in_runs(self, runs: Pieces, sizes: Ints, wanted: Mask) -> Pieces:
        """Only the pieces that lie in the wanted runs. `sizes` and `wanted` are given for each distinct run."""
        total = int(runs.sum(sizes * wanted).sum())
        ids, offsets = sequences.select_runs(self.ids, self.starts, runs.arrays, sizes, wanted, total)
        return Pieces(ids, offsets[:-1], offsets[1:], self.distinct)

    def replace(self, rows: Ints, others: Pieces) -> Pieces:
        """With other pieces in some documents. Numbers then tell pieces apart only within a document."""
        if not len(rows):
            return self
        starts, ends = self.starts.copy(), self.ends.copy()
        starts[rows], ends[rows] = others.starts + len(self.ids), others.ends + len(self.ids)
        ids = np.concatenate([self.ids, others.ids + np.uint32(len(self.distinct))])
        return Pieces(
            ids, starts, ends, Texts.of(pa.chunked_array([self.distinct.to_arrow(), others.distinct.to_arrow()]))
        )

    def expand(self, parts: Pieces) -> Pieces:
        """Each piece replaced by its parts. `parts` is a fresh split of `distinct`."""
        spare, total = np.zeros(2, np.uint32), int(self.sum(parts.counts).sum())
        part_offsets = np.append(parts.starts, len(parts.ids)).astype(np.uint32)
        ids, offsets = sequences.expand(*self.arrays, np.append(parts.ids, spare), part_offsets, total)
        return Pieces(ids, offsets[:-1], offsets[1:], parts.distinct)

    def join(self, separator: str) -> Texts:
        """`separator.join(pieces)` for each document. The separator is one ASCII character, or empty."""
        sizes = self.sum(self.distinct.len_bytes + len(separator))
        data = sequences.join(*self.arrays, *self.distinct.arrays, ord(separator or "\0"), len(separator), sizes.sum())
        ends = np.cumsum(sizes)
        return Texts(data, ends - sizes, ends - len(separator) * (self.counts > 0))

    def take(self, rows: Ints) -> Pieces:
        return Pieces(self.ids, self.starts[rows], self.ends[rows], self.distinct)

    def compact(self) -> Pieces:
        """With the distinct pieces copied end to end, where they fit the processor's cache."""
        return Pieces(*self.arrays, self.distinct.compact())


def _lengths(texts: Texts) -> sequences.Values:
    return texts.len_chars.astype(np.int32)


def words(texts: Texts) -> Pieces:
    """`text.split()`. Ask for it as `texts.scan(words)`, which shares it among steps."""
    return Pieces.of(texts, *whitespace.split_words(*texts.arrays, False)).compact()
