"""An output folder, opened for reading. Only finished shards count, so it may be read while a run goes on."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from curator_core.errors import UsageError
from curator_core.insight.steps import StepInfo, read_steps
from curator_core.io.storage import Location
from curator_core.run.folder import OutputFolder
from curator_core.run.state import Marker, Shard, Source, shards_of

CHUNK_ROWS = 1 << 16


@dataclass(frozen=True)
class FinishedShard:
    shard: Shard
    source: Source
    marker: Marker
    ledger: Location

    @contextmanager
    def open_ledger(self) -> Iterator[pq.ParquetFile]:
        try:
            with pa.OSFile(self.ledger.url) if self.ledger.is_local else self.ledger.open() as file:
                yield pq.ParquetFile(file, pre_buffer=not self.ledger.is_local)
        except pa.ArrowInvalid as error:
            raise UsageError(f"{self.ledger} is damaged ({error}). Delete it and run the recipe again.") from error

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        with self.open_ledger() as file:
            yield from file.iter_batches(CHUNK_ROWS, columns=columns)


class FinishedRun:
    def __init__(self, output: str | os.PathLike[str]) -> None:
        self.folder = OutputFolder(Location.of(output))
        self.manifest = self.folder.require_manifest()
        self.text_field, self.id_field = (self.manifest.settings[name] for name in ("text_field", "id_field"))
        self.markers = {name: marker for name, marker, is_done in self.folder.markers() if is_done}
        steps = read_steps(self.manifest.steps)
        tallied = {label for marker in self.markers.values() for label in marker.steps}
        self.readers = sorted(tallied - {step.label for step in steps})
        """Those that reject records themselves, such as a WARC file's requests. They count as the first steps."""
        self.steps = [*(StepInfo(label, label, (), None, None, (), False) for label in self.readers), *steps]
        rewrites = [step.rewrites for step in steps if step.rewrites]
        self.needs_text = not any(source != target == self.text_field for source, target in rewrites)
        """False where a step makes the text from another field."""
        self.shards = [
            FinishedShard(shard, source, self.markers[shard.name], self.folder.root / f"ledger/{shard.name}.parquet")
            for source in self.manifest.sources
            for shard in shards_of(source)
            if shard.name in self.markers and self.markers[shard.name].counts.get("read")
        ]
        """In input order."""

    @property
    def unfinished_shards(self) -> int:
        return sum(shard.name not in self.markers for source in self.manifest.sources for shard in shards_of(source))

    def are_documents(self, rows: pa.Table | pa.RecordBatch) -> pa.BooleanArray:
        """Which of the ledger's rows are of records that reached the recipe."""
        is_no_page = pc.is_in(rows["step"], pa.array(self.readers, pa.string()))
        return pc.and_not(pc.not_equal(rows["fate"], "quarantined"), is_no_page)

    def ledger(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """The whole ledger, in chunks of about the same size however small the shards are."""
        held: list[pa.RecordBatch] = []
        rows = 0
        for batch in (batch for shard in self.shards for batch in shard.rows(columns)):
            held.append(batch)
            rows += batch.num_rows
            if rows >= CHUNK_ROWS:
                yield pa.Table.from_batches(held)
                held, rows = [], 0
        if held:
            yield pa.Table.from_batches(held)
