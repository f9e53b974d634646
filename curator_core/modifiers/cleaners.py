"""Modifiers that take parts out of a text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.boilerplate import NEMO_POLICIES, has_lorem_ipsum, has_policy
from curator_core.data.lines import every_line, paragraphs
from curator_core.data.pieces import Pieces
from curator_core.data.search import contains
from curator_core.data.texts import Texts
from curator_core.errors import UsageError
from curator_core.kernels.jit import Mask
from curator_core.modifiers.edits import PYTHON_SPACES, remove_matches, shortened
from curator_core.modules.document_modifier import TextsModifier


@dataclass(eq=False)
class NewlineNormalizer(TextsModifier):
    """Replaces three or more line breaks in a row with two."""

    def rewrite(self, texts: Texts) -> Texts:
        for newline in "\n", "\r\n":
            texts = remove_matches(texts, contains(texts, (3 * newline,)), f"(?:{newline}){{3,}}", 2 * newline)
        return texts


@dataclass(eq=False)
class UrlRemover(TextsModifier):
    """Removes everything from `http://`, `https://` or `www.` up to the next whitespace."""

    def rewrite(self, texts: Texts) -> Texts:
        suspects = contains(texts, ("://", "www."), fold=True)
        return remove_matches(texts, suspects, rf"(?i:https?://|www\.)[^{PYTHON_SPACES}]+")


@dataclass(eq=False)
class LineRemover(TextsModifier):
    """Removes the lines that equal one of the `patterns`; with `regex`, those in which one is found.

    Regular expressions are RE2's, which run in linear time and so have no lookaround or backreferences.
    """

    patterns: Sequence[str] | str
    regex: bool = False

    def __post_init__(self) -> None:
        self.patterns = [self.patterns] if isinstance(self.patterns, str) else sorted(self.patterns)
        for pattern in self.patterns if self.regex else ():
            try:
                pc.match_substring_regex(pa.array([""]), pattern)
            except pa.ArrowInvalid as error:
                raise UsageError(
                    f"LineRemover can't compile {pattern!r} ({error}). Patterns are in RE2's syntax, which has no "
                    "lookaround or backreferences."
                ) from error

    def rewrite(self, texts: Texts) -> Texts:
        lines = Pieces.of(texts, *every_line(texts))
        unwanted = self._matches(lines.distinct.to_arrow())
        if not unwanted.any():
            return texts
        return shortened(texts, Texts(*lines.where(~unwanted).join("\n").arrays, texts.nulls))

    def _matches(self, lines: pa.Array) -> Mask:
        if not self.regex:
            return pc.is_in(lines, pa.array(self.patterns, lines.type)).to_numpy(zero_copy_only=False)
        # So that `$` matches at the end of a line from Windows too.
        lines, found = pc.ascii_rtrim(lines, "\r"), np.zeros(len(lines), bool)
        for pattern in self.patterns:
            found |= pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False)
        return found


@dataclass(eq=False)
class BoilerPlateStringModifier(TextsModifier):
    """Removes paragraphs about terms of use, privacy or cookies, if they all stand together at the top or at the
    bottom. A text with "lorem ipsum" becomes empty (after C4, Raffel et al. 2020).

    With `remove_if_at_top_or_bottom: false`, a text with any such paragraph becomes empty.
    """

    remove_if_at_top_or_bottom: bool = True

    def rewrite(self, texts: Texts) -> Texts:
        starts, ends, emptied = texts.starts, texts.ends, has_lorem_ipsum(texts)
        if self.remove_if_at_top_or_bottom:
            parts = texts.scan(paragraphs)
            is_policy = has_policy(parts.distinct, NEMO_POLICIES)
            count, size = parts.sum(is_policy), parts.sum(is_policy * (parts.distinct.len_bytes + len("\n\n")))
            size[count == parts.counts] = 0
            starts = starts + size * (replace(parts, ends=parts.starts + count).sum(is_policy) == count)
            ends = ends - size * (replace(parts, starts=parts.ends - count).sum(is_policy) == count)
        else:
            emptied |= has_policy(texts, NEMO_POLICIES)
        return shortened(texts, Texts(texts.data, starts, np.where(emptied, starts, ends), texts.nulls))
