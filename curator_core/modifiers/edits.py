"""Ways to edit a column, which give back the column itself if nothing changed."""

import numpy as np
import pyarrow.compute as pc

from curator_core.data.texts import Texts
from curator_core.kernels.jit import Ints, Mask
from curator_core.kernels.splicing import splice

PYTHON_SPACES = r"\t-\r\x1c-\x1f\x85\pZ"
"""Python's whitespace, for a class in an RE2 pattern, whose own is ASCII only."""


def replace_spans(texts: Texts, spans: Ints, replacements: Texts) -> Texts:
    """Each span is a row, a start and an end in bytes. Spans that overlap give way to one replacement, the first's."""
    if not len(spans):
        return texts
    order = np.lexsort((-spans[:, 2], spans[:, 1], spans[:, 0]))
    return Texts.packed(*splice(*texts.arrays, spans[order], *replacements.take(order).arrays), texts.nulls)


def shortened(texts: Texts, result: Texts) -> Texts:
    """The result of an edit that only removes text."""
    return texts if np.array_equal(texts.len_bytes, result.len_bytes) else result


def remove_matches(texts: Texts, suspects: Mask, pattern: str, remainder: str = "") -> Texts:
    """Cut each match of an RE2 pattern down to `remainder`. Only the suspects have any."""
    rows = np.flatnonzero(suspects)
    if not len(rows):
        return texts
    result = Texts.of(pc.replace_substring_regex(texts.take(rows).to_arrow(), pattern, remainder))
    return shortened(texts, texts.replace(rows, result))
