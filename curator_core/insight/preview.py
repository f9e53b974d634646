"""A recipe's steps on a sample, in this process and in memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from curator_core.data.batch import Batch
from curator_core.data.cudf_bridge import import_gpu_library
from curator_core.data.trail import Rejection, Trail
from curator_core.errors import UsageError
from curator_core.insight.excerpts import Change, changes, excerpt, glimpse
from curator_core.insight.input_sample import InputSample, sample_input
from curator_core.insight.redaction import Redaction
from curator_core.insight.replay import Replay, copy_of
from curator_core.insight.steps import StepInfo
from curator_core.insight.tallies import plain_cause
from curator_core.io.formats import check_libraries
from curator_core.io.listing import Paths, list_inputs
from curator_core.modifiers.extract_text import ExtractText
from curator_core.modules.corpus_step import CorpusStep
from curator_core.recipe.checks import check_fields, check_recipe
from curator_core.recipe.model import Recipe, Step
from curator_core.run.steps import StepFailed, apply_steps, rehearse

_LENGTH = 200
# How much text is tried for each document asked for. Extracting a page costs far more than any other step.
_TEXT_BYTES, _PAGE_BYTES = 12_000, 1500


@dataclass
class Removed:
    id: str
    rule: str
    score: float | None
    duplicate_of: str | None
    text: str


@dataclass
class StepPreview:
    step: StepInfo
    documents: int
    looks_across: bool
    removed: Counter[str] = field(default_factory=Counter)
    """By rule."""
    changed: int = 0
    examples: list[Removed] = field(default_factory=list)
    changes: list[tuple[str, Change]] = field(default_factory=list)


@dataclass
class Preview:
    documents: int
    is_whole_input: bool
    unreadable: Counter[str]
    faults: list[str]
    steps: list[StepPreview]
    kept: int


def preview(recipe: Recipe, inputs: Paths, size: int = 1000, seed: int = 0, examples: int = 3) -> Preview:
    check_recipe(recipe)
    if any(step.module.input_backend == "cudf" for step in recipe.steps):
        import_gpu_library("cudf")
    files = list_inputs(inputs)
    check_libraries(file.name for file in files)
    is_slow = any(isinstance(step.module, ExtractText) for step in recipe.steps)
    text_bytes = max(size, 1000) * (_PAGE_BYTES if is_slow else _TEXT_BYTES)
    sample = sample_input(files, recipe, size, text_bytes, seed)
    trial = _Trial(recipe, sample, examples, seed)
    faults = trial.redaction.strings(sample.faults or ([] if sample.batches else sample.unreadable[:1]))
    if not sample.batches:
        raise UsageError(f"The input has no document to preview{f': {faults[0]}' if faults else '.'}")
    check_fields(recipe, sample.batches)
    documents = sum(map(len, sample.batches))
    try:
        rehearse(recipe.steps, copy_of(max(sample.batches, key=len)), trial.fields)
        steps = [trial.take_step(index, step) for index, step in enumerate(recipe.steps)]
    except StepFailed as error:
        raise UsageError(
            trial.redaction.strings_or([str(error)], str(error).partition(" ")[0] + " failed.")[0]
        ) from None
    unreadable = Counter(map(plain_cause, sample.unreadable))
    faults = list(map(plain_cause, faults))
    return Preview(documents, sample.is_whole_input, unreadable, faults, steps, sum(map(len, sample.batches)))


class _Trial:
    def __init__(self, recipe: Recipe, sample: InputSample, examples: int, seed: int) -> None:
        self._batches, self._examples, self._random = sample.batches, examples, np.random.default_rng(seed)
        self._replay = Replay.of_recipe(recipe)
        self.redaction = Redaction(self._replay)
        self.fields = tuple(dict.fromkeys(name for batch in sample.batches for name in batch.fields()))

    def take_step(self, index: int, step: Step) -> StepPreview:
        batches = [batch for batch in self._batches if len(batch)]
        befores = list(map(copy_of, batches))
        outcome = StepPreview(self._replay.steps[index], sum(map(len, batches)), self._replay.looks_across(index))
        for batch in batches:
            batch.trail = Trail(step.label)
        if isinstance(step.module, CorpusStep) and batches:
            step.module.process_together(batches)
        else:
            for batch in batches:
                apply_steps([step], batch, self.fields)
        self._note_removed(index, outcome, befores, batches)
        if outcome.step.rewrites:
            self._note_changes(index, outcome, befores, batches)
        return outcome

    def _note_removed(self, index: int, outcome: StepPreview, befores: list[Batch], afters: list[Batch]) -> None:
        by_rule: dict[str, list[tuple[Batch, Batch, Rejection, int]]] = defaultdict(list)
        for before, after in zip(befores, afters, strict=True):
            for rejection in after.trail.rejections:
                by_rule[rejection.rule or ""] += [(before, after, rejection, n) for n in range(len(rejection.rows))]
        rules = sorted(by_rule, key=lambda rule: -len(by_rule[rule]))
        names = dict(zip(rules, self.redaction.strings(rules), strict=True))
        for rule in rules:
            outcome.removed[names[rule]] += len(by_rule[rule])
        # One of each rule, commonest first, before a second of any.
        picks = [
            (turn, rank, by_rule[rule][pick])
            for rank, rule in enumerate(rules)
            for turn, pick in enumerate(self._random.permutation(len(by_rule[rule]))[: self._examples])
        ]
        for _, rank, (before, after, rejection, n) in sorted(picks, key=lambda pick: pick[:2])[: self._examples]:
            rule, row = rules[rank], rejection.rows[n : n + 1]
            document = before.subset(np.searchsorted(before.rows, row))
            score = outcome.step.score_of(rule)
            values = after.trail.scores.get(score.column) if score else None
            value = None if values is None or np.isnan(values[row[0]]) else float(values[row[0]])
            survivor = None
            if rejection.duplicate_of is not None:
                survivor = self.redaction.strings(rejection.duplicate_of.take(np.array([n])).to_list())[0]
            text = glimpse(self.redaction.documents(document, index).texts().to_list()[0], _LENGTH)
            outcome.examples.append(Removed(self._name(document), names[rule], value, survivor, text))

    def _note_changes(self, index: int, outcome: StepPreview, befores: list[Batch], afters: list[Batch]) -> None:
        assert outcome.step.rewrites is not None
        source, target = outcome.step.rewrites
        found = []
        for before, after in zip(befores, afters, strict=True):
            before = before.subset(np.searchsorted(before.rows, after.rows))
            differing = np.flatnonzero(after.texts(target).differs_from(before.texts(source))) if len(after) else ()
            found += [(before, after, position) for position in differing]
        outcome.changed = len(found)
        for pick in self._random.permutation(len(found))[: self._examples]:
            before, after = (batch.subset(np.array(found[pick][2:])) for batch in found[pick][:2])
            if change := changes(self._replay, self.redaction, index, before, after, _LENGTH)[0]:
                outcome.changes.append((self._name(before), change))

    def _name(self, document: Batch) -> str:
        return excerpt(self.redaction.strings(document.ids().to_list())[0], 80)
