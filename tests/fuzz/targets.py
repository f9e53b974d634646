"""Every fuzzing target, as a function that runs one round from a random generator and a scratch folder."""

from functools import cache, partial

from tests.fuzz import steps
from tests.fuzz.files import PARSERS, mutated


@cache
def _samples(name, folder):
    return list(PARSERS[name][1](folder))


def _damaged_files(name, rng, folder):
    for _ in range(10):
        PARSERS[name][0](mutated(rng.choice(_samples(name, folder)), rng), folder)


TARGETS = {check.__name__: check for check in (steps.neighbours, steps.chains, steps.heuristics, steps.references)}
TARGETS |= {name: partial(_damaged_files, name) for name in PARSERS}
