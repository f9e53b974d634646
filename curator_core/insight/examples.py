"""Choosing a report's examples from the sample's ledger, and giving them their text."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.batch import Batch
from curator_core.insight.duplicates import Group
from curator_core.insight.excerpts import Change, changes, excerpt, glimpse
from curator_core.insight.histograms import scores_in
from curator_core.insight.makeup import BeforeAfter
from curator_core.insight.redaction import Redaction
from curator_core.insight.replay import NotReproducible, Replay
from curator_core.insight.sample import Sample
from curator_core.insight.steps import Score
from curator_core.kernels.jit import Floats, Ints, Mask
from curator_core.modules.limits import Limit

_EACH = 2
_CHANGES = 3
_LENGTH = 600
_TRIED_ROWS, _TRIED_BYTES = 2000, 6 << 20


@dataclass
class Example:
    id: str
    """Its place, if the recipe redacts its id."""
    place: str
    score: float | None = None
    text: str | None = None
    """None until the document has been read."""
    change: Change | None = None


@dataclass
class Cleaning:
    tried: int = 0
    changed: int = 0
    examples: list[Example] = field(default_factory=list)
    looks_across: bool = False
    obstacle: str | None = None


class Examples:
    """Examples are asked for first, and get their text as `fill` is given the sample's documents."""

    def __init__(self, sample: Sample, replay: Replay, redaction: Redaction) -> None:
        rows = sample.rows
        self._rows, self._replay, self._redaction = rows, replay, redaction
        self._labels = [step.label for step in replay.steps]
        self._scores = {score.column: values for score, values in scores_in(rows, replay.steps)}
        self._last_step = pc.index_in(rows["step"], pa.array(self._labels, pa.string())).fill_null(1 << 30).to_numpy()
        self._wanted: dict[int, dict[int, list[Example]]] = defaultdict(lambda: defaultdict(list))
        """By the step whose input is shown, then by row."""
        self._order = np.random.default_rng(0).permutation(rows.num_rows)
        tried = self._order[:_TRIED_ROWS]
        self._tried = tried[: np.searchsorted(np.cumsum(sample.sizes[tried]), _TRIED_BYTES) + 1]
        self._is_kept = pc.equal(rows["fate"], "kept").to_numpy()
        self._identifier = next((step for step in replay.steps if step.class_name == "LanguageFilter"), None)
        self.languages = BeforeAfter()
        """Empty unless the recipe has a step that tells them."""
        self.cleanings = {step.label: Cleaning() for step in replay.steps if step.rewrites}

    def around(self, label: str, score: Score, limit: Limit) -> tuple[list[Example], list[Example]]:
        """The documents nearest to a limit that pass, and those that fail."""
        values = self._scores[score.column]
        passing = np.logical_and.reduce([each.passes(values) for each in score.limits])
        inside, outside = (
            self._want(label, self._nearest(values, mask, limit.value), values)
            for mask in (passing, ~limit.passes(values) & ~np.isnan(values))
        )
        return inside, outside

    def removed(self, label: str, rule: str) -> list[Example]:
        mask = self._where(step=label) & pc.equal(self._rows["rule"].fill_null(""), rule).to_numpy()
        score = self._replay.steps[self._labels.index(label)].score_of(rule)
        return self._want(label, self._order[mask[self._order]][:_EACH], self._scores[score.column] if score else None)

    def member_of(self, group: Group) -> list[Example]:
        """A copy, since an id alone may not tell which document survived."""
        return self._want(group.step, np.flatnonzero(self._where(step=group.step, duplicate_of=group.survivor))[:1])

    def fill(self, rows: Ints, batch: Batch) -> None:
        wanted = [row for by_row in self._wanted.values() for row in by_row]
        chosen = np.flatnonzero(np.isin(rows, [*wanted, *(self._tried if self.cleanings or self._identifier else ())]))
        if not len(chosen):
            return
        places = np.zeros(len(batch.records), np.int64)
        places[batch.rows] = rows
        for index, before, after in self._replay.stages(batch.subset(chosen), self._last_step[rows[chosen]]):
            rows = places[before.rows]
            positions = np.flatnonzero(np.isin(rows, list(self._wanted[index])))
            if len(positions):
                texts = self._redaction.documents(before.subset(positions), index).texts().to_list()
                for row, text in zip(rows[positions].tolist(), texts, strict=True):
                    for example in self._wanted[index][row]:
                        example.text = glimpse(text, _LENGTH)
            if self._replay.steps[index] is self._identifier:
                self._note_languages(index, rows, before)
            if isinstance(after, NotReproducible):
                self.cleanings[self._labels[index]].obstacle = str(after)
            elif self._replay.steps[index].rewrites:
                self._note_changes(index, rows, before, after)

    def _note_languages(self, index: int, rows: Ints, batch: Batch) -> None:
        with suppress(NotReproducible):
            identifier: Any = self._replay.module(index)
            tried = np.flatnonzero(np.isin(rows, self._tried))
            languages, _ = identifier.identify(batch.texts(identifier.text_field).take(tried))
            self.languages.add([language or "" for language in languages], self._is_kept[rows[tried]])

    def _note_changes(self, index: int, rows: Ints, before: Batch, after: Batch) -> None:
        step = self._replay.steps[index]
        assert step.rewrites is not None
        cleaning, (source, target) = self.cleanings[step.label], step.rewrites
        tried = np.isin(rows, self._tried) & (self._last_step[rows] > index)
        changed = np.flatnonzero(tried & after.texts(target).differs_from(before.texts(source)))
        cleaning.looks_across = self._replay.looks_across(index)
        cleaning.tried += int(tried.sum())
        cleaning.changed += len(changed)
        shown = changed[: _CHANGES - len(cleaning.examples)]
        if len(shown):
            views = changes(self._replay, self._redaction, index, before.subset(shown), after.subset(shown), _LENGTH)
            for row, change in zip(rows[shown].tolist(), views, strict=True):
                if change:
                    cleaning.examples.append(self._example(row))
                    cleaning.examples[-1].change = change

    def _where(self, **values: str) -> Mask:
        masks = [pc.equal(self._rows[name], value).fill_null(False).to_numpy() for name, value in values.items()]
        return np.logical_and.reduce(masks)

    def _nearest(self, values: Floats, mask: Mask, target: float) -> Ints:
        rows = self._order[mask[self._order]]
        return rows[np.argsort(np.abs(values[rows] - target), kind="stable")[:_EACH]]

    def _want(self, label: str, rows: Ints, values: Floats | None = None) -> list[Example]:
        examples = []
        for row in rows.tolist():
            examples.append(self._example(row))
            if values is not None and not np.isnan(values[row]):
                examples[-1].score = float(values[row])
            self._wanted[self._labels.index(label)][row].append(examples[-1])
        return examples

    def _example(self, row: int) -> Example:
        name, file, record = (self._rows[column][row].as_py() for column in ("id", "file", "record"))
        place = f"{file}:{record}"
        is_shown = self._redaction.strings_or([name], place) == [name]
        return Example(excerpt(name, 80) if is_shown else place, place)
