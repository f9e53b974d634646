"""Writing one shard's outputs so that a crash at any moment loses and doubles nothing."""

import io
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.errors import InputError
from curator_core.io.storage import Location
from curator_core.io.writers import TableStream, Writer, open_writer
from curator_core.modules.outputs import FOLDER_NOTE, OutputStep
from curator_core.run import quarantine
from curator_core.run.job import Job
from curator_core.run.ledger import ledger_rows
from curator_core.run.state import Marker, Shard

_LARGE_WRITE_BYTES = 1 << 20
_LEDGER_GROUP_ROWS = 16_384
MOST_FOLDERS = 1000
"""For one shard. More means a partition by something like the URL, and so a file for each document."""


class ShardOutput:
    """Files grow under temporary names. A file is made only once it has a row."""

    def __init__(self, job: Job, shard: Shard, ledger_schema: pa.Schema) -> None:
        self._job, self._shard, self._ledger_schema = job, shard, ledger_schema
        self._output_steps = {s.label: s.module for s in job.recipe.steps if isinstance(s.module, OutputStep)}
        self._staged: dict[str, Path] = {}
        self._open = ExitStack()
        self._writers: dict[str, list[Writer]] = {}
        self._ledger: TableStream | None = None
        self._ledger_rows: list[pa.Table] = []
        self._quarantine: IO[bytes] | None = None
        self._counts = Counter({step.folder: 0 for step in self._output_steps.values()})
        self._steps: dict[str, Counter[str]] = defaultdict(Counter)

    def write(self, batch: Batch) -> None:
        for subfolder, part in _by_subfolder(batch):
            if subfolder not in self._writers:
                self._writers[subfolder] = self._open_writers(subfolder)
            for writer in self._writers[subfolder]:
                writer.write(part)
            for label, step in self._output_steps.items():
                self._counts[step.folder] += step.count(part)
                self._steps[label][step.folder + subfolder] += step.count(part)
        for record in batch.unreadable:
            self._quarantine = self._quarantine or self._create("quarantine", "jsonl", mode=0o600)
            quarantine.write_record(self._quarantine, self._shard, record)
        if len(batch.records) or batch.unreadable:
            self._ledger_rows.append(ledger_rows(batch, self._ledger_schema))
            if sum(map(len, self._ledger_rows)) >= _LEDGER_GROUP_ROWS:
                self._write_ledger()
        self._count(batch)

    def commit(self, digest: str) -> None:
        """The marker goes first and names the files, so whatever a crash leaves behind is known to be ours."""
        if self._ledger_rows:
            self._write_ledger()
        self._open.close()
        folder = self._job.folder
        # After a crash a shard is done again, and a step that is not deterministic may then fill other files.
        folder.remove_files(folder.files_of(self._shard.name) - self._staged.keys())
        for subfolder in filter(None, self._writers):
            _make_subfolder(folder.root / "kept", subfolder)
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

    def _write_ledger(self) -> None:
        if self._ledger is None:
            self._ledger = TableStream(self._create("ledger", "parquet"))
            self._open.callback(self._ledger.close)
        self._ledger.write_table(pa.concat_tables(self._ledger_rows))
        self._ledger_rows.clear()

    def _open_writers(self, subfolder: str) -> list[Writer]:
        if len(self._writers) == MOST_FOLDERS:
            raise InputError(
                f"{self._shard.file} would be written to more than {MOST_FOLDERS:,} folders. "
                "Partition by a field with fewer values."
            )
        output_format, file = self._job.output_format, self._create(f"kept{subfolder}", self._job.output_format)
        opener = partial(open_writer, file, output_format, self._job.recipe.named_fields(), self._job.columns)
        writers: list[Writer] = [_Frames(opener) if subfolder and output_format.startswith("jsonl.") else opener()]
        self._open.callback(writers[0].close)
        for step in self._output_steps.values():
            writers.append(step.open_output(partial(self._create, step.folder + subfolder)))
            self._open.callback(writers[-1].close)
        return writers

    def _create(self, folder: str, suffix: str, mode: int = 0o666) -> IO[bytes]:
        path = self._staged[f"{folder}/{self._shard.name}.{suffix}"] = self._job.folder.new_staged_file()
        path.touch(mode)
        return self._open.enter_context(io.BufferedWriter(_Appender(path)))

    def _count(self, batch: Batch) -> None:
        self._counts.update(
            read=len(batch.records) + len(batch.unreadable),
            kept=len(batch),
            rejected=sum(len(rejection.rows) for rejection in batch.trail.rejections),
            quarantined=len(batch.unreadable),
            bytes_read=int(batch.bytes_read.sum()),
            bytes_kept=batch.text_bytes(),
        )
        for rejection in batch.trail.rejections:
            self._steps[rejection.step]["rejected"] += len(rejection.rows)
        for label, tally in batch.trail.tallies.items():
            self._steps[label].update(tally)


class _Appender(io.RawIOBase):
    """A file that is open only while it is written to: a shard can have more files than a process may hold open."""

    def __init__(self, path: Path) -> None:
        self.name = path

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        # Not "ab", which would start a file that was removed meanwhile again, without its beginning.
        with self.name.open("r+b", buffering=0) as file:
            file.seek(0, io.SEEK_END)
            written = file.write(content)
            if written >= _LARGE_WRITE_BYTES and hasattr(os, "posix_fadvise"):
                # Output is not read again. Without this it fills the page cache, at the cost of fresh pages.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            return written


class _Frames:
    """Compresses each batch on its own, since a compressor at rest in every folder would hold megabytes."""

    def __init__(self, opener: Callable[[], Writer]) -> None:
        self._opener = opener

    def write(self, batch: Batch) -> None:
        with closing(self._opener()) as writer:
            writer.write(batch)

    def close(self) -> None:
        pass


def _by_subfolder(batch: Batch) -> Iterator[tuple[str, Batch]]:
    """The living documents by their folder, which starts with a slash unless it is empty."""
    if not len(batch):
        return
    if FOLDER_NOTE not in batch.notes:
        yield "", batch
        return
    folders = batch.note(FOLDER_NOTE).to_arrow().dictionary_encode()
    for index, name in enumerate(folders.dictionary.to_pylist()):
        yield f"/{name}", batch.subset(np.flatnonzero(folders.indices.to_numpy() == index))


def _make_subfolder(parent: Location, subfolder: str) -> None:
    """Refuse to let `EN` overwrite `en` on a disk that ignores case."""
    if parent.is_local:
        for name in subfolder.split("/")[1:]:
            (parent / name).make_folder()
            if name not in os.listdir(parent.url):  # noqa: PTH208
                raise InputError(
                    f"{parent} has a folder that this disk can't tell from {name!r}. "
                    "Put the partition's field in lower case first."
                )
            parent /= name
