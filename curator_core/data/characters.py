"""Counting a column's characters by their class."""

import sys
from functools import cache

import numpy as np

from curator_core.data.texts import Texts
from curator_core.kernels import characters
from curator_core.kernels.jit import Ints, Mask


def lengths(texts: Texts) -> Ints:
    """Each document's length in characters, as a scan."""
    return texts.len_chars


def count_bytes(texts: Texts, wanted: bytes) -> Ints:
    return characters.count_bytes(*texts.arrays, _ranges(wanted))


def count_in_class(texts: Texts, character_class: str) -> Ints:
    return characters.count_marked(*texts.arrays, class_table(character_class), sys.maxsize)


def has_in_class(texts: Texts, character_class: str) -> Mask:
    return characters.count_marked(*texts.arrays, class_table(character_class), 1) > 0


@cache
def class_table(character_class: str) -> Mask:
    """Marks the code points in a class, written for the `regex` library with its set operations."""
    import regex

    table = np.zeros(characters.TABLE_SIZE, bool)
    every = np.arange(len(table), dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for run in regex.finditer(f"(?V1){character_class}+", every):
        table[run.start() : run.end()] = True
    return table


@cache
def _ranges(wanted: bytes) -> Ints:
    lows = sorted({byte for byte in wanted if byte - 1 not in list(wanted)})
    highs = sorted({byte for byte in wanted if byte + 1 not in list(wanted)})
    return np.array([lows, highs], np.int64).T.ravel()
