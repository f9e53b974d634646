"""Numbers, limits and commands in words, the same in the terminal and in the report."""

import shlex
from collections.abc import Sequence

from curator_core.modules.limits import Limit
from curator_core.run.state import Invocation

_LISTED_INPUTS = 50


def number(value: float, limits: Sequence[Limit] = ()) -> str:
    """Four digits, or as many more as it takes to show on which side of each limit the value lies."""
    if abs(value) < 1e15 and value == int(value):
        return f"{int(value):,}"
    digits = 4
    while digits < 17 and any(limit.passes(float(f"{value:.{digits}g}")) != limit.passes(value) for limit in limits):
        digits += 1
    return f"{float(f'{value:.{digits}g}'):,}".removesuffix(".0")


def _relation(limit: Limit) -> str:
    if limit.is_minimum:
        return "above" if limit.strict else "at least"
    return "below" if limit.strict else "at most"


def requirement(limits: Sequence[Limit]) -> str:
    return " and ".join(f"{_relation(limit)} {limit.value:,}".removesuffix(".0") for limit in limits)


def share(part: float, whole: float) -> str:
    if not whole:
        return "–"
    text = f"{part / whole:.1%}"
    return "<0.1%" if part and text == "0.0%" else ">99.9%" if part < whole and text == "100.0%" else text


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"


def command(asked: Invocation, output: str) -> str:
    """The command that starts such a run."""
    # A shell may have expanded a glob to more paths than anyone would read.
    inputs = [*map(shlex.quote, asked.inputs[:_LISTED_INPUTS]), *["…"] * (len(asked.inputs) > _LISTED_INPUTS)]
    options = [("--set", override) for override in asked.overrides]
    options += [("--format", asked.output_format)] if asked.output_format != "jsonl" else []
    options += [("--cluster", asked.cluster)] if asked.cluster else []
    lines = [f"curate run {shlex.quote(str(asked.recipe))}", *inputs, *map(shlex.join, [*options, ("-o", output)])]
    return " \\\n  ".join(lines)
