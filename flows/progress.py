"""How far a run is. The terminal's bar and the UI's both read it from here."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class Progress:
    def __init__(self) -> None:
        self.description = "Starting"
        self.total_bytes: int | None = None
        self.done_bytes = 0
        self.cancelled = threading.Event()

    def phase(self, description: str, total_bytes: int | None = None) -> None:
        """Begin a part of the run, whose size may be unknown."""
        self.description, self.total_bytes, self.done_bytes = description, total_bytes, 0

    def update(self, description: str, done_bytes: int) -> None:
        # Work that is done again after a crash does not move the bar back.
        self.description, self.done_bytes = description, max(self.done_bytes, done_bytes)

    def finish(self, summary: dict[str, Any]) -> None: ...


_current: ContextVar[Progress | None] = ContextVar("progress", default=None)


def current_progress() -> Progress:
    return _current.get() or Progress()


@contextmanager
def reporting_to(progress: Progress) -> Iterator[None]:
    token = _current.set(progress)
    try:
        yield
    finally:
        _current.reset(token)
