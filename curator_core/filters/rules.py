"""Filters made of several rules, the first of which to fail removes the document."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from curator_core.data.batch import Batch
from curator_core.data.records import FrameRecords
from curator_core.data.segmenters import segmenter_for
from curator_core.data.texts import STRING, Texts
from curator_core.data.tokens import Tokenizer
from curator_core.modules.document_filter import DocumentFilter
from curator_core.modules.functions import batched, decide, on_text
from curator_core.modules.limits import Limit

PASSED = "passed"
# Limits that no setting moves.
NOT_ZERO = Limit("", 0, is_minimum=True, strict=True)
ZERO = Limit("", 0, is_minimum=False)


@dataclass(frozen=True)
class Rule:
    name: str
    measure: Callable[[Texts], np.ndarray]
    """A score of NaN says that the rule does not apply to the document."""
    limit: Limit


@dataclass(eq=False)
class RuleFilter(DocumentFilter):
    """Its score is the name of the first rule that a document fails, or "passed". Each rule's own is in the ledger."""

    score_dtype: ClassVar[Any] = STRING

    @abstractmethod
    def rules(self) -> Iterator[Rule]:
        """Those that are switched on, in order."""

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(vars(self)["language"])

    def check(self) -> None:
        if segmenter := segmenter_for(self.tokenizer.language):
            segmenter.check()

    def limits(self) -> dict[str, tuple[Limit, ...]]:
        return {rule.name: (rule.limit,) if rule.limit.setting else () for rule in self.rules()}

    @batched
    def score_document(self, text: str | pd.Series) -> Any:
        """The score of one text, or a series of scores for a series of texts."""
        return on_text(
            lambda texts: self._verdicts(Batch(FrameRecords(texts.to_series().to_frame("text"))), None), text
        )

    @batched
    def keep_document(self, score: Any) -> Any:
        return score == PASSED

    def score_batch(self, batch: Batch, field: str | None) -> Any:
        if self.overrides(RuleFilter, "score_document"):
            return super().score_batch(batch, field)
        return self._verdicts(batch, field)

    def judge(self, batch: Batch, scores: Any, score_field: str | None, invert: bool = False) -> None:
        failed = decide(self.keep_document, scores) == invert
        if score_field:
            batch.set(score_field, scores)
        rows, names = batch.rows, scores.astype(str).to_numpy()
        for name in dict.fromkeys(names[failed]):
            batch.reject(np.isin(batch.rows, rows[failed & (names == name)]), name)

    def process(self, batch: Batch) -> None:
        if self.score_field or self.overrides(RuleFilter, "score_document", "keep_document"):
            super().process(batch)
        else:
            self._apply_rules(batch, self.text_field)

    def _apply_rules(self, batch: Batch, field: str | None) -> None:
        for rule in self.rules():
            if len(batch):
                scores = rule.measure(batch.texts(field))
                batch.score(scores, rule.name)
                batch.reject(~(rule.limit.passes(scores) | np.isnan(scores)), rule.name)

    def _verdicts(self, batch: Batch, field: str | None) -> pd.Series:
        """Try the rules on a copy of the batch, of which only the scores reach the ledger."""
        trial = batch.subset(np.arange(len(batch)))
        trial.trail.step, trial.trail.scores = batch.trail.step, batch.trail.scores
        self._apply_rules(trial, field)
        verdicts = np.full(len(batch), PASSED, object)
        for rejection in trial.trail.rejections:
            verdicts[np.searchsorted(batch.rows, rejection.rows)] = rejection.rule
        return pd.Series(verdicts, dtype=STRING)
