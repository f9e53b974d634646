"""What a report counts over the whole ledger, in one pass and in bounded memory."""

import re
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.insight.duplicates import Copies
from curator_core.insight.finished import FinishedRun
from curator_core.insight.histograms import Histogram, scores_in
from curator_core.insight.sample import Sample

LENGTH_EDGES = (100, 300, 1000, 3000, 10_000, 30_000, 100_000, 1_000_000)
_FIELDS_FOUND = re.compile(r" \(fields found: .*", re.DOTALL)
_POSITION = re.compile(r": column \d+(?=\))|(?<=^byte )\d+ ")


def plain_cause(cause: str) -> str:
    """Why a record is unreadable, without what was taken from the record: its field names, the place of the fault."""
    cause = _POSITION.sub("", _FIELDS_FOUND.sub("", cause))
    return cause.replace("byte is", "a byte is", 1) if cause.startswith("byte is") else cause


class Tallies:
    def __init__(self, run: FinishedRun, sample: Sample | None) -> None:
        scores = scores_in(sample.rows, run.steps) if sample else ()
        self.histograms = {score.column: Histogram(score, values) for score, values in scores}
        self.removed: dict[str, Counter[str]] = defaultdict(Counter)
        """By step, then by rule ("" where the step names none)."""
        self.quarantined: Counter[str] = Counter()
        self.first_quarantined: dict[str, tuple[str, int]] = {}
        """For each cause, a file and a record."""
        self.lengths_read, self.lengths_kept = np.zeros((2, len(LENGTH_EDGES) + 1), np.int64)
        self.copies = Copies()
        columns = ["file", "record", "fate", "step", "rule", "bytes", "bytes_kept", "duplicate_of", *self.histograms]
        for chunk in run.ledger(columns):
            for score, values in scores_in(chunk, run.steps):
                self.histograms[score.column].add(values)
            self._count_fates(chunk)
            self.lengths_read += _count_lengths(chunk["bytes"].filter(run.are_documents(chunk)))
            self.lengths_kept += _count_lengths(chunk["bytes_kept"])
            self.copies.add(chunk)

    def _count_fates(self, chunk: pa.Table) -> None:
        firsts = [([], "count_all"), ("file", "first"), ("record", "first")]
        lost = chunk.select(["fate", "step", "rule", "file", "record"]).filter(pc.not_equal(chunk["fate"], "kept"))
        for group in lost.group_by(["fate", "step", "rule"], use_threads=False).aggregate(firsts).to_pylist():
            if group["fate"] == "rejected":
                self.removed[group["step"]][group["rule"] or ""] += group["count_all"]
            else:
                cause = plain_cause(group["rule"])
                self.quarantined[cause] += group["count_all"]
                self.first_quarantined.setdefault(cause, (group["file_first"], group["record_first"]))


def _count_lengths(sizes: pa.ChunkedArray) -> np.ndarray:
    classes = np.searchsorted(LENGTH_EDGES, sizes.drop_null().to_numpy(), "right")
    return np.bincount(classes, minlength=len(LENGTH_EDGES) + 1)
