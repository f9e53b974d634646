"""Filters: a score for each document, and a decision from the score."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from curator_core.data.backends import InputBackend
from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.modules.base import BatchStep
from curator_core.modules.functions import apply, as_numbers, batched, decide, on_text
from curator_core.modules.limits import Limit


class DocumentStep(BatchStep):
    """What filters and modifiers share: they name their backend by `backend`, as NeMo Curator's do."""

    text_field: str | None = None

    @property
    def backend(self) -> InputBackend:
        return vars(self).get("input_backend", "pandas")

    @property
    def input_backend(self) -> InputBackend:
        return self.backend

    @input_backend.setter
    def input_backend(self, backend: InputBackend) -> None:
        vars(self)["input_backend"] = backend

    def needs(self) -> list[str | None]:
        return [self.text_field]

    def overrides(self, base: type, *methods: str) -> bool:
        """Whether a subclass has its own version of one of `base`'s methods, which a fast path would bypass."""
        return any(getattr(type(self), method) is not getattr(base, method) for method in methods)


@dataclass(eq=False)
class DocumentFilter(DocumentStep):
    """Keeps the documents whose score passes. Subclasses define `score_document` and `keep_document`.

    Either may be marked `@batched` to get a whole series. `text_field` picks another field than the text to score,
    and `score_field` writes the score to the kept documents.
    """

    _: KW_ONLY
    text_field: str | None = None
    score_field: str | None = None
    score_dtype: ClassVar[Any] = None

    @abstractmethod
    def score_document(self, text: Any) -> Any: ...

    @abstractmethod
    def keep_document(self, score: Any) -> Any: ...

    def score_batch(self, batch: Batch, field: str | None) -> Any:
        """A series with the score of each document."""
        return apply(self.score_document, batch.series(field))

    def process(self, batch: Batch) -> None:
        self.judge(batch, self.score_batch(batch, self.text_field), self.score_field)

    def judge(self, batch: Batch, scores: Any, score_field: str | None, invert: bool = False) -> None:
        """Record the scores and reject the documents that fail."""
        keep = decide(self.keep_document, scores)
        batch.score(as_numbers(scores))
        if score_field:
            batch.set(score_field, scores)
        batch.reject(keep if invert else ~keep)

    def adds(self) -> dict[str | None, Any]:
        return {self.score_field: self.score_dtype} if self.score_field else {}

    def limits(self) -> dict[str, tuple[Limit, ...]]:
        return {"": ()}


@dataclass(eq=False)
class RangeFilter(DocumentFilter):
    """A filter whose score is a number from a kernel, kept within bounds. Subclasses define `measure` and `bounds`."""

    score_dtype: ClassVar[Any] = np.float64

    @abstractmethod
    def measure(self, texts: Texts) -> np.ndarray: ...

    @abstractmethod
    def bounds(self) -> tuple[Limit, ...]: ...

    @batched
    def score_document(self, text: str | pd.Series) -> Any:
        """The score of one text, or a series of scores for a series of texts."""
        return on_text(self.measure, text)

    @batched
    def keep_document(self, score: Any) -> Any:
        keep = True
        for limit in self.bounds():
            keep = keep & limit.passes(score)
        return keep

    def score_batch(self, batch: Batch, field: str | None) -> Any:
        if self.overrides(RangeFilter, "score_document"):
            return super().score_batch(batch, field)
        return pd.Series(self.measure(batch.texts(field)), copy=False)

    def process(self, batch: Batch) -> None:
        if self.score_field or self.overrides(RangeFilter, "score_document", "keep_document"):
            super().process(batch)
        else:
            # Staying out of pandas saves more than the kernel costs on a small file.
            scores = self.measure(batch.texts(self.text_field))
            batch.score(scores)
            batch.reject(~self.keep_document(scores))

    def limits(self) -> dict[str, tuple[Limit, ...]]:
        return {"": self.bounds()}
