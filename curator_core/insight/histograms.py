"""Exact counts of each score on either side of every stop."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.insight.steps import Score, StepInfo
from curator_core.insight.stops import choose_stops
from curator_core.kernels.jit import Floats, Ints
from curator_core.modules.limits import Limit


def scores_in(ledger: pa.Table, steps: Sequence[StepInfo]) -> Iterator[tuple[Score, Floats]]:
    """Each score of each row: NaN unless the document got as far as that rule.

    A step may work out all its scores at once, also for documents that one of its earlier rules removes.
    """
    for step in steps:
        stopped_at = np.full(ledger.num_rows, len(step.scores))
        if len(step.scores) > 1:
            rules = pc.if_else(pc.equal(ledger["step"], step.label), ledger["rule"], None)
            positions = pc.index_in(rules, pa.array([score.rule for score in step.scores]))
            stopped_at = positions.fill_null(len(step.scores)).to_numpy()
        for position, score in enumerate(step.scores):
            values = ledger[score.column].to_numpy()
            yield score, np.where(stopped_at >= position, values, np.nan) if position else values


class Histogram:
    def __init__(self, score: Score, sample: Floats) -> None:
        self.score = score
        self.stops, self.by_ratio = choose_stops(sample, score.limits)
        self.documents = 0
        self._below = np.zeros(len(self.stops), np.int64)
        self._up_to = np.zeros(len(self.stops), np.int64)

    def add(self, values: Floats) -> None:
        values = np.sort(values[~np.isnan(values)])
        self.documents += len(values)
        self._below += np.searchsorted(values, self.stops, "left")
        self._up_to += np.searchsorted(values, self.stops, "right")

    def failing(self, limit: Limit) -> Ints:
        """For each stop, how many documents would fail if it were the limit."""
        left = self._left_of(limit)
        return left if limit.is_minimum else self.documents - left

    def outside(self) -> int:
        """How many documents fail the run's own limits."""
        sides = {True: 0, False: 0}
        for limit in self.score.limits:
            failing = int(self.failing(limit)[self.stops.index(limit.value)])
            sides[limit.is_minimum] = max(sides[limit.is_minimum], failing)
        return min(self.documents, sum(sides.values()))

    def bars(self) -> list[int]:
        """The documents before the first stop, between each two, and after the last.

        A score that equals a stop goes to the side that it would be on if the nearest limit stood there.
        """
        left = self._below.copy()
        for limit in sorted(self.score.limits, key=lambda limit: limit.value):
            governed = np.array(self.stops) >= limit.value
            is_first = limit.value == min(other.value for other in self.score.limits)
            left = np.where(governed | is_first, self._left_of(limit), left)
        return np.diff([0, *left, self.documents]).tolist()

    def _left_of(self, limit: Limit) -> Ints:
        return self._below if limit.is_minimum != limit.strict else self._up_to
