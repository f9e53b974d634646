"""Loading a file once for each process."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

_Loaded = TypeVar("_Loaded")


def once_per_version(load: Callable[..., _Loaded]) -> Callable[..., _Loaded]:
    """Keep the last few results of `load(path, ...)`. A worker can outlive a file, so a changed one is loaded again."""
    cached = lru_cache(maxsize=8)(lambda _version, *arguments: load(*arguments))

    @wraps(load)
    def load_current(path: Path, *arguments: Hashable) -> _Loaded:
        status = path.stat()
        return cached((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns), path, *arguments)

    return load_current
