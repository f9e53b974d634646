"""Charts, as SVG with no script and no link in it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from curator_core.insight.histograms import Histogram
from curator_core.insight.wording import number

_WIDTH, _HEIGHT = 520, 190
_MOST_LABELS = 7
KEPT_COLOUR, REMOVED_COLOUR = "#3d78b8", "#d9622b"


@dataclass
class Drawing:
    svg: str
    first_stop: float
    last_stop: float
    """With `first_stop`, a share of the width: where a slider's ends belong."""


def draw_histogram(histogram: Histogram) -> Drawing:
    """Bar i ends at stop i. Heights go by the square root, so that the tail shows beside a tall bar at zero."""
    import pygal

    stops, bars, limits = histogram.stops, histogram.bars(), histogram.score.limits
    chart = pygal.Histogram(
        **_options(_WIDTH, _HEIGHT),
        css=[],
        show_legend=False,
        margin=6,
        margin_right=16,
        truncate_label=12,
        xrange=(-1, len(stops)),
        x_labels=[{"value": index, "label": label} for index, label in _labels(stops, histogram.by_ratio)],
        y_labels=[{"value": math.sqrt(level), "label": _short(level)} for level in _levels(max(bars))],
    )
    cuts = [(stops.index(limit.value), limit.is_minimum) for limit in limits]
    values = []
    for index, count in enumerate(bars):
        is_out = any(index <= cut if is_minimum else index > cut for cut, is_minimum in cuts)
        span = [number(stop) for stop in stops[max(index - 1, 0) : index + 1]]
        where = " to ".join(span) if len(span) == 2 else f"{'from' if index else 'up to'} {span[0]}"
        node = {"class": "bar out" if is_out else "bar"}
        values.append({"value": (math.sqrt(count), index - 1, index), "tooltip": f"{where}: {count:,}", "node": node})
    chart.add("", values)
    ends: list[float] = []

    def mark_limits(root: Any) -> Any:
        plot = root.find(".//g[@class='plot']")
        edges = [float(bar.get("x")) for bar in plot.iter("rect") if bar.get("class").startswith("bar")][1:]
        margin = float(plot.get("transform").partition("(")[2].partition(",")[0])
        ends.extend((margin + edge) / _WIDTH for edge in (edges[0], edges[-1]))
        for kind in "limit", "trial":
            for cut, _ in cuts:
                x, height = f"{edges[cut]:.1f}", plot.find("rect").get("height")
                plot.append(plot.makeelement("line", {"class": kind, "x1": x, "x2": x, "y1": "0", "y2": height}))
        return root

    return Drawing(_render(chart, ("defs", "desc"), mark_limits), *ends)


def draw_funnel(summary: dict[str, Any]) -> str:
    """A picture that stands alone: the documents that each step passed on and removed."""
    import pygal
    from pygal.style import Style

    steps = summary["steps"]
    labels = [f"{label}: {tally['documents']:,} in, {tally['rejected']:,} removed" for label, tally in steps.items()]
    passed = [tally["documents"] - tally["rejected"] for tally in steps.values()]
    removed = [tally["rejected"] for tally in steps.values()]
    sizes = dict.fromkeys(("label_font_size", "major_label_font_size", "legend_font_size"), 14)
    style = Style(
        background="white", font_family="sans-serif", colors=(KEPT_COLOUR, REMOVED_COLOUR), opacity=1, **sizes
    )
    chart = pygal.HorizontalStackedBar(
        **_options(760, 130 + 28 * len(steps)),
        style=style,
        explicit_size=True,
        legend_at_bottom=True,
        legend_at_bottom_columns=2,
        truncate_label=-1,
        order_min=0,
        min_scale=2,
        margin=10,
        max_scale=4,
        value_formatter=_short,
        x_labels=[f"Kept: {summary['kept']:,}", *labels[::-1]],
    )
    chart.add("Passed on", [summary["kept"], *passed[::-1]])
    chart.add("Removed", [0, *removed[::-1]])
    return _render(chart, ("script", "desc"))


def _options(width: int, height: int) -> dict[str, Any]:
    return {"width": width, "height": height, "js": [], "no_prefix": True, "disable_xml_declaration": True}


def _render(chart: Any, unwanted: Sequence[str], *edits: Callable[[Any], Any]) -> str:
    def tidy(root: Any) -> Any:
        root.attrib.pop("id")
        for parent in list(root.iter()):
            for child in list(parent):
                is_comment = not isinstance(child.tag, str)
                if is_comment or child.tag in unwanted or (child.tag == "title" and parent.get("class") != "histbar"):
                    parent.remove(child)
        return root

    for edit in (*edits, tidy):
        chart.add_xml_filter(edit)
    return chart.render(is_unicode=True)


def _labels(stops: Sequence[float], by_ratio: bool) -> list[tuple[int, str]]:
    """A limit far beyond the scores is the outermost stop, and dots show the break in the axis."""
    labels = {index: _short(stops[index]) for index in _roundest(stops, by_ratio)}
    last = len(stops) - 1
    if last > 2 and last in labels and stops[-1] - stops[-2] > 5 * (stops[-2] - stops[-3]):
        labels[last] = f"…{labels[last]}"
    if last > 2 and 0 in labels and stops[1] - stops[0] > 5 * (stops[2] - stops[1]):
        labels[0] = f"{labels[0]}…"
    return list(labels.items())


def _roundest(stops: Sequence[float], by_ratio: bool) -> list[int]:
    """The roundest stops that leave room for each other."""
    if by_ratio:
        order = sorted(range(len(stops)), key=lambda index: float(f"{stops[index]:e}".partition("e")[0]))
        order = [index for index in order if f"{stops[index]:e}".startswith(("1.00", "3.00"))]
    else:
        step = min((b - a for a, b in pairwise(stops)), default=1)
        decade = 10.0 ** math.floor(math.log10(step))
        choices = (
            [index for index, stop in enumerate(stops) if abs(math.remainder(stop / (factor * decade), 1)) < 1e-6]
            for factor in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000)
        )
        order = next((choice for choice in choices if len(choice) <= _MOST_LABELS + 1), [])
    chosen: list[int] = []
    for index in [*order, 0, len(stops) - 1]:
        if all(abs(index - other) * (_MOST_LABELS + 4) >= len(stops) for other in chosen):
            chosen.append(index)
    return sorted(chosen)


def _levels(tallest: int) -> list[float]:
    top = max(float(f"{tallest:.1g}"), 1)
    return sorted({0, *(round(float(f"{top * share:.1g}")) for share in (0.1, 0.4, 1))})


def _short(value: float) -> str:
    for suffix, unit in ("B", 1e9), ("M", 1e6), ("k", 1e3):
        if 1e12 > abs(value) >= unit and value % (unit / 10) == 0:
            return f"{value / unit:g}{suffix}"
    return f"{value:,g}"
