"""Steps made from plain functions, and from filters and modifiers aimed at other fields.

Their `text_field` is "text" in the library, and the recipe's `text_field` in a run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from curator_core.data.batch import Batch
from curator_core.data.texts import STRING
from curator_core.modules.base import BatchStep, Module
from curator_core.modules.document_filter import DocumentFilter
from curator_core.modules.document_modifier import DocumentModifier
from curator_core.modules.functions import apply, as_mask, as_numbers, rewrite_field
from curator_core.modules.limits import Limit


class _Adapter(BatchStep):
    def __post_init__(self) -> None:
        if isinstance(self.inner, BatchStep):
            self.input_backend = self.inner.input_backend
            vars(self).update(redacts=self.inner.redacts, respells=self.inner.respells)

    @property
    def inner(self) -> Any:
        """The function, filter or modifier that is adapted."""
        return next(iter(self.settings().values()))

    def check(self) -> None:
        if isinstance(self.inner, BatchStep):
            self.inner.check()

    def check_after(self, earlier: Sequence[Module], text_field: str) -> None:
        if isinstance(self.inner, BatchStep):
            self.inner.check_after(earlier, self.needs()[0] or text_field)


@dataclass(eq=False)
class Score(_Adapter):
    """Writes each document's score to a field, and removes nothing."""

    score_fn: Callable[..., Any] | DocumentFilter
    score_field: str
    text_field: str | None = None
    score_type: type | str | None = None
    keeps_every_document = True

    def process(self, batch: Batch) -> None:
        if isinstance(self.score_fn, DocumentFilter):
            scores = self.score_fn.score_batch(batch, self.text_field or self.score_fn.text_field)
        else:
            scores = apply(self.score_fn, batch.series(self.text_field))
        batch.score(as_numbers(scores))
        batch.set(self.score_field, _typed(scores, self.score_type))

    def needs(self) -> list[str | None]:
        return [self.text_field or getattr(self.score_fn, "text_field", None)]

    def adds(self) -> dict[str | None, Any]:
        return {self.score_field: self.score_type or getattr(self.score_fn, "score_dtype", None)}

    def limits(self) -> dict[str, tuple[Limit, ...]]:
        return dict.fromkeys(self.score_fn.limits() if isinstance(self.score_fn, DocumentFilter) else [""], ())


@dataclass(eq=False)
class Filter(_Adapter):
    """Keeps the documents for which a function of one field is true."""

    filter_fn: Callable[..., Any] | DocumentFilter
    filter_field: str
    invert: bool = False

    def process(self, batch: Batch) -> None:
        decide = self.filter_fn.keep_document if isinstance(self.filter_fn, DocumentFilter) else self.filter_fn
        keep = as_mask(apply(decide, batch.series(self.filter_field)))
        batch.reject(keep if self.invert else ~keep)

    def needs(self) -> list[str | None]:
        return [self.filter_field]


@dataclass(eq=False)
class ScoreFilter(_Adapter):
    """Runs a filter on any field, optionally keeping its score or the documents that it would remove."""

    filter_obj: DocumentFilter
    text_field: str | None = None
    score_field: str | None = None
    score_type: type | str | None = None
    invert: bool = False

    def process(self, batch: Batch) -> None:
        scores = _typed(self.filter_obj.score_batch(batch, self.needs()[0]), self.score_type)
        self.filter_obj.judge(batch, scores, self.score_field or self.filter_obj.score_field, self.invert)
        if self._rewriter:
            self._rewriter.modify_batch(batch, self.needs()[0])

    @property
    def _rewriter(self) -> DocumentModifier | None:
        """The filter again, if it also rewrites what it keeps."""
        return self.filter_obj if isinstance(self.filter_obj, DocumentModifier) and not self.invert else None

    def needs(self) -> list[str | None]:
        return [self.text_field or self.filter_obj.text_field]

    def adds(self) -> dict[str | None, Any]:
        field = self.score_field or self.filter_obj.score_field
        rewritten: dict[str | None, Any] = {self.needs()[0]: STRING} if self._rewriter else {}
        return rewritten | ({field: self.score_type or self.filter_obj.score_dtype} if field else {})

    def limits(self) -> dict[str, tuple[Limit, ...]]:
        return dict.fromkeys(self.filter_obj.limits(), ())


@dataclass(eq=False)
class Modify(_Adapter):
    """Rewrites any field with a modifier or a plain function."""

    modifier: DocumentModifier | Callable[..., Any]
    text_field: str | None = None
    keeps_every_document = True

    def process(self, batch: Batch) -> None:
        if isinstance(self.modifier, DocumentModifier):
            self.modifier.modify_batch(batch, self.needs()[0])
        else:
            rewrite_field(self.modifier, batch, self.text_field)

    def needs(self) -> list[str | None]:
        return [self.text_field or getattr(self.modifier, "text_field", None)]

    def adds(self) -> dict[str | None, Any]:
        return {self.needs()[0]: STRING}


def _typed(scores: Any, score_type: type | str | None) -> Any:
    """A float score is never cut to fit a narrower `score_type`, which in NeMo Curator is only a hint to Dask."""
    return scores.astype(float) if score_type in (float, "float", "float64") and scores.dtype.kind in "iub" else scores
