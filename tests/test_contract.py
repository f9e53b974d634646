"""Every built-in step, found as a recipe would find it, goes through the same checks."""

import pandas as pd
import pytest

from curator_core.filters import DocumentFilter
from curator_core.modules.base import BatchStep
from curator_core.recipe.registry import built_in_steps
from curator_core.testing import check_long_texts, check_step
from tests.required_settings import required_settings

FIELDS = {"url": "https://example.com/page", "lang": "en"}


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    return required_settings(tmp_path_factory.mktemp("contract"))


@pytest.mark.parametrize("name", built_in_steps())
def test_built_in_step(name, arguments):
    step = built_in_steps()[name](**arguments.get(name, {}))
    check_step(step, **FIELDS)
    check_long_texts(step, **FIELDS)


class LongerThanAverage(DocumentFilter):
    def score_batch(self, batch, field):
        sizes = batch.texts(field).len_bytes
        return pd.Series(sizes - sizes.mean())

    def score_document(self, text):
        return 0

    def keep_document(self, score):
        return score >= 0


class Undeclared(BatchStep):
    def process(self, batch):
        batch.set("size", batch.texts().len_bytes)


@pytest.mark.parametrize(("step", "fault"), [(LongerThanAverage(), "among others"), (Undeclared(), "than it declares")])
def test_checks_catch_faulty_steps(step, fault):
    with pytest.raises(AssertionError, match=fault):
        check_step(step)
