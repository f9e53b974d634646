"""Filtering by a document's length in tokens."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from curator_core.data.texts import Texts
from curator_core.filters.token_counts import token_counter
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.encoders import load_encoder
from curator_core.modules.files import File
from curator_core.modules.limits import Limit, at_least, at_most
from curator_core.modules.piece_models import HUB_NAMES

_TOKENIZER = File(("tokenizer.json", *HUB_NAMES))


@dataclass(eq=False)
class TokenCountFilter(RangeFilter):
    """Keeps documents with a number of tokens in a range.

    `tokenizer` is any object with `encode(text)`, or else a `tokenizer.json`, a SentencePiece model or a Hub name.
    With those three, no special tokens are added.
    """

    tokenizer: Annotated[Any, _TOKENIZER]
    min_tokens: int = 0
    max_tokens: float = math.inf
    score_dtype = np.int64

    def __post_init__(self) -> None:
        if not isinstance(self.tokenizer, Path) and not hasattr(self.tokenizer, "encode"):
            raise ValueError(f"tokenizer must be a file, a Hub name or an object with `encode`: {self.tokenizer!r}.")

    def check(self) -> None:
        self.measure(Texts.of([]))

    def measure(self, texts: Texts) -> np.ndarray:
        if not isinstance(self.tokenizer, str | Path):
            return np.array([len(self.tokenizer.encode(text)) for text in texts.to_list()], np.int64)
        path = _TOKENIZER.locate(self.tokenizer)
        if path.suffix.lower() != ".json":
            return token_counter(path)(texts)
        return np.array([len(ids) for ids in load_encoder(path, ()).encode(texts)], np.int64)

    def bounds(self) -> tuple[Limit, ...]:
        return at_least(self, "min_tokens"), at_most(self, "max_tokens")
