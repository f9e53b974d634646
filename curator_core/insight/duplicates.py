"""The documents that have the most copies."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.texts import Texts
from curator_core.insight.finished import FinishedRun
from curator_core.kernels.hashing import Hashes, hash_spans

_PARTS = 16
"""Counting takes several times the memory of what is counted, so it goes part by part."""


@dataclass
class Group:
    step: str
    survivor: str
    copies: int
    first_copy: str
    lowest_similarity: float | None = None


class Copies:
    """Holds 8 bytes for each copy: a hash of what it duplicates."""

    def __init__(self) -> None:
        self._hashes: list[Hashes] = []

    def add(self, ledger: pa.Table) -> None:
        if ledger["duplicate_of"].null_count < ledger.num_rows:
            self._hashes.append(_copies_in(ledger.select(["step", "duplicate_of"]))[1])

    def largest_groups(self, run: FinishedRun, count: int) -> list[Group]:
        """A second pass over the ledger finds the names behind the commonest hashes."""
        sizes, groups, found = self._commonest(count), {}, 0
        for chunk in run.ledger(["id", "step", "duplicate_of", "similarity"]) if sizes else ():
            copies, keys = _copies_in(chunk)
            for key in np.intersect1d(keys, np.array(list(sizes), np.uint64)).tolist():
                members = copies.filter(keys == key)
                if key not in groups:
                    (first,) = members.slice(0, 1).to_pylist()
                    groups[key] = Group(first["step"], first["duplicate_of"], sizes[key], first["id"])
                similarities = (groups[key].lowest_similarity, pc.min(members["similarity"]).as_py())
                groups[key].lowest_similarity = min((s for s in similarities if s is not None), default=None)
                found += members.num_rows
            if found == sum(sizes.values()):
                break
        return sorted(groups.values(), key=lambda group: -group.copies)

    def _commonest(self, count: int) -> dict[int, int]:
        leaders: Counter[int] = Counter()
        for part in range(_PARTS) if self._hashes else ():
            hashes = np.concatenate([chunk[chunk % _PARTS == part] for chunk in self._hashes])
            distinct, sizes = np.unique(hashes, return_counts=True)
            largest = np.argsort(-sizes, kind="stable")[:count]
            leaders.update(dict(zip(distinct[largest].tolist(), sizes[largest].tolist(), strict=True)))
        return dict(leaders.most_common(count))


def _copies_in(ledger: pa.Table) -> tuple[pa.Table, Hashes]:
    copies = ledger.filter(ledger["duplicate_of"].is_valid())
    names = pc.binary_join_element_wise(copies["step"], copies["duplicate_of"], " ")
    return copies, hash_spans(*Texts.of(names).arrays)
