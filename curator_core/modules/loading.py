"""Loading a file once for each process."""

from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

_Loaded = TypeVar("_Loaded")


def once_per_version(load: Callable[[Path], _Loaded]) -> Callable[[Path], _Loaded]:
    """Keep what was loaded from the last few files. A worker can outlive a file, so a changed one is loaded again."""
    cached = lru_cache(maxsize=8)(lambda path, _version: load(path))

    @wraps(load)
    def load_current(path: Path) -> _Loaded:
        status = path.stat()
        return cached(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    return load_current
