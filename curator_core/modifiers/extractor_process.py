"""Talking to the process in which an extractor runs."""

import atexit
import fcntl
import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from curator_core.modifiers import extractor_child
from curator_core.modifiers.extractor_child import ANSWER, FAILED, QUESTION

Command = tuple[str, ...]


class ExtractionFailed(Exception):
    """The message is the ledger's rule: timeout, crash or error."""


class ExtractorProcess:
    def __init__(self, command: Command) -> None:
        self._command = command
        self._child: subprocess.Popen[bytes] | None = None

    def extract(self, page: bytes | memoryview, cpu_seconds: float) -> bytes:
        # Only a page that brings down a fresh process too is at fault: the first may have been killed from outside.
        for _ in range(2):
            child = self._child or self._start()
            assert child.stdin is not None
            with suppress(BrokenPipeError):
                child.stdin.write(QUESTION.pack(len(page), cpu_seconds))
                child.stdin.write(page)
                child.stdin.flush()
                if (text := self._answer(child)) is not None:
                    return text
            status = child.wait()
            self.close()
            if -status == signal.SIGPROF:
                raise ExtractionFailed("timeout")
        raise ExtractionFailed("timeout" if -status == signal.SIGALRM else "crash")

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(BrokenPipeError), child:
                child.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        # In a session of its own, Ctrl-C does not reach it. It ends when its input closes.
        child = self._child = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert child.stdin is not None
        with suppress(AttributeError, OSError):  # On Linux, a page then goes through in one piece.
            fcntl.fcntl(child.stdin, fcntl.F_SETPIPE_SZ, 1 << 20)
        if self._answer(child) is None:
            self.close()
            raise ChildProcessError(f"The extractor did not start. Run `{' '.join(self._command)}` to see why.")
        return child

    def _answer(self, child: subprocess.Popen[bytes]) -> bytes | None:
        """None if the process has ended."""
        assert child.stdout is not None
        head = child.stdout.read(ANSWER.size)
        if len(head) < ANSWER.size:
            return None
        (size,) = ANSWER.unpack(head)
        if size == FAILED:
            raise ExtractionFailed("error")
        text = child.stdout.read(size)
        return text if len(text) == size else None


_idle: dict[Command, list[ExtractorProcess]] = defaultdict(list)
os.register_at_fork(after_in_child=_idle.clear)


def command_for(extractor: str) -> Command:
    return sys.executable, "-P", extractor_child.__file__, extractor


@contextmanager
def borrowed(command: Command) -> Iterator[ExtractorProcess]:
    """A process for one thread's use. It stays for the next batch."""
    try:
        process = _idle[command].pop()
    except IndexError:
        process = ExtractorProcess(command)
    try:
        yield process
    except BaseException:
        process.close()  # It may still owe an answer.
        raise
    _idle[command].append(process)


@atexit.register
def _close_idle() -> None:
    for processes in _idle.values():
        while processes:
            processes.pop().close()
