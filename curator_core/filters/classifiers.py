"""Filters on what a fastText model says of a document."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd

from curator_core.data.batch import Batch
from curator_core.data.texts import STRING, Texts
from curator_core.errors import UsageError, unknown
from curator_core.filters.fasttext_model import MODEL, Classifier, bare, load_classifier
from curator_core.filters.language_codes import labels_for
from curator_core.kernels.jit import Floats, Ints, Mask
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_least, at_most


@dataclass(eq=False)
class LanguageFilter(RangeFilter):
    """Keeps documents whose likeliest language is one of `languages` (any, if none is given), with a probability
    above `min_score`. The default model is GlotLID (Kargaran et al. 2023).

    The score is that probability, and 0 for a document in another language. `language_field` writes the language to
    the kept documents.
    """

    languages: Sequence[str] | str | None = None
    min_score: float = 0.65
    model: Annotated[str, MODEL] = "hf://cis-lmu/glotlid/model_v3.bin"
    language_field: str | None = None

    def __post_init__(self) -> None:
        _check_probability(self, "min_score")
        if isinstance(self.languages, str):
            self.languages = self.languages.replace(",", " ").split()
        if self.languages is not None and not self.languages:
            raise UsageError("LanguageFilter.languages is empty. Leave it out to keep every language.")

    def check(self) -> None:
        self._wanted(load_classifier(self.model))

    def identify(self, texts: Texts) -> tuple[list[str | None], Floats]:
        """Each document's likeliest language, wanted or not, and its probability. A blank one has None."""
        classifier = load_classifier(self.model)
        labels, probabilities = classifier.best(texts)
        return _named(classifier, labels), probabilities

    def measure(self, texts: Texts) -> np.ndarray:
        return self._languages_and_scores(texts)[1]

    def score_batch(self, batch: Batch, field: str | None) -> pd.Series:
        languages, scores = self._languages_and_scores(batch.texts(field))
        for language, count in Counter(filter(None, languages)).items():
            batch.tally(f"language:{language}", count)
        if self.language_field:
            batch.set(self.language_field, Texts.of(languages))
        if self.overrides(LanguageFilter, "score_document", "measure"):
            return super().score_batch(batch, field)
        return pd.Series(scores, copy=False)

    def process(self, batch: Batch) -> None:
        self.judge(batch, self.score_batch(batch, self.text_field), self.score_field)

    def bounds(self) -> tuple[Limit, ...]:
        return (at_least(self, "min_score", strict=True),)

    def adds(self) -> dict[str | None, Any]:
        return super().adds() | ({self.language_field: STRING} if self.language_field else {})

    def _languages_and_scores(self, texts: Texts) -> tuple[list[str | None], Floats]:
        classifier = load_classifier(self.model)
        labels, probabilities = classifier.best(texts)
        return _named(classifier, labels), np.where(self._wanted(classifier)[labels], probabilities, 0.0)

    def _wanted(self, classifier: Classifier) -> Mask:
        wanted = np.full(len(classifier.labels), self.languages is None)
        for language in self.languages or ():
            wanted[labels_for(bare(language), tuple(classifier.labels))] = True
        return wanted


@dataclass(eq=False)
class FastTextFilter(RangeFilter):
    """Keeps documents by the probability that a fastText classifier gives to one `label`: at least `min_score`, at
    most `max_score`, or with neither given, at least 0.5.
    """

    model: Annotated[str, MODEL]
    label: str | int
    min_score: float | None = None
    max_score: float | None = None

    def __post_init__(self) -> None:
        if self.min_score is None and self.max_score is None:
            self.min_score = 0.5
        _check_probability(self, "min_score")
        _check_probability(self, "max_score")
        if self.max_score is not None and (self.min_score or 0) > self.max_score:
            raise UsageError("FastTextFilter.min_score is above its max_score, so it would keep nothing.")

    def check(self) -> None:
        self._label(load_classifier(self.model))

    def measure(self, texts: Texts) -> np.ndarray:
        classifier = load_classifier(self.model)
        return classifier.best(texts, np.array([self._label(classifier)]))[1]

    def bounds(self) -> tuple[Limit, ...]:
        limits = at_least(self, "min_score"), at_most(self, "max_score")
        return tuple(limit for limit in limits if limit.value is not None)

    def _label(self, classifier: Classifier) -> int:
        if (label := bare(str(self.label))) not in classifier.labels:
            raise unknown("label of the model:", label, classifier.labels)
        return classifier.labels.index(label)


def _check_probability(step: RangeFilter, setting: str) -> None:
    if (value := getattr(step, setting)) is not None and not 0 <= value <= 1:
        raise UsageError(f"{type(step).__name__}.{setting} is a probability, from 0 to 1, but is {value}.")


def _named(classifier: Classifier, labels: Ints) -> list[str | None]:
    return [classifier.labels[label] if label >= 0 else None for label in labels.tolist()]
