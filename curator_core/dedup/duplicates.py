"""What exact and fuzzy deduplication share: who survives, and what the ledger says of the others."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.batch import Batch
from curator_core.data.records import LARGEST_EXACT_INTEGER, FrameRecords
from curator_core.data.search import is_one_of
from curator_core.data.texts import Texts
from curator_core.kernels.clusters import pick_survivors
from curator_core.kernels.hashing import Hashes, first_equal, hash_spans
from curator_core.kernels.jit import Bytes, Floats, Ints
from curator_core.modules.corpus_step import CorpusStep, Standing, column

_TWIN = "twin"
_NO_VALUE = ("", "NaN", "nan")


@dataclass(eq=False)
class Duplicates(CorpusStep):
    """Removes each document whose signature matches that of a survivor.

    Of a batch's documents with one signature only the best gives a key, and its twins share its fate. So a page that
    a crawl holds a million times doesn't swamp the task that judges it.
    """

    _: KW_ONLY
    text_field: str | None = None
    keep_highest: str | None = None
    verdict_schema = pa.schema(
        {"row": pa.int64(), "survivor": pa.int64(), "duplicate_of": pa.large_string(), "similarity": pa.float64()}
    )

    @abstractmethod
    def signatures(self, texts: Texts) -> np.ndarray:
        """A row of unsigned numbers for each text."""

    @abstractmethod
    def matches(self, signatures: Bytes, buckets: Hashes, pinned: int, eligible: int) -> tuple[Ints, Floats]:
        """For each row of bytes, the earlier survivor that it matches (or -1) and their similarity."""

    def needs(self) -> list[str | None]:
        return [self.text_field, *([self.keep_highest] if self.keep_highest else [])]

    def keys(self, batch: Batch) -> pa.Table:
        field = self.text_field or batch.text_field
        texts = batch.texts() if field == batch.text_field else batch.labels(field)
        # Pages that lack a URL are not copies of each other.
        present = np.flatnonzero(~(texts.is_null() if field == batch.text_field else is_one_of(texts, _NO_VALUE)))
        signatures = self.signatures(texts.take(present)).view(np.uint8)
        width = signatures.shape[1]
        packed = pa.FixedSizeBinaryArray.from_buffers(pa.binary(width), len(present), [None, pa.py_buffer(signatures)])
        keys = pa.table({"signature": packed, "id": _ids(batch).take(present).to_arrow()})
        if self.keep_highest:
            for name, values in _rank(batch.labels(self.keep_highest).take(present)).items():
                keys = keys.append_column(name, values)

        order = self._best_first(keys)
        starts = order * width
        hashes = hash_spans(*Texts(signatures.ravel(), starts, starts + width).arrays)
        equal, _ = survivors_among(signatures[order], hashes[None], width, 0, len(order))
        twins = np.full(len(batch), -1)
        twins[present[order]] = present[np.where(equal < 0, order, order[equal])]
        batch.set_note(_TWIN, twins)
        return keys.filter(twins[present] == present)

    def judge(self, keys: pa.Table) -> pa.Table:
        order = self._best_first(keys)
        if (np.diff(order) != 1).any():
            keys = keys.take(order)
        pinned, eligible = np.searchsorted(column(keys, "standing"), [Standing.NEW, Standing.STRANDED]).tolist()
        survivors, similarities = self.matches(signature_bytes(keys), self.buckets(keys), pinned, eligible)
        lost = np.flatnonzero(survivors >= 0)
        rows, winners = column(keys, "row"), survivors[lost]
        verdicts = [rows[lost], rows[winners], keys["id"].take(winners), similarities[lost]]
        return pa.table(verdicts, schema=self.verdict_schema)

    def apply(self, batch: Batch, verdicts: pa.Table) -> None:
        twins, positions = batch.note(_TWIN).to_numpy(), np.arange(len(batch))
        del batch.notes[_TWIN]
        verdict_of = np.full(len(batch), -1)
        verdict_of[np.flatnonzero(twins == positions)[column(verdicts, "row")]] = np.arange(len(verdicts))
        removed = (twins >= 0) & ((twins != positions) | (verdict_of >= 0))
        if removed.any():
            leaders = twins[removed]
            judged = np.flatnonzero(verdict_of[leaders] >= 0)
            theirs = verdicts.take(verdict_of[leaders[judged]])
            similarities = np.ones(len(leaders))
            similarities[judged] = column(theirs, "similarity")
            survivors = _ids(batch).take(leaders).replace(judged, Texts.of(theirs["duplicate_of"]))
            batch.reject(removed, duplicate_of=survivors, similarity=similarities)

    def _best_first(self, keys: pa.Table) -> Ints:
        by = [("standing", "ascending"), ("number", "descending"), ("spelling", "descending")]
        by = [(name, direction) for name, direction in by if name in keys.column_names]
        # The sort is stable and puts nulls last.
        return pc.sort_indices(keys, by).to_numpy().astype(np.int64) if by else np.arange(len(keys))


def signature_bytes(keys: pa.Table) -> Bytes:
    chunks = keys["signature"]
    packed = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    width = packed.type.byte_width
    flat = np.frombuffer(packed.buffers()[1] or b"", np.uint8, len(packed) * width, packed.offset * width)
    return _read_only(flat.reshape(-1, width))


def survivors_among(
    signatures: np.ndarray, buckets: Hashes, needed: int, pinned: int, eligible: int
) -> tuple[Ints, Ints]:
    numbers = np.empty(buckets.shape, np.int32)
    for band, hashes in enumerate(buckets):
        numbers[band] = first_equal(hashes)
    return pick_survivors(_read_only(signatures), numbers, needed, pinned, eligible)


def _read_only(array: np.ndarray) -> np.ndarray:
    """One array type for every caller, so that each kernel is compiled once."""
    view = array.view()
    view.flags.writeable = False
    return view


def _ids(batch: Batch) -> Texts:
    # A dataset has no ledger, and need have no ids.
    return Texts.of(pa.nulls(len(batch))) if isinstance(batch.records, FrameRecords) else batch.ids()


def _rank(labels: Texts) -> dict[str, pa.Array]:
    """Columns to sort by, of one type in every file: numbers by value, and anything else (a date) by its spelling."""
    numbers = pd.to_numeric(labels.to_series(), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    needs_no_spelling = (np.abs(numbers) < LARGEST_EXACT_INTEGER) | labels.is_null()
    return {
        "number": pa.array(numbers, from_pandas=True),
        "spelling": Texts(*labels.arrays, needs_no_spelling).to_arrow(),
    }
