"""Finding one document's rows in the ledger."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from curator_core.insight.finished import FinishedRun, FinishedShard
from curator_core.insight.originals import Originals
from curator_core.insight.redaction import Redaction
from curator_core.insight.steps import Score, StepInfo


@dataclass
class Story:
    shard: FinishedShard
    row: dict[str, Any]

    def scores(self, step: StepInfo) -> list[tuple[Score, float]]:
        return [(score, self.row[score.column]) for score in step.scores if self.row[score.column] is not None]

    def text(self, originals: Originals, redaction: Redaction) -> str | None:
        """As it was read, but redacted. None if its input has changed or gone."""
        for batch in originals.read(self.shard, np.array([self.row["record"]])):
            return redaction.documents(batch).texts().to_list()[0]
        return None


def find(run: FinishedRun, name: str) -> Iterator[Story]:
    """Every record that has this id, or stands at this `file:record`, in input order."""
    name = name.encode(errors="replace").decode()
    file, _, record = name.rpartition(":")
    number = int(record) if record.isdecimal() and len(record) < 19 else None

    def matches(rows: Any, shard: FinishedShard) -> Any:
        found = pc.equal(rows["id"], name)
        return pc.or_(found, pc.equal(rows["record"], number)) if shard.source.file == file and number else found

    def holds_one(shard: FinishedShard) -> bool:
        columns = ["id", "record"] if shard.source.file == file else ["id"]
        return any(matches(rows, shard).true_count for rows in shard.rows(columns))

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16) if run.folder.root.is_local else 16) as pool:
        holding = [shard for shard, holds in zip(run.shards, pool.map(holds_one, run.shards), strict=True) if holds]
    for shard in holding:
        for rows in shard.rows():
            yield from (Story(shard, row) for row in rows.filter(matches(rows, shard)).to_pylist())
