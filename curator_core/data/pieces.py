"""Documents as sequences of numbered pieces, such as words, so that each distinct piece is looked at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from curator_core.data.texts import Texts
from curator_core.kernels import interning, spans, whitespace
from curator_core.kernels.interning import Bounds, Ids
from curator_core.kernels.jit import Ints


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

    def sum(self, values: np.ndarray) -> Ints:
        """Add up a whole number or truth value, given for each distinct piece, over each document's pieces."""
        return interning.sum_by_document(*self.arrays, values.astype(np.int32, copy=False))

    def take(self, rows: Ints) -> Pieces:
        return Pieces(self.ids, self.starts[rows], self.ends[rows], self.distinct)

    def compact(self) -> Pieces:
        """With the distinct pieces copied end to end, where they fit the processor's cache."""
        return Pieces(*self.arrays, Texts.packed(*spans.gather(*self.distinct.arrays, -1)))


def words(texts: Texts) -> Pieces:
    """`text.split()`. Ask for it as `texts.scan(words)`, which shares it among steps."""
    return Pieces.of(texts, *whitespace.split_words(*texts.arrays, False)).compact()
