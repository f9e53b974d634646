"""What a recipe says about its own runs: where they read and write, when, and how long a shard may stall."""

import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import msgspec

from curator_core.errors import UsageError, unknown
from curator_core.io.storage import refuse_credentials
from curator_core.recipe.loading import locate_recipe, read_recipe_file

DEFAULT_SHARD_TIMEOUT = 1800.0
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_INTERVAL = re.compile(r"(\d+(?:\.\d+)?) *(|s|m|h|d|(?:sec|second|min|minute|hour|day)s?)")
_EXAMPLES = '{cron: "0 2 * * *", timezone: Europe/Berlin} or {interval: 15m}'


@dataclass(frozen=True)
class Schedule:
    cron: str | None = None
    timezone: str = "UTC"
    interval: timedelta | None = None

    def __str__(self) -> str:
        return f"every {self.interval}" if self.interval else f"{self.cron} ({self.timezone})"


@dataclass(frozen=True)
class Standing:
    description: str
    input: str | None
    output: str | None
    schedule: Schedule | None
    shard_timeout: float


class _ScheduleEntry(msgspec.Struct, forbid_unknown_fields=True):
    cron: str | None = None
    timezone: str = "UTC"
    interval: str | float | None = None


def read_standing(reference: str) -> Standing:
    path = locate_recipe(reference)[0]
    spec = read_recipe_file(path)
    refuse_credentials(spec.input, spec.output)
    try:
        schedule = None if spec.schedule is None else _schedule(spec.schedule)
    except ValueError as error:
        raise UsageError(f"The schedule in {path.name} is not valid: {error} Write {_EXAMPLES}.") from error
    if schedule and not (spec.input and spec.output):
        raise UsageError(f"{path.name} has a schedule, so it needs an input and an output too.")
    timeout = DEFAULT_SHARD_TIMEOUT if spec.shard_timeout is None else spec.shard_timeout
    return Standing(spec.description, _beside(path, spec.input), _beside(path, spec.output), schedule, timeout)


def _beside(recipe: Path, path: str | None) -> str | None:
    return path if not path or "://" in path else str(recipe.parent / Path(path).expanduser())


def _schedule(given: Any) -> Schedule:
    if not isinstance(given, dict):
        given = {"cron" if len(str(given).split()) >= 5 or str(given).startswith("@") else "interval": given}
    try:
        entry = msgspec.convert(given, _ScheduleEntry)
    except msgspec.ValidationError as error:
        raise ValueError(f"{error}.") from error
    if entry.timezone not in available_timezones():
        raise unknown("time zone", entry.timezone, sorted(available_timezones()))
    if (entry.cron is None) == (entry.interval is None):
        raise ValueError("It takes either cron or interval.")
    if entry.cron is not None:
        from prefect.schedules import Cron

        try:
            Cron(entry.cron)
        except ValueError as error:
            raise ValueError(f"{entry.cron!r} is not a cron expression.") from error
        return Schedule(entry.cron, entry.timezone)
    match = _INTERVAL.fullmatch(str(entry.interval).strip().lower())
    seconds = float(match[1]) * _SECONDS[match[2][:1] or "s"] if match else 0
    if seconds < 1:
        raise ValueError(f"{entry.interval!r} is not an interval of a second or more.")
    return Schedule(timezone=entry.timezone, interval=timedelta(seconds=seconds))
