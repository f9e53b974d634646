"""Modifiers: new text for each document."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pandas as pd

from curator_core.data.batch import Batch
from curator_core.data.texts import STRING, Texts
from curator_core.modules.document_filter import DocumentStep
from curator_core.modules.functions import batched, on_text, rewrite_field


@dataclass(eq=False)
class DocumentModifier(DocumentStep):
    """Rewrites each document. Subclasses define `modify_document`, which may be marked `@batched`.

    `text_field` picks another field than the text to rewrite.
    """

    _: KW_ONLY
    text_field: str | None = None

    @abstractmethod
    def modify_document(self, text: Any) -> Any: ...

    def modify_batch(self, batch: Batch, field: str | None) -> None:
        rewrite_field(self.modify_document, batch, field)

    def process(self, batch: Batch) -> None:
        self.modify_batch(batch, self.text_field)

    def adds(self) -> dict[str | None, Any]:
        return {self.text_field: STRING}


@dataclass(eq=False)
class TextsModifier(DocumentModifier):
    """A modifier that rewrites a whole column at once. Subclasses define `rewrite`."""

    @abstractmethod
    def rewrite(self, texts: Texts) -> Texts:
        """The new text. Returning `texts` itself says that nothing changed, and keeps its scans."""

    @batched
    def modify_document(self, text: str | pd.Series) -> Any:
        """One new text, or a series of them for a series."""
        return on_text(self.rewrite, text)

    def modify_batch(self, batch: Batch, field: str | None) -> None:
        if self.overrides(TextsModifier, "modify_document"):
            super().modify_batch(batch, field)
        else:
            batch.set(field, self.rewrite(batch.texts(field)))
