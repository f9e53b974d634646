import shlex

import pytest

from curator_core.insight.options import options_for
from curator_core.insight.replay import Replay
from curator_core.recipe.loading import load_recipe


@pytest.mark.parametrize("name", ["fineweb", "english"])
def test_every_option_offered_moves_its_own_limit(name):
    for index, step in enumerate(Replay.of_recipe(load_recipe(name)).steps):
        for score, limit in ((each, limit) for each in step.scores for limit in each.limits):
            stop = limit.value + 1 if isinstance(limit.value, int) else limit.value / 2 or 0.01
            (option,) = options_for(step, score, limit, [stop])
            moved = load_recipe(name, shlex.split(option)[1:]).steps[index].module.limits()[score.rule]
            assert (limit.setting, stop) in [(other.setting, other.value) for other in moved]


def test_a_value_that_switches_a_rule_off_is_not_offered():
    step = next(s for s in Replay.of_recipe(load_recipe("fineweb")).steps if s.label == "GopherRepetitionFilter")
    score = step.score_of("dup_line_frac")
    assert options_for(step, score, score.limits[0], [0, 0.5]) == [None, f"--set {step.label}.dup_line_frac=0.5"]
