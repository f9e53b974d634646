"""The documents that have the most copies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.texts import Texts
from curator_core.insight.finished import FinishedRun
from curator_core.kernels.hashing import hash_spans

_COLUMNS = ["id", "step", "duplicate_of", "similarity"]


@dataclass
class Group:
    step: str
    survivor: str
    copies: int
    first_copy: str
    lowest_similarity: float | None = None


def largest_groups(run: FinishedRun, count: int) -> list[Group]:
    """Counting hashes takes 8 bytes for each copy. A second pass then finds the names behind the largest counts."""
    hashes = [keys for _, keys in _copies(run, ["step", "duplicate_of"])]
    if not hashes:
        return []
    distinct, sizes = np.unique(np.concatenate(hashes), return_counts=True)
    largest = np.argpartition(-sizes, min(count, len(sizes)) - 1)[:count]
    wanted = dict(zip(distinct[largest].tolist(), sizes[largest].tolist(), strict=True))
    groups: dict[int, Group] = {}
    for copies, keys in _copies(run, _COLUMNS):
        for key in np.intersect1d(keys, distinct[largest]).tolist():
            members = copies.filter(keys == key)
            (first,) = members.slice(0, 1).to_pylist()
            group = groups.setdefault(key, Group(first["step"], first["duplicate_of"], wanted[key], first["id"]))
            similarities = (group.lowest_similarity, pc.min(members["similarity"]).as_py())
            group.lowest_similarity = min((value for value in similarities if value is not None), default=None)
    return sorted(groups.values(), key=lambda group: -group.copies)


def _copies(run: FinishedRun, columns: list[str]) -> Iterator[tuple[pa.Table, np.ndarray]]:
    for chunk in run.ledger(columns):
        copies = chunk.filter(chunk["duplicate_of"].is_valid())
        if copies.num_rows:
            names = pc.binary_join_element_wise(copies["step"], copies["duplicate_of"], " ")
            yield copies, hash_spans(*Texts.of(names).arrays)
