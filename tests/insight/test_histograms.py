import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curator_core.insight.charts import draw_histogram
from curator_core.insight.histograms import Histogram, scores_in
from curator_core.insight.steps import Score, StepInfo
from curator_core.insight.stops import choose_stops
from curator_core.insight.wording import number
from curator_core.modules.limits import Limit

NUMBERS = st.one_of(st.integers(-5, 200), st.floats(0, 1), st.floats(-1e18, 1e18), st.sampled_from([0.1, 0.25, 1.0]))
LIMITS = st.lists(st.builds(Limit, st.just("limit"), NUMBERS, st.booleans(), st.booleans()), max_size=2)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.one_of(NUMBERS, st.sampled_from([np.nan, np.inf])), max_size=30), LIMITS, st.integers(0, 30))
def test_counts_are_exact_at_every_stop_whatever_the_sample_showed(values, limits, sampled):
    values = np.array(values, float)
    histogram = Histogram(Score("", "score", tuple(limits)), values[:sampled])
    histogram.add(values[:7])
    histogram.add(values[7:])
    scores = values[~np.isnan(values)].tolist()
    assert histogram.stops == sorted(set(histogram.stops)) and len(histogram.stops) < 100
    for limit in limits:
        trials = [Limit("limit", stop, limit.is_minimum, limit.strict) for stop in histogram.stops]
        assert histogram.failing(limit).tolist() == [sum(not t.passes(score) for score in scores) for t in trials]
    assert histogram.outside() == sum(not all(limit.passes(score) for limit in limits) for score in scores)
    assert sum(histogram.bars()) == len(scores) and min(histogram.bars()) >= 0
    assert draw_histogram(histogram).svg.count('class="bar') == len(histogram.stops) + 1


@pytest.mark.parametrize("strict", [False, True])
def test_a_score_on_a_limit_is_drawn_on_the_side_of_its_fate(strict):
    values = np.array([1, 5, 5, 7, 10, 10, 10, 12.0])
    histogram = Histogram(Score("", "s", (Limit("low", 5, True, strict), Limit("high", 10, False, strict))), values)
    histogram.add(values)
    inside = histogram.bars()[histogram.stops.index(5) + 1 : histogram.stops.index(10) + 1]
    assert sum(inside) == (1 if strict else 6)


def test_an_integer_setting_is_offered_only_integers():
    stops, _ = choose_stops(np.linspace(2.5, 7.5, 50), [Limit("length", 3, True)])
    assert 3 in stops and all(type(stop) is int for stop in stops)


def test_a_rule_covers_only_documents_that_earlier_rules_let_through():
    step = StepInfo("F", "F", (Score("a", "a", ()), Score("b", "b", ())), None, None, (), False)
    columns = {"step": ["F", "F", "G", None], "rule": ["a", "b", "a", None], "a": [1.0] * 4, "b": [2.0] * 4}
    covered = {score.rule: (~np.isnan(values)).tolist() for score, values in scores_in(pa.table(columns), [step])}
    assert covered == {"a": [True] * 4, "b": [False, True, True, True]}


def test_a_score_is_never_rounded_across_its_limit():
    assert number(0.2000004, [Limit("most", 0.2, False)]) == "0.2000004"
    assert number(0.123456, [Limit("most", 0.2, False)]) == "0.1235"
