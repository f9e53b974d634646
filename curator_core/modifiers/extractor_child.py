"""The program that extracts text, in a process of its own so that a page can hang or crash nothing else.

It is run by its path and imports nothing of the package, so that it starts at once.
"""

import os
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

QUESTION = struct.Struct("<qd")
"""The size of the page that follows, and the CPU seconds allowed for it."""
ANSWER = struct.Struct("<q")
"""The size of the text that follows, or FAILED."""
FAILED = -1
_MEMORY_BYTES = 4 << 30


def _resiliparse() -> Callable[[str], str | None]:
    from resiliparse.extract.html2text import extract_plain_text

    return lambda page: extract_plain_text(
        page, main_content=True, alt_texts=False, list_bullets=False, comments=False, post_meta=False
    )


def _trafilatura() -> Callable[[str], str | None]:
    from trafilatura import extract

    # It takes a fragment for something other than HTML, unless that word comes early.
    return lambda page: extract(
        page if "html" in page[:50].lower() else f"<html><body>{page}", favor_precision=True, include_comments=False
    )


EXTRACTORS = {"resiliparse": _resiliparse, "trafilatura": _trafilatura}


def serve(extract: Callable[[str], str | None]) -> None:
    """Answer pages until the input ends. The first answer, an empty one, says that the extractor has loaded."""
    import resource

    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # The system's own limit may be lower.
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    answer = ANSWER.pack(0)
    while True:
        answers.write(answer)
        answers.flush()
        if not (question := questions.read(QUESTION.size)):
            return
        size, seconds = QUESTION.unpack(question)
        page = questions.read(size).decode()
        # Unhandled, these signals end the process even within native code. CPU time doesn't depend on the load.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, 20 * seconds)
        try:
            text = (extract(page) or "").encode(errors="replace")
            answer = ANSWER.pack(len(text)) + text
        except Exception:
            answer = ANSWER.pack(FAILED)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    serve(EXTRACTORS[sys.argv[1]]())
