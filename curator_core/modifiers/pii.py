"""Redacting personal data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.errors import UsageError, unknown
from curator_core.kernels.jit import Ints
from curator_core.modifiers.edits import replace_spans
from curator_core.modifiers.pii_copies import Copies, possible_copies, rewrite_strings
from curator_core.modifiers.pii_patterns import KINDS, Kind, find_pii
from curator_core.modules.base import BatchStep, Module
from curator_core.modules.document_modifier import TextsModifier


@dataclass(eq=False)
class PiiRedactor(TextsModifier):
    """Replaces e-mail addresses, public IP addresses, phone numbers, card numbers, IBANs and common API keys.
    It does not find names or postal addresses.

    `{KIND}` in the `placeholder` stands for what was found. What leaves the text also leaves the fields that earlier
    steps added.
    """

    kinds: Sequence[Kind] | Kind = KINDS
    placeholder: str = "[{KIND}]"
    redacts = True

    def __post_init__(self) -> None:
        self.kinds = [self.kinds] if isinstance(self.kinds, str) else list(self.kinds)
        if not self.kinds:
            raise UsageError(f"PiiRedactor needs at least one of the kinds {', '.join(KINDS)}.")
        for kind in self.kinds:
            if kind not in KINDS:
                raise unknown("kind of personal data", kind, KINDS)

    def check_after(self, earlier: Sequence[Module], text_field: str) -> None:
        """Refuse to follow a step whose respelled copy of the text could keep what this one never gets to see."""
        field, respeller = self.text_field or text_field, None
        for step in earlier:
            if not isinstance(step, BatchStep) or step.redacts:
                continue
            reads, writes = ({name or text_field for name in names} for names in (step.needs(), step.adds()))
            if step.respells and field in reads | writes:
                respeller = step
            if respeller and field in writes:
                raise UsageError(
                    f"{self.name} would miss personal data in what {respeller.name} wrote, because {step.name} "
                    f"rewrites {field!r} before it. Put {self.name} before {respeller.name}."
                )

    def rewrite(self, texts: Texts) -> Texts:
        spans, kinds = find_pii(texts, self.kinds)  # type: ignore[arg-type]
        return replace_spans(texts, spans, self._placeholders(kinds))

    def modify_batch(self, batch: Batch, field: str | None) -> None:
        texts = batch.texts(field)
        spans, kinds = find_pii(texts, self.kinds)  # type: ignore[arg-type]
        placeholders = self._placeholders(kinds)
        if others := possible_copies(batch, field or batch.text_field):
            copies = Copies(texts, spans, placeholders)
            for other in others:
                copies.remove_from(batch, other)
        # A subclass may hide more, such as names.
        if self.overrides(PiiRedactor, "modify_document"):
            super().modify_batch(batch, field)
        else:
            is_extended = self.overrides(PiiRedactor, "rewrite")
            redacted = self.rewrite(texts) if is_extended else replace_spans(texts, spans, placeholders)
            batch.set(field, self._with_nested(batch, field or batch.text_field, redacted))
        for kind in np.unique(kinds).tolist():
            batch.tally(f"documents with {KINDS[kind]}", len(np.unique(spans[kinds == kind, 0])))

    def _with_nested(self, batch: Batch, field: str, redacted: Texts) -> Texts | pd.Series:
        """A list or an object reads as null, but may hold strings."""
        if redacted.nulls is None:
            return redacted
        held = batch.values_of_any_kind(field)
        if not any(map(pd.api.types.is_list_like, held[redacted.nulls].tolist())):
            return redacted
        return rewrite_strings(held, np.arange(len(held)), lambda texts, _: self.rewrite(texts))

    def _placeholders(self, kinds: Ints) -> Texts:
        return Texts.of([self.placeholder.replace("{KIND}", kind.upper()) for kind in KINDS]).take(kinds)
