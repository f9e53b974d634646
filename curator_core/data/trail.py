"""What steps decided about a batch's records. The ledger and the summary are made from it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from curator_core.data.texts import Texts
from curator_core.kernels.jit import Floats, Ints


@dataclass
class Rejection:
    rows: Ints
    step: str
    rule: str | None = None
    duplicate_of: Texts | None = None
    similarity: Floats | None = None


@dataclass
class Unreadable:
    """A record that never reached a step. One too large to hold has its place in the file instead of its bytes."""

    number: int
    cause: str
    raw: bytes = b""
    offset: int = 0
    length: int = 0


@dataclass
class Trail:
    step: str = ""
    """The label of the step at work."""
    rejections: list[Rejection] = field(default_factory=list)
    scores: dict[str, Floats] = field(default_factory=dict)
    """By ledger column: a number for every record, NaN where the step never saw it."""
    tallies: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By step: counts that add up across shards."""


def score_column(step: str, rule: str = "") -> str:
    return f"score_{step}_{rule}" if rule else f"score_{step}"
