"""Reading documents back from a run's inputs, as long as these still hold what the run read."""

from collections.abc import Iterator

import numpy as np

from curator_core.data.batch import Batch
from curator_core.errors import InputError, UsageError
from curator_core.insight.finished import FinishedRun, FinishedShard
from curator_core.io import formats
from curator_core.io.reading import Request
from curator_core.io.storage import Location, stamp_of
from curator_core.kernels.jit import Ints
from curator_core.run.sources import digest_range
from curator_core.run.state import shards_of


class Originals:
    def __init__(self, run: FinishedRun) -> None:
        self._run = run
        self._verdicts: dict[str, bool] = {}
        self.missing: dict[str, str] = {}
        """What became of each input that could not be used, by its URL."""

    def read(self, finished: FinishedShard, records: Ints) -> Iterator[Batch]:
        """Batches in which just these records are alive. `records` is sorted."""
        shard, run = finished.shard, self._run
        if not len(records):
            return
        request = Request(
            Location(shard.url),
            shard.file,
            shard.span,
            shard.is_whole_file,
            run.text_field,
            run.id_field,
            run.needs_text,
        )
        try:
            if not self._is_unchanged(finished):
                self.missing[shard.url] = "has changed since the run"
                return
            for batch in formats.read(request):
                batch.rows = np.flatnonzero(np.isin(batch.numbers, records))
                if len(batch):
                    yield batch
                if len(batch.numbers) and batch.numbers[-1] >= records[-1]:
                    return
        except FileNotFoundError:
            self.missing[shard.url] = "is gone"
        except (OSError, ImportError, InputError, UsageError) as error:
            self.missing[shard.url] = f"can't be read ({type(error).__name__})"

    def _is_unchanged(self, finished: FinishedShard) -> bool:
        source, location = finished.source, Location(finished.source.url)
        if stamp_of(location.fs.info(location.path)) == source.stamp:
            return True
        # A range of bytes vouches for the lines in it, but only the whole file does for a range of row groups.
        shards = [finished.shard] if finished.shard.span.groups is None else shards_of(source)
        for shard in (shard for shard in shards if shard.name not in self._verdicts):
            marker = self._run.markers.get(shard.name)
            digest = digest_range(location, shard.span.start, shard.span.stop)
            self._verdicts[shard.name] = marker is not None and marker.digest == digest
        return all(self._verdicts[shard.name] for shard in shards)
