"""Round numbers that span a score's values. They are a histogram's edges and the limits that its sliders offer."""

import math
from collections.abc import Sequence

import numpy as np

from curator_core.kernels.jit import Floats
from curator_core.modules.limits import Limit

_MOST_STOPS = 60
_PER_DECADE = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_MOST_DECADES = 7


def choose_stops(values: Floats, limits: Sequence[Limit]) -> tuple[list[float], bool]:
    """The stops, which include the limits, and whether they are spaced by ratio."""
    bounds = [limit.value for limit in limits]
    values = values[np.isfinite(values)]
    # A limit that is an integer may be of a setting that takes nothing else.
    is_whole = any(isinstance(bound, int) for bound in bounds) or (len(values) > 0 and not np.any(values % 1))
    is_whole = is_whole and not all(isinstance(bound, float) for bound in bounds or [0])
    values = values if len(values) else np.array(bounds or [0], float)
    low, middle, high = np.quantile(values, [0.002, 0.5, 0.998], method="nearest").tolist()
    by_ratio = low >= 0 and high >= 100 and high > 8 * middle
    stops = _by_ratio(low, high, bounds) if by_ratio else _evenly(low, high, bounds, is_whole, values)
    if is_whole:
        stops = sorted({round(stop) for stop in stops})
    for bound in bounds:
        nearest = min(stops, key=lambda stop: abs(stop - bound))
        if stops[0] < bound < stops[-1] and nearest not in bounds:
            stops.remove(nearest)
        stops = sorted({bound, *stops})
    return stops, by_ratio


def _by_ratio(low: float, high: float, bounds: list[float]) -> list[float]:
    near = [bound for bound in bounds if 0 < bound < 100 * high]
    high = max([high, *(2 * bound for bound in near)])
    least = max(min([low, *(bound / 2 for bound in near)]), 1, high / 10**_MOST_DECADES)
    decades = range(math.floor(math.log10(least)), math.ceil(math.log10(high)) + 1)
    stops = [_rounded(factor * 10.0**decade) for decade in decades for factor in _PER_DECADE]
    return [stop for stop in stops if least / 1.3 < stop < high * 1.3]


def _evenly(low: float, high: float, bounds: list[float], is_whole: bool, values: Floats) -> list[float]:
    width = high - low
    near = [bound for bound in bounds if not width or low - 4 * width <= bound <= high + 4 * width]
    room = (max([high, *near]) - min([low, *near])) / 5 or abs(high) / 2 or 1
    low, high = min([low, *((b - room) for b in near)]), max([high, low + room, *((b + room) for b in near)])
    if min([values.min(), *bounds]) >= 0:
        low = 0 if low < high / 4 else low
        if max([values.max(), *bounds]) <= 1 and not is_whole and low < 1:
            high = min(high, 1)
    decade = 10.0 ** math.floor(math.log10((high - low) / _MOST_STOPS))
    step = next(factor * decade for factor in (1, 2, 5, 10) if (high - low) / (factor * decade) <= _MOST_STOPS)
    step = max(step, 1) if is_whole else step
    return sorted({_rounded(index * step) for index in range(math.floor(low / step), math.ceil(high / step) + 1)})


def _rounded(value: float) -> float:
    return float(f"{value:.12g}")
