"""Removing the lines that many documents share, such as menus and cookie notices."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.data.lines import every_line
from curator_core.data.search import stripped
from curator_core.data.texts import STRING, Texts
from curator_core.kernels.hashing import Hashes, HashIndex, first_equal, hash_spans
from curator_core.kernels.jit import Ints
from curator_core.kernels.spans import gather
from curator_core.modules.corpus_step import CorpusStep, Standing, column


@dataclass(eq=False)
class RepeatedLineRemover(CorpusStep):
    """Strips the lines that occur in more than `max_documents` documents of the corpus (as CCNet and Llama 3 do).

    Lines are compared without the whitespace around them, and those shorter than `min_chars` are left alone. A
    document that has nothing else is rejected.
    """

    max_documents: int = 10
    min_chars: int = 1
    _: KW_ONLY
    text_field: str | None = None
    verdict_schema = pa.schema({"row": pa.int64(), "line": pa.uint64()})

    def __post_init__(self) -> None:
        for name in ("max_documents", "min_chars"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 1, but is {getattr(self, name)}.")

    def needs(self) -> list[str | None]:
        return [self.text_field]

    def adds(self) -> dict[str | None, Any]:
        return {self.text_field: STRING}

    def keys(self, batch: Batch) -> pa.Table:
        lines, documents = _lines(batch.texts(self.text_field))
        bare = stripped(lines)
        counted = np.flatnonzero((bare.len_bytes if self.min_chars == 1 else bare.len_chars) >= self.min_chars)
        hashes = hash_spans(*bare.take(counted).arrays)
        # A line counts once for each document, however often that repeats it.
        pairs = np.sort(first_equal(hashes).astype(np.int64) * len(batch) + documents[counted])
        counts = np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] // len(batch))
        distinct = np.flatnonzero(counts)
        return pa.table({"line": hashes[distinct], "documents": counts[distinct].astype(np.uint32)})

    def buckets(self, keys: pa.Table) -> Hashes:
        return column(keys, "line")[None]

    def judge(self, keys: pa.Table) -> pa.Table:
        firsts = first_equal(column(keys, "line"))
        is_common = np.bincount(firsts, column(keys, "documents"))[firsts] > self.max_documents
        return keys.select(["row", "line"]).filter(is_common & (column(keys, "standing") == Standing.NEW))

    def apply(self, batch: Batch, verdicts: pa.Table) -> None:
        if not len(verdicts):
            return
        texts = batch.texts(self.text_field)
        lines, documents = _lines(texts)
        common, _ = HashIndex(column(verdicts, "line")).find(hash_spans(*stripped(lines).arrays))
        batch.tally("lines_removed", len(common))
        kept = np.delete(np.arange(len(lines)), common)
        data, offsets = gather(*lines.take(kept).arrays, ord("\n"))
        bounds = offsets[np.searchsorted(documents[kept], np.arange(len(batch) + 1))]
        shorter = Texts(data, bounds[:-1], np.maximum(bounds[1:] - 1, bounds[:-1]), texts.nulls)
        batch.set(self.text_field, shorter)
        is_touched = np.bincount(documents[common], minlength=len(batch)) > 0
        batch.reject(is_touched & (stripped(shorter).len_bytes == 0), "nothing left")


def _lines(texts: Texts) -> tuple[Texts, Ints]:
    """`text.split("\\n")` for all documents, and the document that each line is in."""
    offsets, bounds = every_line(texts)
    documents = np.repeat(np.arange(len(texts)), np.diff(offsets))
    starts = texts.starts[documents]
    return Texts(texts.data, starts + bounds[0::2], starts + bounds[1::2]), documents
