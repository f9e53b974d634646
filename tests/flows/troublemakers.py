"""A plugin whose steps misbehave on the documents that tell them to."""

import errno
import os
import re
import signal
import time
from pathlib import Path

from distributed import get_worker

from curator_core.filters import DocumentFilter
from curator_core.modifiers import DocumentModifier


class Obey(DocumentFilter):
    """Each command but the first two names a file, in which it counts how often it was met."""

    def __init__(self, note: str = ""):
        super().__init__()
        self.note = note

    def score_document(self, text):
        command, _, argument = text.partition(" ")
        if command == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if command == "hang":
            re.match("(a+)+$", "a" * 80 + "b")  # Holds the interpreter's lock, so the worker answers nothing.
        if command in ("crash-once", "flake", "raise", "wait", "crawl"):
            with Path(argument).open("a") as tally:
                tally.write(".")
            is_first = Path(argument).read_text() == "."
            if command == "crash-once" and is_first:
                os.kill(os.getpid(), signal.SIGKILL)
            if command == "flake" and is_first:
                raise OSError(errno.EIO, "Input/output error")
            if command == "raise":
                raise ValueError("told to")
            if command == "crawl":
                time.sleep(0.3)
            while command == "wait" and not Path(f"{argument}.go").exists():
                time.sleep(0.05)
        return 1

    def keep_document(self, score):
        return True


class Sign(DocumentModifier):
    def modify_document(self, text):
        return f"{text} {get_worker().name}"


class SignOnGpu(Sign):
    def gpu_use(self):
        return "required"
