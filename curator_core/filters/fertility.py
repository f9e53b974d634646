"""Filtering by how well a tokenizer compresses the text."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from curator_core.data.texts import Texts
from curator_core.errors import UsageError
from curator_core.filters.token_counts import token_counter
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.files import File
from curator_core.modules.limits import Limit, at_least
from curator_core.modules.piece_models import HUB_NAMES, load_piece_model

_MODEL = File(HUB_NAMES)


@dataclass(eq=False)
class TokenizerFertilityFilter(RangeFilter):
    """Keeps documents with enough characters per SentencePiece token. One with no tokens scores -1."""

    path_to_tokenizer: Annotated[str | None, _MODEL] = None
    min_char_to_token_ratio: float = 2.5

    def __post_init__(self) -> None:
        if self.path_to_tokenizer is None:
            raise UsageError("TokenizerFertilityFilter needs path_to_tokenizer: a SentencePiece model or a Hub name.")

    def check(self) -> None:
        load_piece_model(_MODEL.locate(str(self.path_to_tokenizer)))

    def measure(self, texts: Texts) -> np.ndarray:
        tokens = token_counter(_MODEL.locate(str(self.path_to_tokenizer)))(texts)
        return np.where(tokens > 0, texts.len_chars / np.maximum(tokens, 1), -1.0)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "min_char_to_token_ratio"),)
