"""The documents that a run rejected, read back from its inputs."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.errors import unknown
from curator_core.insight.finished import FinishedRun
from curator_core.insight.originals import Originals
from curator_core.insight.redaction import Redaction
from curator_core.insight.replay import NotReproducible, Replay


class Rejected:
    """Making one refuses what can't be done, before any document is written."""

    def __init__(self, run: FinishedRun, replay: Replay, step: str | None = None, with_reasons: bool = False) -> None:
        labels = [info.label for info in run.steps]
        if step is not None and step not in labels:
            raise unknown("step in this run:", step, labels)
        self._run, self._step, self._with_reasons = run, step, with_reasons
        self._redaction = Redaction(replay)
        try:
            self._redaction.check()
        except NotReproducible as obstacle:
            raise NotReproducible(f"No document is written, because the recipe redacts and {obstacle}.") from obstacle
        self.originals = Originals(run)
        self.total = self.found = 0
        """How many were rejected, and how many of them have been read back."""

    def __iter__(self) -> Iterator[Batch]:
        for shard in self._run.shards:
            ledger = pa.Table.from_batches(map(self._chosen, shard.rows(["record", "step", "rule"])))
            numbers = ledger["record"].to_numpy()
            self.total += len(numbers)
            for batch in map(self._redaction.records, self.originals.read(shard, numbers)):
                if self._with_reasons:
                    rows = ledger.take(np.searchsorted(numbers, batch.numbers[batch.rows]))
                    reasons = pc.binary_join_element_wise(rows["step"], rows["rule"], ": ", null_handling="skip")
                    batch.set("rejected_by", Texts.of(self._redaction.strings(reasons.to_pylist())))
                self.found += len(batch)
                yield batch

    def _chosen(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        return rows.filter(rows["step"].is_valid() if self._step is None else pc.equal(rows["step"], self._step))
