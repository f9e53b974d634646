"""Noticing when rules made for English remove most of the documents in another script.

A filter that could do so names those scripts in its method `misjudged_scripts`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import numpy as np

from curator_core.data.batch import Batch
from curator_core.data.characters import class_table, count_bytes
from curator_core.data.segmenters import segmenter_for
from curator_core.data.texts import Texts
from curator_core.kernels.characters import TABLE_SIZE, bytes_by_class
from curator_core.kernels.jit import Bytes
from curator_core.modules.base import BatchStep, Module

_UNSPACED = ("Chinese", "Japanese", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_SPACED = (
    *("Arabic", "Armenian", "Bengali", "Cyrillic", "Devanagari", "Ethiopic", "Georgian", "Greek", "Gujarati"),
    *("Gurmukhi", "Hangul", "Hebrew", "Kannada", "Malayalam", "Oriya", "Sinhala", "Tamil", "Telugu", "Thaana"),
)
SCRIPTS = ("", "Latin", *_UNSPACED, *_SPACED)
NON_LATIN = frozenset(_UNSPACED + _SPACED)
_CLASSES = {"Chinese": r"\p{Han}", "Japanese": r"[\p{Hiragana}\p{Katakana}]"}
_CHINESE, _JAPANESE = SCRIPTS.index("Chinese"), SCRIPTS.index("Japanese")
_SAMPLE_BYTES = 384
_SEEN, _REJECTED = "documents_in_", "rejected_in_"


def unsplit_scripts(language: str) -> frozenset[str]:
    """The scripts whose words are not found when text is split for `language`."""
    segmenter = segmenter_for(language)
    return frozenset(_UNSPACED) - {segmenter.name if segmenter else ""}


def main_scripts(texts: Texts) -> Bytes:
    """For each document, the index in SCRIPTS of the script that takes the most bytes in its middle. A scan."""
    scripts = np.full(len(texts), SCRIPTS.index("Latin"), np.uint8)
    rows = np.flatnonzero(4 * count_bytes(texts, bytes(range(128, 256))) > texts.len_bytes)
    if len(rows):
        starts = texts.starts[rows] + np.maximum(texts.len_bytes[rows] - _SAMPLE_BYTES, 0) // 2
        ends = np.minimum(starts + _SAMPLE_BYTES, texts.ends[rows])
        sizes = bytes_by_class(texts.data, starts, ends, _script_table(), len(SCRIPTS))
        sizes = sizes.reshape(len(rows), len(SCRIPTS))
        sizes[:, 0] = 0
        # Japanese is written with Chinese characters too, but never without kana.
        sizes[:, _JAPANESE] += sizes[:, _CHINESE] * (10 * sizes[:, _JAPANESE] > sizes[:, _CHINESE])
        scripts[rows] = sizes.argmax(axis=1)
    return scripts


@contextmanager
def tally_scripts(module: Module, batch: Batch) -> Iterator[None]:
    """Around a step: count the documents that it sees and removes in the scripts that it may misjudge."""
    judge = getattr(module, "filter_obj", module)
    if not isinstance(module, BatchStep) or not hasattr(judge, "misjudged_scripts") or getattr(module, "invert", False):
        yield
        return
    rows, scripts = batch.rows, batch.texts(module.needs()[0]).scan(main_scripts)
    yield
    seen = np.bincount(scripts, minlength=len(SCRIPTS))
    kept = np.bincount(scripts[np.searchsorted(rows, batch.rows)], minlength=len(SCRIPTS))
    for index in np.flatnonzero(seen).tolist():
        if SCRIPTS[index] in judge.misjudged_scripts():
            batch.tally(_SEEN + SCRIPTS[index], int(seen[index]))
            batch.tally(_REJECTED + SCRIPTS[index], int(seen[index] - kept[index]))


def script_notes(steps: Mapping[str, Mapping[str, float]]) -> list[str]:
    """From the steps' tallies: a sentence on the scripts of which such steps, together, removed more than half."""
    seen: Counter[str] = Counter()
    removed: dict[str, Counter[str]] = defaultdict(Counter)
    for label, tallies in steps.items():
        for script in NON_LATIN:
            seen[script] = max(seen[script], int(tallies.get(_SEEN + script, 0)))
            removed[script][label] = int(tallies.get(_REJECTED + script, 0))
    lost = [
        script for script in sorted(seen, key=lambda s: (-seen[s], s)) if 2 * removed[script].total() > seen[script]
    ]
    if not lost:
        return []
    counts = ", ".join(f"{script} {removed[script].total():,} of {seen[script]:,}" for script in lost)
    culprits = ", ".join(dict.fromkeys(removed[script].most_common(1)[0][0] for script in lost))
    remedy = "To keep them, leave out the rules that assume English"
    if codes := [segmenter.extra for script in lost if (segmenter := segmenter_for(script))]:
        remedy += f", and set the word rules' lang (language in FineWeb's filters) to {' or '.join(codes)}"
    return [
        f"Rules made for English, above all {culprits}, removed most documents in other scripts: {counts}. {remedy}."
    ]


@cache
def _script_table() -> Bytes:
    table = np.zeros(TABLE_SIZE, np.uint8)
    for index, script in enumerate(SCRIPTS[1:], 1):
        table[class_table.__wrapped__(_CLASSES.get(script, rf"\p{{Script={script}}}"))] = index
    return table
