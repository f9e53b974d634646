"""What each worker thread is doing, so that a crash or a hang can be laid at one shard and step."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_current = threading.local()


@contextmanager
def on_shard(shard: str, doing: str) -> Iterator[None]:
    """Blocks nest: reading a long shard pauses while a full load of batches is processed."""
    outer = getattr(_current, "activity", None)
    _current.activity = (shard, doing)
    try:
        yield
    finally:
        _current.activity = outer


def on_step(label: str) -> None:
    if activity := getattr(_current, "activity", None):
        _current.activity = (activity[0], label)
