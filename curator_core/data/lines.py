"""Scans of a column's lines and paragraphs. The peers whose rules they serve each split in their own way."""

import sys

from curator_core.data.characters import count_bytes
from curator_core.data.pieces import Pieces
from curator_core.data.search import stripped
from curator_core.data.texts import Texts
from curator_core.kernels import lines
from curator_core.kernels.interning import Bounds
from curator_core.kernels.jit import Ints


def newline_counts(texts: Texts) -> Ints:
    return count_bytes(texts, b"\n")


def filled_lines(texts: Texts) -> Pieces:
    """The pieces of `text.split("\\n")` that are not blank."""
    pieces = texts.scan(between_newlines)
    return pieces.where(pieces.distinct.scan(stripped).len_bytes > 0)


def between_newlines(texts: Texts) -> Pieces:
    """`re.split("\\n+", text)`."""
    return _split(texts, texts, 1, sys.maxsize)


def paragraphs(texts: Texts) -> Pieces:
    """`text.split("\\n\\n")`."""
    return _split(texts, texts, 2, 2)


def between_empty_lines(texts: Texts) -> Pieces:
    """`re.split("\\n{2,}", text.strip())`."""
    return _split(texts, stripped(texts), 2, sys.maxsize)


def splitlines(texts: Texts) -> Pieces:
    """`text.splitlines()`."""
    room = int(count_bytes(texts, lines.LINE_BREAK_ENDS).sum()) + len(texts)
    return Pieces.of(texts, *lines.split_at_line_breaks(*texts.arrays, room))


def every_line(texts: Texts) -> tuple[Ints, Bounds]:
    """`text.split("\\n")`, as a splitter gives it."""
    return _bounds(texts, texts, 1, 1)


def _split(whole: Texts, part: Texts, least: int, most: int) -> Pieces:
    return Pieces.of(part, *_bounds(whole, part, least, most))


def _bounds(whole: Texts, part: Texts, least: int, most: int) -> tuple[Ints, Bounds]:
    return lines.split_at_newlines(*part.arrays, least, most, int(whole.scan(newline_counts).sum()) + len(whole))
