"""A bound on a score, declared once for the filter, the ledger and the report."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Limit:
    """Documents pass while their score is at least (or at most) the value of `setting`."""

    setting: str
    value: float
    is_minimum: bool
    strict: bool = False
    """Whether a score equal to the value fails."""

    def passes(self, scores: Any) -> Any:
        if self.is_minimum:
            return scores > self.value if self.strict else scores >= self.value
        return scores < self.value if self.strict else scores <= self.value


def at_least(step: object, setting: str, *, strict: bool = False) -> Limit:
    return Limit(setting, getattr(step, setting), True, strict)


def at_most(step: object, setting: str, *, strict: bool = False) -> Limit:
    return Limit(setting, getattr(step, setting), False, strict)
