"""Ways to edit a column, which give back the column itself if nothing changed."""

import numpy as np
import pyarrow.compute as pc

from curator_core.data.texts import Texts
from curator_core.kernels.jit import Ints
from curator_core.kernels.splicing import splice


def replace_spans(texts: Texts, spans: Ints, replacements: Texts) -> Texts:
    """Each span is a row, a start and an end in bytes. Spans that overlap give way to one replacement, the first's."""
    if not len(spans):
        return texts
    order = np.lexsort((-spans[:, 2], spans[:, 1], spans[:, 0]))
    return Texts.packed(*splice(*texts.arrays, spans[order], *replacements.take(order).arrays), texts.nulls)


def shortened(texts: Texts, result: Texts) -> Texts:
    """The result of an edit that only removes text."""
    return texts if np.array_equal(texts.len_bytes, result.len_bytes) else result


def shorten_matches(texts: Texts, pattern: str, replacement: str = "") -> Texts:
    """Replace the matches of an RE2 pattern with something shorter."""
    return shortened(texts, Texts.of(pc.replace_substring_regex(texts.to_arrow(), pattern, replacement)))
