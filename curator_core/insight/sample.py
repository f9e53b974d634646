"""The part of a run that a report reads back from the input: all of a small run, a bounded share of a large one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.insight.finished import FinishedRun, FinishedShard
from curator_core.insight.originals import Originals
from curator_core.kernels.jit import Ints

SAMPLE_BYTES = 128 << 20
SAMPLE_ROWS = 100_000
_FEWEST_SHARDS, _MOST_SHARDS = 16, 1000


@dataclass
class Sample:
    shards: list[FinishedShard]
    rows: pa.Table
    """The ledger's rows for the first documents of each of the shards."""
    sizes: Ints
    ends: Ints
    """Where each shard's rows end."""
    is_complete: bool

    def read(self, originals: Originals) -> Iterator[tuple[Ints, Batch]]:
        """The documents, with each one's place in `rows`."""
        numbers = self.rows["record"].to_numpy()
        for shard, start, end in zip(self.shards, [0, *self.ends], self.ends, strict=False):
            for batch in originals.read(shard, numbers[start:end]):
                yield start + np.searchsorted(numbers[start:end], batch.numbers[batch.rows]), batch


def sample_of(run: FinishedRun) -> Sample | None:
    if not run.shards:
        return None
    size = sum(_size_of(run, shard) for shard in run.shards)
    rows = sum(shard.marker.counts["read"] for shard in run.shards)
    share = min(1, SAMPLE_BYTES / max(size, 1), SAMPLE_ROWS / rows)
    count = min(len(run.shards), _MOST_SHARDS, max(_FEWEST_SHARDS, int(share * len(run.shards))))
    shards = [run.shards[index] for index in np.linspace(0, len(run.shards) - 1, count).round().astype(int)]
    quota = (size, rows) if share == 1 else (SAMPLE_BYTES // count, SAMPLE_ROWS // count)
    parts, sizes = zip(*(_first_rows(run, shard, *quota) for shard in shards), strict=True)
    ends, is_complete = np.cumsum([part.num_rows for part in parts]), share == 1 and count == len(run.shards)
    return Sample(shards, pa.concat_tables(parts).combine_chunks(), np.concatenate(sizes), ends, is_complete)


def _size_of(run: FinishedRun, shard: FinishedShard) -> int:
    """Records that come without a text count by their file's size."""
    return shard.marker.counts["bytes_read"] if run.needs_text else shard.shard.text_bytes


def _first_rows(run: FinishedRun, shard: FinishedShard, size: int, rows: int) -> tuple[pa.Table, Ints]:
    taken, taken_sizes, average = [], [], _size_of(run, shard) // shard.marker.counts["read"]
    for batch in shard.rows():
        batch = batch.filter(run.are_documents(batch))
        sizes = batch["bytes"].to_numpy() if run.needs_text else np.full(batch.num_rows, average)
        fitting = min(rows, int(np.searchsorted(np.cumsum(sizes) - sizes, size, "right")))
        taken.append(batch.take(np.arange(fitting)))
        taken_sizes.append(sizes[:fitting])
        size, rows = size - int(sizes.sum()), rows - fitting
        if fitting < batch.num_rows or size < 0 or not rows:
            break
    return pa.Table.from_batches(taken), np.concatenate(taken_sizes)
