"""A recipe's steps as the manifest describes them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from curator_core.modules.limits import Limit


class Score(msgspec.Struct, frozen=True):
    rule: str
    column: str
    limits: tuple[Limit, ...]


class StepInfo(msgspec.Struct, frozen=True):
    label: str
    class_name: str = msgspec.field(name="class")
    scores: tuple[Score, ...]
    settings: dict[str, Any] | None
    """None unless the step is built in and can be made again from them."""
    rewrites: tuple[str, str] | None
    """For a cleaner, the field that it reads and the one that it writes."""
    removes: tuple[str, ...]
    redacts: bool

    def score_of(self, rule: str | None) -> Score | None:
        return next((score for score in self.scores if score.rule == (rule or "")), None)


def read_steps(descriptions: Sequence[dict[str, Any]]) -> list[StepInfo]:
    def score(rule: str, column: str, limits: list[dict[str, Any]]) -> Score:
        # An infinite limit is stored as null. Not converting the others keeps an integer one an integer.
        return Score(rule, column, tuple(Limit(**limit) for limit in limits if limit["value"] is not None))

    return [
        msgspec.structs.replace(
            msgspec.convert({**step, "scores": []}, StepInfo), scores=tuple(score(**s) for s in step["scores"])
        )
        for step in msgspec.json.decode(msgspec.json.encode(descriptions))
    ]
