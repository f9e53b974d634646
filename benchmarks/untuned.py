"""Kinds of text that no kernel was tuned on."""

import itertools
import json
import re
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Corpus

KINDS = ("web", "cjk", "code", "one-line", "books", "nested")
_CJK = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
_BOOK_CHARACTERS = 1_000_000


def corpus_of(kind: str, web: Corpus, megabytes: float, most_documents: int | None = None) -> Corpus:
    """The kind's texts, repeated if there are too few. Each repeat is marked, so that no two documents are equal."""
    texts = list(_texts(kind, web.texts()))
    marked = (f"{text} {lap}" if lap else text for lap in itertools.count() for text in texts)
    corpus, size = Corpus([], []), 0
    for number, text in enumerate(itertools.islice(marked, most_documents)):
        record = {"id": number, "text": text, "url": f"https://example.com/{number}", "lang": kind}
        corpus.lines.append(json.dumps(record | _metadata(kind, number), ensure_ascii=False).encode() + b"\n")
        corpus.sizes.append(len(text.encode()))
        size += corpus.sizes[-1]
        if size >= megabytes * 1e6:
            break
    return corpus


def _texts(kind: str, web: list[str]) -> Iterable[str]:
    if kind == "cjk":
        return (text for text in web if 3 * len(_CJK.findall(text[:300])) > len(text[:300]))
    if kind == "code":
        library = Path(sysconfig.get_path("stdlib"))
        return (
            path.read_text(errors="replace") for path in sorted(library.glob("*.py")) + sorted(library.glob("*/*.py"))
        )
    if kind == "one-line":
        return dict.fromkeys(line for text in web for line in text.split("\n") if 20 < len(line) < 300)
    return _books("\n\n".join(web)) if kind == "books" else web


def _books(text: str) -> Iterator[str]:
    return (text[start : start + _BOOK_CHARACTERS] for start in range(0, len(text), _BOOK_CHARACTERS))


def _metadata(kind: str, number: int) -> dict[str, Any]:
    if kind != "nested":
        return {}
    signals = {f"signal_{index}": [[0, number, index / 7]] for index in range(30)}
    return {"meta": {"signals": signals, "tags": ["a", "b"]}, **{f"field_{index}": number for index in range(20)}}
