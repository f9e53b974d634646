"""Redacting whatever is shown, where the recipe redacts. Each method raises NotReproducible rather than leak."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.data.records import TableRecords
from curator_core.data.texts import Texts
from curator_core.insight.replay import NotReproducible, Replay, copy_of
from curator_core.kernels.jit import Mask


class Redaction:
    def __init__(self, replay: Replay) -> None:
        self._replay, self._steps = replay, replay.steps
        self._redactors = [index for index, step in enumerate(replay.steps) if step.redacts]

    @property
    def labels(self) -> list[str]:
        """The steps that redact."""
        return [self._steps[index].label for index in self._redactors]

    def check(self) -> None:
        for index in self._chain(0):
            self._replay.module(index)

    def documents(self, batch: Batch, stage: int = 0) -> Batch:
        """Documents that have been through the steps before `stage`, redacted but otherwise as they are.

        A cleaner may uncover what a redactor then finds, as when HTML spells an address with entities. Such a
        document is given as the recipe would have left it.
        """
        if not self._redactors or not len(batch):
            return batch
        redacted = batch
        for index in self._redactors:
            redacted = self._replay.rewrite(index, redacted)
        chain = self._chain(stage)
        if all(self._steps[index].redacts for index in chain):
            return redacted
        cleaned = redacted
        uncovered: dict[str, Mask] = {}
        for index in chain:
            before, cleaned = cleaned, self._replay.rewrite(index, cleaned)
            if self._steps[index].redacts:
                field = self._field(index)
                uncovered[field] = uncovered.get(field, False) | cleaned.texts(field).differs_from(before.texts(field))
        redacted = copy_of(redacted)
        for field, mask in uncovered.items():
            rows = np.flatnonzero(mask)
            redacted.set(field, redacted.texts(field).replace(rows, cleaned.texts(field).take(rows)))
        return redacted

    def records(self, batch: Batch) -> Batch:
        """Whole input records, redacted, and without the fields that the recipe keeps out of its output."""
        if not self._redactors:
            return batch
        batch = copy_of(self.documents(batch))
        for field in (field for step in self._steps for field in step.removes):
            batch.drop(field)
        ids = batch.records.labels(batch.id_field).take(batch.rows).to_list()
        if (hidden := self.strings(ids)) != ids:
            values = zip(batch.series(batch.id_field).tolist(), ids, hidden, strict=True)
            batch.set(batch.id_field, pd.Series([v if old == new else new for v, old, new in values], dtype=object))
        return batch

    def strings(self, values: Sequence[str]) -> list[str]:
        """Ids, domains, messages and the like."""
        texts = Texts.of(list(values))
        for index in self._redactors if len(texts) else ():
            field = self._field(index)
            batch = Batch(TableRecords(pa.table({field: texts.to_arrow()})), self._replay.text_field)
            if field != batch.text_field:
                batch.set(None, texts)
            texts = self._replay.rewrite(index, batch).texts(field)
        return texts.to_list()

    def strings_or(self, values: Sequence[str], stand_in: str) -> list[str]:
        try:
            return self.strings(values)
        except NotReproducible:
            return [stand_in] * len(values)

    def _field(self, index: int) -> str:
        rewrites = self._steps[index].rewrites
        return rewrites[1] if rewrites else self._replay.text_field

    def _chain(self, stage: int) -> list[int]:
        """The cleaners from `stage` to the last redactor, as far as they bear on what is redacted."""
        fields, chain = {self._field(index) for index in self._redactors}, []
        for index in reversed(range(stage, max(self._redactors, default=-1) + 1)):
            step = self._steps[index]
            if step.redacts or (step.rewrites and step.rewrites[1] in fields):
                chain.append(index)
                fields.update(step.rewrites or ())
        return chain[::-1]
