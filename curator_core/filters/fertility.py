"""Filtering by how well a tokenizer compresses the text."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
import sentencepiece

from curator_core.data.texts import Texts
from curator_core.errors import UsageError
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.files import File
from curator_core.modules.limits import Limit, at_least

_MODEL = File(("spiece.model", "sentencepiece.bpe.model", "tokenizer.model"))


@dataclass(eq=False)
class TokenizerFertilityFilter(RangeFilter):
    """Keeps documents with enough characters per SentencePiece token. One with no tokens scores -1."""

    path_to_tokenizer: Annotated[str | None, _MODEL] = None
    min_char_to_token_ratio: float = 2.5

    def __post_init__(self) -> None:
        if self.path_to_tokenizer is None:
            raise UsageError("TokenizerFertilityFilter needs path_to_tokenizer: a SentencePiece model or a Hub name.")

    def measure(self, texts: Texts) -> np.ndarray:
        model = _load(_MODEL.locate(str(self.path_to_tokenizer)))
        tokens = np.array([len(ids) for ids in model.encode(texts.to_list(), num_threads=1)], np.int64)
        return np.where(tokens > 0, texts.len_chars / np.maximum(tokens, 1), -1.0)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "min_char_to_token_ratio"),)


@cache
def _load(path: Path) -> sentencepiece.SentencePieceProcessor:
    return sentencepiece.SentencePieceProcessor(model_file=str(path))
