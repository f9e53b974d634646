"""One stage of the recipe on a pack of shards, in one worker. A shard's fault stays its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from curator_core.data.batch import Batch
from curator_core.errors import BackendError, InputError, ShardsFailed
from curator_core.io import formats
from curator_core.io.reading import Request
from curator_core.io.storage import Location
from curator_core.recipe.model import Unit
from curator_core.run import activity
from curator_core.run.commit import ShardOutput
from curator_core.run.job import Job, Stage
from curator_core.run.ledger import ledger_schema
from curator_core.run.sources import digest_range
from curator_core.run.spill import SpillOutput, read_spill
from curator_core.run.state import Shard
from curator_core.run.steps import StepFailed, apply_steps

# Each module is one task per load, and a task costs the server some 30 ms: loads are as large as memory allows.
LOAD_BYTES = 144 << 20
_LOAD_RECORDS = 1_000_000
_LASTING_OS_ERRORS = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)


@dataclass
class ShardWork:
    shard: Shard
    output: ShardOutput | SpillOutput | None = None
    digest: str | None = None
    """Set once the shard has been read to its end."""
    is_done: bool = False
    error: Exception | None = None

    @property
    def may_succeed_later(self) -> bool:
        return isinstance(self.error, OSError) and not isinstance(self.error, _LASTING_OS_ERRORS)

    @property
    def failure(self) -> str | None:
        if self.error is None:
            return None
        is_explained = isinstance(self.error, InputError | StepFailed | BackendError)
        message = str(self.error) if is_explained else f"{type(self.error).__name__}: {self.error}"
        return message[:2000].encode(errors="replace").decode()

    @contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        try:
            with activity.on_shard(self.shard.name, doing):
                yield
        except Exception as error:
            self.error = self.error or error
            if self.output is not None:
                self.output.discard()
                self.output = None


class Load:
    """The batches in memory at one time. It is a plain object so that Prefect neither copies nor keeps them."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.batches: list[tuple[ShardWork, Batch]] = []
        self.nbytes = self.records = 0

    @property
    def name(self) -> str:
        return pack_name(list(dict.fromkeys(work.shard for work, _ in self.batches)))

    def add(self, work: ShardWork, batch: Batch) -> None:
        self.batches.append((work, batch))
        self.nbytes += batch.records.nbytes + sum(len(record.raw) for record in batch.unreadable)
        self.records += len(batch.records) + len(batch.unreadable)

    def living(self) -> list[tuple[ShardWork, Batch]]:
        return [(work, batch) for work, batch in self.batches if work.error is None]

    def check_backend(self, unit: Unit) -> None:
        for _, batch in self.living():
            unit.check_backend(batch.backend)

    def apply(self, unit: Unit) -> None:
        """Run the unit on every batch, then raise if it failed on any."""
        works = {work.shard: work for work, _ in self.living()}
        for work, batch in self.batches:
            if work.error is None:
                with work.guarded(unit.name):
                    apply_steps(unit.steps, batch, self.job.input_fields)
        raise_failures(list(works.values()))

    def fail(self, error: Exception) -> None:
        for work, _ in self.living():
            with work.guarded("failing"):
                raise error


def pack_name(shards: list[Shard]) -> str:
    return shards[0].name if len(shards) == 1 else f"{shards[0].name} and {len(shards) - 1} more"


def raise_failures(works: list[ShardWork]) -> None:
    failed = [work for work in works if work.error is not None]
    if failed:
        raise ShardsFailed("; ".join(f"{work.shard.name}: {work.failure}" for work in failed[:5])) from failed[0].error


def run_stage(job: Job, stage: Stage, works: list[ShardWork], run_unit: Callable[[Unit, Load], None]) -> None:
    """Read, process and commit each shard, leaving the outcome on its ShardWork. `run_unit` calls `load.apply`."""
    schema = ledger_schema(job.recipe)

    def output_of(work: ShardWork) -> ShardOutput | SpillOutput:
        if work.output is None and stage.is_last:
            work.output = ShardOutput(job, work.shard, schema)
        elif work.output is None:
            work.output = SpillOutput(job.folder, _spill_location(job, stage.index, work.shard))
        return work.output

    def commit_if_read(work: ShardWork) -> None:
        if work.digest is not None and work.error is None and not work.is_done:
            with work.guarded("writing"):
                output_of(work).commit(work.digest)
                work.is_done, work.output = True, None

    def finish(load: Load) -> None:
        for unit in stage.units:
            if load.living():
                run_unit(unit, load)
        while load.batches:
            work, batch = load.batches.pop(0)
            batch.forget_scans()
            if work.error is None:
                with work.guarded("writing"):
                    output_of(work).write(batch)
            if not load.batches or load.batches[0][0] is not work:
                commit_if_read(work)

    load = Load(job)
    for work in works:
        with work.guarded("reading"):
            for batch in _read(job, stage, work):
                if load.nbytes >= LOAD_BYTES or load.records >= _LOAD_RECORDS:
                    finish(load)
                    load = Load(job)
                if work.error is not None:
                    break
                load.add(work, batch)
    finish(load)
    for work in works:
        commit_if_read(work)
        if stage.index and work.is_done:
            _spill_location(job, stage.index - 1, work.shard).remove()


def _spill_location(job: Job, stage_index: int, shard: Shard) -> Location:
    return job.folder.scratch / f"stage-{stage_index}/{shard.name}"


def _read(job: Job, stage: Stage, work: ShardWork) -> Iterator[Batch]:
    shard, recipe = work.shard, job.recipe
    if stage.index:
        for item in read_spill(_spill_location(job, stage.index - 1, shard)):
            if isinstance(item, str):
                work.digest = item
            else:
                yield item
        return
    # The digest comes first: if the file changes in between, the next run sees a difference and does it again.
    location = Location(shard.url)
    digest = digest_range(location, shard.span.start, shard.span.stop)
    yield from formats.read(
        Request(location, shard.file, shard.span, shard.is_whole_file, recipe.text_field, recipe.id_field)
    )
    work.digest = digest
