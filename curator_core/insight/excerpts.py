"""Short views of documents. They are cut after redaction, since half an address is not recognized."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from os.path import commonprefix

import numpy as np

from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.insight.redaction import Redaction
from curator_core.insight.replay import Replay, copy_of

_TOKENS = re.compile(r"\w+|.", re.DOTALL)
Piece = tuple[str, bool]
"""Some text, and whether it is part of a change."""


@dataclass
class Change:
    before: list[Piece] | None
    """None where it holds what the recipe redacts."""
    after: list[Piece]


def excerpt(text: str, length: int) -> str:
    text = text.strip()
    return text if len(text) <= length else text[:length].rstrip() + "…"


def changes(
    replay: Replay, redaction: Redaction, index: int, before: Batch, after: Batch, length: int
) -> list[Change | None]:
    """What a cleaner did to each document of two batches with the same documents. None where nothing shows."""
    step = replay.steps[index]
    assert step.rewrites is not None
    source, target = step.rewrites
    old, new = before.texts(source), after.texts(target)
    is_hidden = np.full(len(before), step.redacts)
    if redaction.labels:
        if not step.redacts:
            before = copy_of(redaction.documents(before, index))
            old = Texts.of(redaction.strings(before.texts(source).to_list()))
            before.set(source, old)
            # The cleaner gets redacted text, or it might disguise an address as `ann @ example . com`.
            after = after if replay.looks_across(index) else replay.rewrite(index, before)
        new = Texts.of(redaction.strings(redaction.documents(after, index + 1).texts(target).to_list()))
        # What came to light only through the cleaner is still there in its input.
        is_hidden |= new.differs_from(after.texts(target))
    found = [compare(*pair, length) for pair in zip(old.to_list(), new.to_list(), strict=True)]
    return [Change(None, c.after) if c and hide else c for c, hide in zip(found, is_hidden.tolist(), strict=True)]


def compare(before: str, after: str, length: int) -> Change | None:
    """Both texts from just ahead of their first difference, with the words that differ marked."""
    if before == after:
        return None
    start = max(0, len(commonprefix([before, after])) - length // 6)  # noqa: RUF071
    # Looking further than is shown finds where the texts meet again after a long cut.
    old, new = (_TOKENS.findall(text[start : start + 3 * length]) for text in (before, after))
    sides: tuple[list[Piece], list[Piece]] = [], []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        sides[0].append(("".join(old[old_start:old_end]), kind != "equal"))
        sides[1].append(("".join(new[new_start:new_end]), kind != "equal"))
    return Change(_cut(sides[0], start, len(before), length), _cut(sides[1], start, len(after), length))


def _cut(pieces: list[Piece], start: int, total: int, length: int) -> list[Piece]:
    shown, room = [("…", False)] if start else [], length
    for text, is_changed in pieces:
        if text and room > 0:
            shown.append((text[:room], is_changed))
            room -= len(text)
    return [*shown, ("…", False)] if total - start > length else shown
