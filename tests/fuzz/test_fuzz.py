"""A few seeded rounds of each target. `python -m tests.fuzz` runs one for longer, with bounds checks."""

import random

import pytest

from tests.fuzz.targets import TARGETS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("name", TARGETS)
def test_seeded_rounds(name, folder):
    for seed in range(5):
        TARGETS[name](random.Random(seed), folder)
