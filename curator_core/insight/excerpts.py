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

_LINES = re.compile(r"[^\n]*\n|[^\n]+")
# Comparing repetitive text takes up to cubic time.
_MOST_UNITS = 300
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


def glimpse(text: str, length: int) -> str:
    """On one line, the start and a piece from the middle: a web page starts with its menu."""
    middle = len(text) // 2
    if middle < 2 * length:
        return excerpt(_flat(text), length)
    rest = _flat(text[middle : middle + 2 * length])
    start, rest = _flat(text[: 2 * length])[: length // 6], rest[rest.find(" ", 0, 30) + 1 :]
    return excerpt(f"{start.rpartition(' ')[0] or start} […] {rest[: length - len(start)]}…", length)


def _flat(text: str) -> str:
    return " ↵ ".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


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
    same = len(commonprefix([before, after]))  # noqa: RUF071
    start = max(0, same - length // 8)
    start = before.find(" ", start, same) + 1 or start if start else 0
    # Looking further than is shown finds where the texts meet again after a long cut.
    old, new = (text[start : start + 10 * length] for text in (before, after))
    blocks, passed = [], 0
    for old_lines, new_lines, is_changed in _blocks(_LINES, old, new):
        is_reworded = is_changed and old_lines and new_lines and passed < length
        blocks += _word_blocks(old_lines, new_lines) if is_reworded else [(old_lines, new_lines, is_changed)]
        passed += min(len(old_lines), len(new_lines))
    return Change(
        _cut([(text, is_changed) for text, _, is_changed in blocks], start, len(before), length),
        _cut([(text, is_changed) for _, text, is_changed in blocks], start, len(after), length),
    )


def _blocks(units: re.Pattern[str], before: str, after: str) -> list[tuple[str, str, bool]]:
    old, new = units.findall(before)[:_MOST_UNITS], units.findall(after)[:_MOST_UNITS]
    return [
        ("".join(old[old_start:old_end]), "".join(new[new_start:new_end]), kind != "equal")
        for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes()
    ]


def _word_blocks(before: str, after: str) -> list[tuple[str, str, bool]]:
    """Lines that have little in common, such as HTML and its text, are marked whole."""
    blocks = _blocks(_TOKENS, before, after)
    old, new = sum(len(block[0]) for block in blocks), sum(len(block[1]) for block in blocks)
    if 3 * sum(len(text) for text, _, is_changed in blocks if not is_changed) < max(old, new):
        return [(before, after, True)]
    return [*blocks, (before[old:], after[new:], True)]


def _cut(pieces: list[Piece], start: int, total: int, length: int) -> list[Piece]:
    shown, room = [("…", False)] if start else [], length
    for text, is_changed in pieces:
        if text and room > 0:
            shown.append((text[:room], is_changed))
            room -= len(text)
    return [*shown, ("…", False)] if total - start > length - max(room, 0) else shown
