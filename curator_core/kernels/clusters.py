"""Deciding which of many similar signatures stand for the others."""

import numpy as np
from numpy.typing import NDArray

from curator_core.kernels.jit import Ints, inline, kernel

# Pages made from one template can fill a bucket without being duplicates. This keeps the time linear.
_COMPARED_PER_BUCKET = 128


@kernel
def pick_survivors(
    signatures: np.ndarray, buckets: NDArray[np.int32], needed: int, pinned: int, eligible: int
) -> tuple[Ints, Ints]:
    """For each signature, the first survivor that it matches (or -1), and in how many places they agree.

    A match shares a bucket and agrees in `needed` places. Only survivors are matched against, so a chain of small
    differences never joins its ends. The first `pinned` all survive, and only the first `eligible` can be matched.
    `buckets[band, row]` is any number below the count of rows.
    """
    bands, count = buckets.shape
    newest, older = np.full((bands, count), -1, np.int32), np.empty((bands, count), np.int32)
    compared_with = np.full(count, -1, np.int32)
    survivors, agreements = np.full(count, -1, np.int64), np.zeros(count, np.int64)
    for row in range(count):
        for band in range(bands if row >= pinned else 0):
            other, left = newest[band, buckets[band, row]], _COMPARED_PER_BUCKET
            while other >= 0 and left:
                if compared_with[other] != row:
                    compared_with[other] = row
                    agreed = _agreements(signatures[row], signatures[other])
                    if agreed >= needed and not 0 <= survivors[row] < other:
                        survivors[row], agreements[row] = other, agreed
                other, left = older[band, other], left - 1
        if survivors[row] < 0 and row < eligible:
            for band in range(bands):
                older[band, row] = newest[band, buckets[band, row]]
                newest[band, buckets[band, row]] = row
    return survivors, agreements


@inline
def _agreements(left: np.ndarray, right: np.ndarray) -> int:
    agreed = np.int32(0)
    for place in range(len(left)):
        agreed = np.int32(agreed + (left[place] == right[place]))
    return int(agreed)


@inline
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] >= 0 and parents[node] != node:
        parents[node] = parents[parents[node]]
        node = int(parents[node])
    return node


@kernel
def join(parents: np.ndarray, nodes: Ints, others: Ints) -> None:
    """Add links to a union-find forest, in which a node that has no link yet has the parent -1."""
    for index in range(len(nodes)):
        left, right = _root(parents, nodes[index]), _root(parents, others[index])
        parents[left] = parents[right] = min(left, right)


@kernel
def roots(parents: np.ndarray, nodes: Ints) -> Ints:
    found = np.empty(len(nodes), np.int64)
    for index in range(len(nodes)):
        found[index] = _root(parents, nodes[index])
    return found
