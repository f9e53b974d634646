"""What each task is doing, so that a crash or a hang can be laid at one shard and step.

A task keeps a note in the output folder, where the driver can read it even if the worker is dead or stuck.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import IO

import msgspec

from curator_core.io.storage import on_open
from curator_core.run.folder import OutputFolder

_REMOTE_NOTE_SECONDS = 1.0
_HOLD_CHECK_SECONDS = 1.0


class Note(msgspec.Struct, frozen=True):
    serial: int
    shard: str
    doing: str
    reading: tuple[str, int] | None
    """The file that is open, and how far it has been read."""


def read_note(folder: OutputFolder, name: str) -> Note | None:
    try:
        return msgspec.json.decode((folder.staging / name).read_bytes().partition(b"\n")[0], type=Note)
    except (OSError, ValueError):  # Not there yet, or being written.
        return None


class _Reporter:
    def __init__(self, folder: OutputFolder, name: str, is_exact: bool) -> None:
        self.activity: tuple[str, str] | None = None
        self.descriptor: int | None = None
        self._folder, self._target, self._is_exact = folder, folder.staging / name, is_exact
        self._serial = 0
        self._input: tuple[str, IO[bytes]] | None = None
        self._next_note = self._next_hold_check = 0.0

    def report(self, activity: tuple[str, str] | None) -> None:
        self.activity = activity
        if activity is None or (not self._is_exact and time.monotonic() < self._next_note):
            return
        self._serial += 1
        reading = (self._input[0], self._input[1].tell()) if self._input and not self._input[1].closed else None
        line = msgspec.json.encode(Note(self._serial, *activity, reading)) + b"\n"
        with suppress(OSError):
            if self.descriptor is not None:
                os.pwrite(self.descriptor, line, 0)
            else:
                self._target.write_bytes(line)
        self._next_note = time.monotonic() + _REMOTE_NOTE_SECONDS

    def opened(self, url: str, file: IO[bytes]) -> None:
        if self._input is None or self._input[1].closed:
            self._input = (url, file)
        self.stop_if_run_is_over()

    def stop_if_run_is_over(self) -> None:
        if time.monotonic() >= self._next_hold_check:
            self._folder.check_is_held()
            self._next_hold_check = time.monotonic() + _HOLD_CHECK_SECONDS


_reporter: ContextVar[_Reporter | None] = ContextVar("reporter", default=None)


@contextmanager
def noting(folder: OutputFolder, name: str, is_exact: bool) -> Iterator[None]:
    """Keep the note `name` up to date: at every change if `is_exact`, and otherwise now and then."""
    reporter = _Reporter(folder, name, is_exact)
    with ExitStack() as stack:
        if folder.root.is_local:
            reporter.descriptor = os.open((folder.staging / name).url, os.O_WRONLY | os.O_CREAT, 0o666)
            stack.callback(os.close, reporter.descriptor)
        stack.callback(_reporter.reset, _reporter.set(reporter))
        stack.callback(on_open.reset, on_open.set(reporter.opened))
        yield


@contextmanager
def on_shard(shard: str, doing: str) -> Iterator[None]:
    """Blocks nest: reading a long shard pauses while a full load of batches is processed."""
    reporter = _reporter.get()
    if reporter is None:
        yield
        return
    outer = reporter.activity
    reporter.report((shard, doing))
    try:
        yield
    finally:
        reporter.report(outer)


def on_step(label: str) -> None:
    reporter = _reporter.get()
    if reporter and reporter.activity:
        reporter.stop_if_run_is_over()
        reporter.report((reporter.activity[0], label))
