"""A list of four numbers for each thing found, for kernels that can't know beforehand how many there will be."""

import numpy as np

from curator_core.kernels.jit import Ints, inline, kernel


@kernel
def no_findings() -> list[np.int64]:
    return [np.int64(0) for _ in range(0)]


@inline
def add_finding(found: list[np.int64], first: int, second: int, third: int, fourth: int) -> None:
    found.append(np.int64(first))
    found.append(np.int64(second))
    found.append(np.int64(third))
    found.append(np.int64(fourth))


@kernel
def as_table(found: list[np.int64]) -> Ints:
    return np.array(found).reshape(-1, 4)
