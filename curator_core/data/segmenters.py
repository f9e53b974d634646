"""Words of languages that are written without spaces."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from types import ModuleType

import numpy as np

from curator_core.data.pieces import Pieces
from curator_core.data.texts import Texts
from curator_core.errors import import_extra

_Cut = Callable[[str], Iterable[str]]
# Segmenters slow down or fail on long input, so they get some clauses at a time, and an endless clause in parts.
_PORTION = re.compile(r"(?:[^\s。、，]{0,250}+(?:[\s。、，]|\Z)){1,1000}+|[^\s。、，]{250}")


def _jieba(jieba: ModuleType) -> _Cut:
    tokenizer = jieba.Tokenizer()
    # Left to itself, jieba logs to the terminal and loads a cache from the temporary folder, which all users share.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer.cut


def _mecab(mecab: ModuleType) -> _Cut:
    folder = import_extra("unidic_lite", "ja", "Japanese").DICDIR
    model = mecab.Model(f'-r "{folder}/mecabrc" -d "{folder}" -Owakati')

    def cut(text: str) -> list[str]:
        # A tagger is not safe to share among threads, and a NUL would end its input.
        return [word for word in model.createTagger().parse(text.replace("\0", " ")).rstrip("\n").split(" ") if word]

    return cut


def _icu(breakers: ModuleType) -> _Cut:
    return lambda text: (word for word in breakers.WordBreaker(text, "th") if not word.isspace())


@dataclass(frozen=True)
class Segmenter:
    """Called on a column, it gives the words, as a scan."""

    extra: str
    name: str
    other_codes: tuple[str, ...]
    module: str
    make: Callable[[ModuleType], _Cut]

    def check(self) -> None:
        _load(self)

    def cut(self, text: str) -> Iterator[str]:
        cut = _load(self)
        for portion in _PORTION.finditer(text):
            yield from cut(portion[0])

    def __call__(self, texts: Texts) -> Pieces:
        return _numbered(self.cut(text.strip()) for text in texts.to_list())

    def parts(self, words: Texts) -> Pieces:
        """For text without whitespace. No character is lost, whatever the segmenter drops."""
        cuts = ((word, list(self.cut(word))) for word in words.to_list())
        return _numbered(parts if "".join(parts) == word else [word] for word, parts in cuts)


_SEGMENTERS = (
    Segmenter("zh", "Chinese", ("zho", "chi", "cmn", "yue", "cn"), "jieba", _jieba),
    Segmenter("ja", "Japanese", ("jpn", "jp"), "MeCab", _mecab),
    Segmenter("th", "Thai", ("tha",), "icu4py.breakers", _icu),
)


def segmenter_for(language: str) -> Segmenter | None:
    """By a code such as `zh`, `zh-TW` or `cmn_Hani`. None for a language that is split at whitespace."""
    code = re.split("[-_]", language.lower())[0]
    return next((one for one in _SEGMENTERS if code in (one.extra, one.name.lower(), *one.other_codes)), None)


@cache
def _load(segmenter: Segmenter) -> _Cut:
    return segmenter.make(import_extra(segmenter.module, segmenter.extra, f"Splitting {segmenter.name} into words"))


def _numbered(documents: Iterable[Iterable[str]]) -> Pieces:
    numbers: dict[str, int] = {}
    ids, offsets = array("I"), [0]
    for words in documents:
        ids.extend(numbers.setdefault(word, len(numbers)) for word in words)
        offsets.append(len(ids))
    bounds = np.array(offsets, np.int64)
    return Pieces(np.array(ids, np.uint32), bounds[:-1], bounds[1:], Texts.joined([word.encode() for word in numbers]))
