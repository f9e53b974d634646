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
from curator_core.modules.limits import Limit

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
    tally: dict[str, Any]
    bytes_out: int
    rules: list[RuleSection]
    cleaning: Cleaning | None


def step_sections(
    steps: list[StepInfo], summary: dict[str, Any], tallies: Tallies, examples: Examples | None, redaction: Redaction
) -> list[StepSection]:
    counts = [dict.fromkeys(("rejected", "seconds", "bytes"), 0) | summary["steps"][step.label] for step in steps]
    sizes = [*(tally["bytes"] for tally in counts[1:]), summary["bytes_kept"]]
    return [
        StepSection(
            step,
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
    for (rule, count), name in zip(largest, names, strict=True):
        sections.append(RuleSection(name, count, examples=examples.removed(step.label, rule)))
    if rest := removed.total() - sum(count for _, count in largest):
        sections.append(RuleSection(f"{len(removed) - len(largest):,} other rules", rest))
    return sections


def commonest(counts: BeforeAfter, redaction: Redaction) -> list[tuple[str, int, int]]:
    """The values that lead before or after the run, then the rest in one row. The empty string stands for none."""
    leading = {value for side in (counts.before, counts.after) for value, _ in side.most_common(_VALUES * 2 // 3)}
    leading |= {value for value, _ in counts.before.most_common(_VALUES)}
    values = sorted(leading - {""}, key=lambda value: (-counts.before[value], value))
    if not values:
        return []
    names = redaction.strings(values)
    rows = [(name[:60], counts.before[value], counts.after[value]) for name, value in zip(names, values, strict=True)]
    rest = counts.before.keys() - leading - {""}
    rows.append((f"{len(rest):,} others", sum(counts.before[v] for v in rest), sum(counts.after[v] for v in rest)))
    rows.append(("not given", counts.before[""], counts.after[""]))
    return [row for row in rows if row[1]]


def lengths(tallies: Tallies) -> list[tuple[str, int, int]]:
    edges = [f"{n} B" if n < 1000 else f"{n // 1000} kB" if n < 10**6 else f"{n // 10**6} MB" for n in LENGTH_EDGES]
    names = [
        f"under {edges[0]}",
        *(f"{a} to {b}" for a, b in pairwise(edges)),
        f"{edges[-1]} or more",
    ]
    rows = list(zip(names, tallies.lengths_read.tolist(), tallies.lengths_kept.tolist(), strict=True))
    used = [index for index, (_, before, after) in enumerate(rows) if before or after]
    return rows[used[0] : used[-1] + 1] if used else []
