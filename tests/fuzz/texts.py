"""Random text that reaches the kernels' special cases, and columns of it that can't be overrun unnoticed."""

import ctypes
import mmap
import string
import sys
import unicodedata

import numpy as np

from curator_core.data.texts import Texts
from tests.piece_models import DEMO_TEXTS

_SPACES = [chr(point) for point in range(sys.maxunicode + 1) if chr(point).isspace()]
_GROUPS = [
    [" ", " ", " ", "\n", "\n\n", "\r\n"],
    _SPACES,
    list(string.punctuation),
    list(string.ascii_letters + string.digits),
    [chr(point) for point in range(0xC0)],
    " ".join(DEMO_TEXTS).split()[::7],
    "... … [...] [1] [edit] [citation • - # ( ) “ ” ’ n't 's U.S. Dr. p.m. km US$ °C :-) -- 。 ！ ।".split(),  # noqa: SIM905
    "http:// https:// www. .com @ a@b.co 8.8.8.8 ::1 2a00:1450: +44 (415) 555-2671 4111 1111 %40".split(),  # noqa: SIM905
    ["DE89 3704 0044 0532 0130 00", "4111 1111 1111 1111", "415-555-2671", "AKIA", "A1B2" * 4, "ghp_", "sk-", "eyJ"],
    ["lorem ipsum", "Terms of Use", "uses cookies", "JavaScript", "read more", "<?xml version=", "river", "[SEP]"],
    ["Ã©", "â€™", "Ã ", "&amp;", "&#", "\x1b[31m", "</s>", "__label__", "<unk>", "▁", "<p>", "</p>", "\\u", "\\"],
    list("éßİǅΣ\u0301\xad\u200b\ufeff\ufffdﬁﷺＡ한\u1112中猫がแา😀\U0001d160\U00020000\U000e0001\U0010ffff"),
]
_BLOCK_SIZES = (8, 16, 32, 64, 128, 256)


def random_text(rng):
    """Drawn from a few parts, so that they repeat and meet. Many end at or next to the end of a vector."""
    groups = rng.sample(_GROUPS, rng.randint(1, 4))
    parts = [rng.choice(rng.choice(groups)) for _ in range(rng.choice([1, 3, 8, 30]))]
    parts += rng.choices([" ", "\n", _character(rng), rng.choice(parts) * rng.randrange(70)], k=rng.randrange(5))
    text = "".join(rng.choices(parts, k=rng.randrange(rng.choice([3, 12, 60, 400]))))
    if rng.random() < 0.2:
        prose = rng.choice(DEMO_TEXTS)
        text = prose[: rng.randrange(len(prose) + 1)] + text
    if rng.random() < 0.5:
        text = text.encode()[-rng.choice(_BLOCK_SIZES) + rng.randint(-3, 3) :].decode(errors="ignore")
    return text


def _character(rng):
    point = rng.randrange(rng.choice([0x800, 0x3400, 0x20000, 0x110000]))
    # The normalizer's reference follows Python's own Unicode, so only characters that never changed will do.
    category = unicodedata.category(chr(point))
    return chr(point) if category == unicodedata.ucd_3_2_0.category(chr(point)) != "Cs" else "\ud7ff"


def fenced(texts, at_end):
    """A column whose bytes end at, or start after, a page that kills the process when it is touched.

    Numba's bounds checks don't see into vector loads, and take a negative index for one from the end.
    """
    column, page = Texts.of(texts), mmap.PAGESIZE
    size = len(column.data)
    inner = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
    for fence in 0, page + inner:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), ctypes.c_size_t(page), 0) == 0
    data = memory[page + (inner - size if at_end else 0) :][:size]
    data[:] = column.data
    return Texts(data, column.starts, column.ends)
