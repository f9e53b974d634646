"""Repairing text with ftfy, which sees only the lines that it could change."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from curator_core.data.texts import Texts
from curator_core.errors import UsageError
from curator_core.kernels.unusual_lines import find_unusual_lines
from curator_core.modifiers.edits import PYTHON_SPACES, replace_spans
from curator_core.modules.document_modifier import TextsModifier

_NORMAL_FORMS = (None, "NFC", "NFD", "NFKC", "NFKD")
_SHORT_LINE, _FEWEST_PASSES, _PATIENCE = 256, 100, 4_000_000
_COUNTED = ("remove_control_chars", "restore_byte_a0", "decode_inconsistent_utf8")


@dataclass(eq=False)
class UnicodeReformatter(TextsModifier):
    """Repairs mojibake and HTML entities, and removes control characters, exactly as ftfy does.

    The settings are those of ftfy's `TextFixerConfig`. A whole `config` takes the place of all the others.
    """

    config: Any = None
    unescape_html: bool | Literal["auto"] = "auto"
    remove_terminal_escapes: bool = True
    fix_encoding: bool = True
    restore_byte_a0: bool = True
    replace_lossy_sequences: bool = True
    decode_inconsistent_utf8: bool = True
    fix_c1_controls: bool = True
    fix_latin_ligatures: bool = False
    fix_character_width: bool = False
    uncurl_quotes: bool = False
    fix_line_breaks: bool = False
    fix_surrogates: bool = True
    remove_control_chars: bool = True
    normalization: Literal["NFC", "NFD", "NFKC", "NFKD"] | None = None
    max_decode_length: int = 1_000_000
    explain: bool = True

    def __post_init__(self) -> None:
        from ftfy import TextFixerConfig

        if self.config is None:
            self.config = {name: getattr(self, name) for name in self.settings() if name in TextFixerConfig._fields}
        if isinstance(self.config, dict):
            self.config = TextFixerConfig(**self.config)
        if not isinstance(self.config, TextFixerConfig):
            raise UsageError(f"UnicodeReformatter.config is an ftfy.TextFixerConfig, but is {self.config!r}.")
        if self.config.normalization not in _NORMAL_FORMS or self.config.max_decode_length < 1:
            raise UsageError(f"normalization must be one of {_NORMAL_FORMS}, and max_decode_length at least 1.")

    def rewrite(self, texts: Texts) -> Texts:
        config = self.config
        found = find_unusual_lines(*texts.arrays, bool(config.fix_line_breaks))
        lines = Texts(texts.data, texts.starts[found[:, 0]] + found[:, 1], texts.starts[found[:, 0]] + found[:, 2])
        suspect = pc.match_substring_regex(lines.to_arrow(), _fixable(config)).to_numpy(zero_copy_only=False)
        # ftfy cuts a longer line into segments, and a segment's start can look broken.
        suspect |= lines.len_bytes > config.max_decode_length
        if config.normalization:
            suspect |= ~np.array([unicodedata.is_normalized(config.normalization, x) for x in lines.to_list()], bool)
        found, lines = found[suspect], lines.take(np.flatnonzero(suspect))
        # From the first `<` on, "auto" takes a document for HTML and leaves its entities.
        configs = config, config._replace(unescape_html=False) if config.unescape_html == "auto" else config
        numbers = lines.to_arrow().dictionary_encode().indices.to_numpy()
        _, firsts, places = np.unique(2 * numbers + found[:, 3], return_index=True, return_inverse=True)
        work = zip(lines.take(firsts).to_list(), found[firsts, 3].tolist(), strict=True)
        fixed = Texts.of([_fix(line, configs[in_html]) for line, in_html in work]).take(places)
        changed = np.flatnonzero(fixed.differs_from(lines))
        return replace_spans(texts, found[changed, :3], fixed.take(changed))


@cache
def _fixable(config: Any) -> str:
    """An RE2 pattern, from ftfy's own tables, for every line that a fix other than normalizing may change."""
    from ftfy import badness, chardata

    characters = {
        "remove_control_chars": map(chr, chardata.CONTROL_CHARS),
        "remove_terminal_escapes": "\x1b",
        "fix_latin_ligatures": map(chr, chardata.LIGATURES),
        "fix_character_width": map(chr, chardata.WIDTH_MAP),
        "fix_line_breaks": "\r\x85\u2028\u2029",
    }
    patterns = {
        "unescape_html": chardata.HTML_ENTITY_RE.pattern,
        "fix_encoding": _to_re2(badness.BADNESS_RE.pattern),
        "fix_c1_controls": chardata.C1_CONTROL_RE.pattern,
        "uncurl_quotes": f"{chardata.SINGLE_QUOTE_RE.pattern}|{chardata.DOUBLE_QUOTE_RE.pattern}",
    } | {fix: "[" + "".join(rf"\x{{{ord(c):x}}}" for c in members) + "]" for fix, members in characters.items()}
    return "|".join(pattern for fix, pattern in patterns.items() if getattr(config, fix)) or "^$"


def _to_re2(verbose: str) -> str:
    """RE2 has no verbose mode, and its classes hold ASCII only. These stand-ins match at least what Python's do."""
    classes = {r"\s": f"[{PYTHON_SPACES}]", r"\w": r"[0-9A-Z_a-z\x{aa}-\x{10ffff}]"}
    parts = re.findall(r"\[(?:\\.|[^\]\\])*\]|\\.|#.*|\S", verbose)
    return "".join(classes.get(part, part) for part in parts if not part.startswith("#"))


def _fix(line: str, config: Any) -> str:
    from ftfy import fix_text

    if len(line) > _SHORT_LINE:
        segments = len(line) // config.max_decode_length + 1
        config = _Metered(config, iter(range(segments * max(_FEWEST_PASSES, _PATIENCE // len(line)))))
    with suppress(_TooManyPasses):
        return fix_text(line, config)
    return line


class _TooManyPasses(Exception):
    pass


@dataclass
class _Metered:
    """A config that ends ftfy's work after so many passes.

    ftfy goes over a line until it stays the same, which takes quadratic time on `&amp;amp;amp;…`. Each of
    its loops reads one of the counted settings every time round.
    """

    config: Any
    passes: Iterator[int]

    def _replace(self, **changes: Any) -> "_Metered":
        return _Metered(self.config._replace(**changes), self.passes)

    def __getattr__(self, name: str) -> Any:
        if name in _COUNTED and next(self.passes, None) is None:
            raise _TooManyPasses
        return getattr(self.config, name)
