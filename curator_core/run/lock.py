"""One run at a time in an output folder."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from curator_core.errors import UsageError
from curator_core.io.storage import Location
from curator_core.run.folder import HELD, OutputFolder

RENEW_SECONDS = 3.0
EXPIRY_SECONDS = 20.0


@contextmanager
def exclusive(folder: OutputFolder) -> Iterator[None]:
    """Hold the folder, and shut out whatever is left of earlier runs. A killed run never needs unlocking."""
    with ExitStack() as stack:
        try:
            if folder.root.is_local:
                folder.state.make_folder()
                stack.enter_context(FileLock((folder.state / "lock").url, blocking=False))
            else:
                stack.enter_context(_leased(folder.state / "leases"))
            folder.staging.parent.remove_folder()
            stack.callback(_leave, folder)
            folder.staging.make_folder()
            (folder.staging / HELD).write_bytes(b"")
        except (Timeout, _Taken):
            raise UsageError(f"Another run is writing {folder.root}.") from None
        except (OSError, NotImplementedError) as error:
            raise UsageError(f"Can't write to {folder.root}: {getattr(error, 'strerror', None) or error}.") from error
        yield


def _leave(folder: OutputFolder) -> None:
    (folder.staging / HELD).remove()
    folder.staging.remove_folder()


class _Taken(Exception):
    pass


@contextmanager
def _leased(leases: Location) -> Iterator[None]:
    """An object store has no locks. Leases are numbered, and the store lets only one run create the next."""
    last = max(map(int, filter(str.isdigit, leases.sizes())), default=0)
    if last:
        _wait_for_expiry(leases / str(last))
    lease = leases / str(last + 1)
    try:
        lease.write_bytes(b"0", must_be_new=True)
    except FileExistsError:
        raise _Taken from None
    for name in leases.sizes().keys() - {lease.name}:
        (leases / name).remove()
    released = threading.Event()
    renewer = threading.Thread(target=_renew, args=(lease, released), daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        lease.remove()


def _wait_for_expiry(lease: Location) -> None:
    """Watching for a renewal needs no agreement between machines' clocks."""
    deadline = time.monotonic() + EXPIRY_SECONDS
    with suppress(FileNotFoundError):
        first = lease.read_bytes()
        while time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 3)
            if lease.read_bytes() != first:
                raise _Taken


def _renew(lease: Location, released: threading.Event) -> None:
    for count in itertools.count(1):
        if released.wait(RENEW_SECONDS):
            return
        # If the store stays away and another run takes over, this run's next commit is refused.
        with suppress(Exception):
            lease.write_bytes(str(count).encode())
