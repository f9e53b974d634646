"""Writing one shard's outputs so that a crash at any moment loses and doubles nothing."""

from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.io.storage import Location
from curator_core.io.writers import TableStream, Writer, open_writer
from curator_core.run import quarantine
from curator_core.run.job import Job
from curator_core.run.ledger import ledger_rows
from curator_core.run.state import Marker, Shard


class ShardOutput:
    """Files grow under temporary names. A file is made only once it has a row."""

    def __init__(self, job: Job, shard: Shard, ledger_schema: pa.Schema) -> None:
        self._job, self._shard, self._ledger_schema = job, shard, ledger_schema
        self._staged: dict[str, Path] = {}
        self._open = ExitStack()
        self._kept: Writer | None = None
        self._ledger: TableStream | None = None
        self._quarantine: IO[bytes] | None = None
        self._counts: Counter[str] = Counter()
        self._steps: dict[str, Counter[str]] = defaultdict(Counter)

    def write(self, batch: Batch) -> None:
        if len(batch):
            if self._kept is None:
                file = self._create("kept", self._job.output_format)
                self._kept = open_writer(file, self._job.output_format, self._job.recipe.named_fields())
                self._open.callback(self._kept.close)
            self._kept.write(batch)
        for record in batch.unreadable:
            self._quarantine = self._quarantine or self._create("quarantine", "jsonl", mode=0o600)
            quarantine.write_record(self._quarantine, self._shard, record)
        if len(batch.records) or batch.unreadable:
            if self._ledger is None:
                self._ledger = TableStream(self._create("ledger", "parquet"))
                self._open.callback(self._ledger.close)
            self._ledger.write_table(ledger_rows(batch, self._ledger_schema))
        self._count(batch)

    def commit(self, digest: str) -> None:
        """The marker goes first and names the files, so whatever a crash leaves behind is known to be ours."""
        self._open.close()
        folder = self._job.folder
        sizes = {name: path.stat().st_size for name, path in self._staged.items()}
        steps: dict[str, dict[str, int | float]] = {label: dict(tally) for label, tally in self._steps.items()}
        folder.write_json(folder.marker_location(self._shard.name), Marker(sizes, digest, dict(self._counts), steps))
        for name, path in self._staged.items():
            Location(str(path)).move_to(folder.root / name)

    def discard(self) -> None:
        with suppress(OSError):  # A full disk refuses the last flush too.
            self._open.close()
        for path in self._staged.values():
            path.unlink(missing_ok=True)

    def _create(self, folder: str, suffix: str, mode: int = 0o666) -> IO[bytes]:
        path = self._staged[f"{folder}/{self._shard.name}.{suffix}"] = self._job.folder.new_staged_file()
        path.touch(mode)
        return self._open.enter_context(path.open("wb"))

    def _count(self, batch: Batch) -> None:
        self._counts.update(
            read=len(batch.records) + len(batch.unreadable),
            kept=len(batch),
            rejected=sum(len(rejection.rows) for rejection in batch.trail.rejections),
            quarantined=len(batch.unreadable),
            bytes_read=int(batch.records.texts(batch.text_field).len_bytes.sum()),
            bytes_kept=batch.text_bytes(),
        )
        for rejection in batch.trail.rejections:
            self._steps[rejection.step]["rejected"] += len(rejection.rows)
        for label, tally in batch.trail.tallies.items():
            self._steps[label].update(tally)
