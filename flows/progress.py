"""How a run tells whoever started it how far it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class Progress:
    """Listens and does nothing. The command line's version draws a bar."""

    def start(self, shards: int, input_bytes: int) -> None: ...

    def advance(self, shards: int, input_bytes: int) -> None: ...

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
