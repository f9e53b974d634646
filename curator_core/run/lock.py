"""One run at a time in an output folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from curator_core.errors import UsageError
from curator_core.run.folder import OutputFolder


@contextmanager
def exclusive(folder: OutputFolder) -> Iterator[None]:
    """The system drops the lock when the process dies, so a killed run leaves none behind."""
    if not folder.root.is_local:
        raise UsageError("The output folder must be on a local or mounted file system.")
    lock = FileLock((folder.state / "lock").url)
    try:
        folder.state.make_folder()
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"Another run is writing {folder.root}.") from None
    except OSError as error:
        raise UsageError(f"Can't write to {folder.root}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
