"""The parts of a report, ready for its template."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from curator_core.insight.charts import Drawing, draw_histogram
from curator_core.insight.examples import Cleaning, Example, Examples
from curator_core.insight.histograms import Histogram
from curator_core.insight.makeup import BeforeAfter
from curator_core.insight.options import options_for
from curator_core.insight.redaction import Redaction
from curator_core.insight.steps import Score, StepInfo
from curator_core.insight.tallies import LENGTH_EDGES, Tallies
from curator_core.insight.wording import count
from curator_core.modules.limits import Limit
from curator_core.recipe.catalog import purpose_of
from curator_core.recipe.registry import built_in_steps

_OTHER_RULES = 10
_VALUES = 10


@dataclass
class Slider:
    limit: Limit
    failed: int
    failing: list[int]
    options: list[str | None]
    """With `failing`, an entry for each stop: the option that sets it."""
    shared_with: list[str]
    """The step's other rules that this setting limits."""
    inside: list[Example]
    outside: list[Example]


@dataclass
class RuleSection:
    name: str
    removed: int
    score: Score | None = None
    histogram: Histogram | None = None
    drawing: Drawing | None = None
    sliders: list[Slider] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    """Of removed documents, where there is no limit to be near."""


@dataclass
class StepSection:
    step: StepInfo
    purpose: str
    tally: dict[str, Any]
    bytes_out: int
    rules: list[RuleSection]
    cleaning: Cleaning | None


@dataclass
class Row:
    name: str
    before: int
    after: int
    has_bar: bool = True


def step_sections(
    steps: list[StepInfo], summary: dict[str, Any], tallies: Tallies, examples: Examples | None, redaction: Redaction
) -> list[StepSection]:
    counts = [dict.fromkeys(("rejected", "seconds", "bytes"), 0) | summary["steps"][step.label] for step in steps]
    kinds = built_in_steps()
    sizes = [*(tally["bytes"] for tally in counts[1:]), summary["bytes_kept"]]
    return [
        StepSection(
            step,
            purpose_of(kinds[step.class_name]) if step.settings is not None and step.class_name in kinds else "",
            tally,
            size,
            _rule_sections(step, tallies, examples, redaction) if examples else [],
            examples.cleanings.get(step.label) if examples else None,
        )
        for step, tally, size in zip(steps, counts, sizes, strict=False)
    ]


def _rule_sections(step: StepInfo, tallies: Tallies, examples: Examples, redaction: Redaction) -> list[RuleSection]:
    removed, sections = Counter(tallies.removed[step.label]), []
    for score in step.scores:
        section = RuleSection(score.rule, removed.pop(score.rule, 0), score)
        histogram = tallies.histograms[score.column]
        if histogram.documents:
            section.histogram, section.drawing = histogram, draw_histogram(histogram)
            for limit in score.limits:
                options = options_for(step, score, limit, histogram.stops)
                failing, near = histogram.failing(limit).tolist(), examples.around(step.label, score, limit)
                failed = failing[histogram.stops.index(limit.value)]
                shared = [other.rule for other in step.scores if other is not score and limit in other.limits]
                shared = [] if isinstance((step.settings or {}).get(limit.setting), list) else shared
                section.sliders.append(Slider(limit, failed, failing, options, shared, *near))
        if not section.sliders:
            section.examples = examples.removed(step.label, score.rule)
        if section.histogram or section.removed:
            sections.append(section)
    largest = removed.most_common(_OTHER_RULES)
    names = redaction.strings_or([rule for rule, _ in largest], "a rule")
    for (rule, amount), name in zip(largest, names, strict=True):
        sections.append(RuleSection(name, amount, examples=examples.removed(step.label, rule)))
    if rest := removed.total() - sum(amount for _, amount in largest):
        sections.append(RuleSection(f"{len(removed) - len(largest):,} other rules", rest))
    return sections


def commonest(counts: BeforeAfter, redaction: Redaction) -> list[Row]:
    """The values that lead before or after the run, then the rest in one row. The empty string stands for none."""
    leading = {value for value, _ in (*counts.before.most_common(_VALUES), *counts.after.most_common(_VALUES // 2))}
    values = sorted(leading - {""}, key=lambda value: (-counts.before[value], value))
    if not values:
        return []
    names = redaction.strings(values)
    rows = [
        Row(name[:60], counts.before[value], counts.after[value]) for name, value in zip(names, values, strict=True)
    ]
    rest = counts.before.keys() - leading - {""}
    others = count(len(rest), "other")
    rows.append(Row(others, sum(counts.before[v] for v in rest), sum(counts.after[v] for v in rest), has_bar=False))
    rows.append(Row("not given", counts.before[""], counts.after[""], has_bar=False))
    return [row for row in rows if row.before]


def lengths(tallies: Tallies) -> list[Row]:
    edges = [f"{n} B" if n < 1000 else f"{n // 1000} kB" if n < 10**6 else f"{n // 10**6} MB" for n in LENGTH_EDGES]
    names = [
        f"under {edges[0]}",
        *(f"{a} to {b}" for a, b in pairwise(edges)),
        f"{edges[-1]} or more",
    ]
    rows = list(map(Row, names, tallies.lengths_read.tolist(), tallies.lengths_kept.tolist()))
    used = [index for index, row in enumerate(rows) if row.before or row.after]
    return rows[used[0] : used[-1] + 1] if used else []
