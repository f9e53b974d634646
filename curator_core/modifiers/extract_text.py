"""The main text of HTML pages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal, get_args

import numpy as np

from curator_core.data.batch import Batch
from curator_core.data.texts import STRING, Texts
from curator_core.errors import UsageError, import_extra, unknown
from curator_core.io.pages import PLAIN_TEXT_NOTE
from curator_core.modifiers.extractor_process import ExtractionFailed, borrowed, command_for
from curator_core.modules.base import BatchStep, Module

Extractor = Literal["trafilatura", "resiliparse"]
_TAG = re.compile(rb"<(?:/?[a-zA-Z][a-zA-Z0-9-]{0,40}[\s/>]|!)")


@dataclass(eq=False)
class ExtractText(BatchStep):
    """Replaces each HTML page with its main text, and rejects a page that has none or that breaks the extractor.

    trafilatura is the more exact `extractor`, and resiliparse is several times as fast. `html_field` names a field
    that holds the pages, if it is not the text; that field is then dropped. `timeout` is the CPU seconds allowed for
    a page, or for each megabyte of a larger one. A document that is plain text already stays as it is.
    """

    extractor: Extractor = "trafilatura"
    html_field: str | None = None
    timeout: float = 5.0

    def __post_init__(self) -> None:
        if self.extractor not in get_args(Extractor):
            raise unknown("extractor", self.extractor, get_args(Extractor))
        if not 0 < self.timeout < 1e6:
            raise UsageError(f"timeout must be a positive number of seconds, but is {self.timeout}.")

    def check(self) -> None:
        # Only the extractor's own process needs it loaded.
        if not find_spec(self.extractor):
            import_extra(self.extractor, "crawl", self.name)

    def check_after(self, earlier: Sequence[Module], text_field: str) -> None:
        if text_field in self.removes():
            raise UsageError(f"{self.name}.html_field is the text field, {text_field!r}. Leave html_field out.")

    def needs(self) -> list[str | None]:
        return [self.html_field]

    def adds(self) -> dict[str | None, Any]:
        return {None: STRING}

    def removes(self) -> list[str]:
        return [self.html_field] if self.html_field not in (None, "text") else []

    def process(self, batch: Batch) -> None:
        is_plain = np.zeros(len(batch), bool)
        if PLAIN_TEXT_NOTE in batch.notes:
            is_plain = batch.note(PLAIN_TEXT_NOTE).to_numpy(bool)
        texts: list[bytes | memoryview] = []
        rules = np.full(len(batch), "", object)
        with borrowed(command_for(self.extractor)) as extractor:
            for row, page in enumerate(batch.texts(self.html_field).views()):
                text: bytes | memoryview = page
                if not is_plain[row] and _TAG.search(page):
                    try:
                        text = extractor.extract(page, self.timeout * max(1, len(page) / 1e6)).strip()
                    except ExtractionFailed as failure:
                        text, rules[row] = b"", str(failure)
                if not len(text) and not rules[row]:
                    rules[row] = "no_text"
                texts.append(text)
        batch.set(None, Texts.joined(texts))
        if self.html_field and self.html_field != batch.text_field:
            batch.drop(self.html_field)
        for rule in sorted(set(rules) - {""}):
            is_rejected = rules == rule
            batch.reject(is_rejected, rule)
            rules = rules[~is_rejected]
