"""One stage of the recipe on a pack of shards, in one worker. A shard's fault stays its own."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.errors import BackendError, InputError, ShardsFailed
from curator_core.io import formats
from curator_core.io.reading import Request
from curator_core.io.storage import Location
from curator_core.modules.base import BatchStep
from curator_core.modules.corpus_step import CorpusStep, Verdicts
from curator_core.recipe.model import Step, Unit
from curator_core.run import activity
from curator_core.run.barrier import Barrier, Record
from curator_core.run.commit import ShardOutput
from curator_core.run.job import Job, KeysUnit, Stage, corpus_steps
from curator_core.run.ledger import ledger_schema
from curator_core.run.sources import digest_range
from curator_core.run.spill import BarrierOutput, SpillOutput, read_spill
from curator_core.run.state import Shard
from curator_core.run.steps import StepFailed, apply_steps

# Each module is one task per load, and a task costs Prefect tens of milliseconds: loads are as large as memory allows.
LOAD_BYTES = 144 << 20
_LOAD_RECORDS = 1_000_000
_LASTING_OS_ERRORS = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)


def may_pass(error: object) -> bool:
    return isinstance(error, OSError) and not isinstance(error, _LASTING_OS_ERRORS)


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
        return may_pass(self.error)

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

    def __init__(
        self, job: Job, stage: Stage, write: Callable[[ShardWork, Batch, pa.Table | None, bool], None]
    ) -> None:
        self.job, self._stage, self._write = job, stage, write
        self.batches: deque[tuple[ShardWork, Batch]] = deque()
        self.verdicts: dict[Batch, pa.Table] = {}
        self.keys: dict[Batch, pa.Table] = {}
        self.nbytes = self.records = 0

    @property
    def name(self) -> str:
        return pack_name(list(dict.fromkeys(work.shard for work, _ in self.batches)))

    def add(self, work: ShardWork, batch: Batch, verdicts: pa.Table | None) -> None:
        if verdicts is not None:
            self.verdicts[batch] = verdicts
        self.batches.append((work, batch))
        self.nbytes += batch.records.nbytes + sum(len(record.raw) for record in batch.unreadable)
        self.records += len(batch.records) + len(batch.unreadable)

    @property
    def is_full(self) -> bool:
        """With no module to run, nothing is gained by holding batches."""
        return self.nbytes >= (LOAD_BYTES if self._stage.units else 1) or self.records >= _LOAD_RECORDS

    def living(self) -> list[tuple[ShardWork, Batch]]:
        return [(work, batch) for work, batch in self.batches if work.error is None]

    def check_backend(self, unit: Unit) -> None:
        for _, batch in self.living():
            unit.check_backend(batch.backend)

    def apply(self, unit: Unit) -> None:
        """Run the unit on every batch, then raise if it failed on any."""
        failed: list[ShardWork] = []
        for _ in range(len(self.batches)):
            work, batch = self.batches[0]
            if work.error is None:
                with work.guarded(unit.name):
                    self._apply(unit, batch)
                batch.records.forget_scans()
                failed += [work] if work.error else []
            # The last unit's results are written while they are in the processor's cache, and never pile up.
            if unit is self._stage.units[-1]:
                self._write_first()
            else:
                self.batches.rotate(-1)
        raise_failures(failed)

    def write_all(self) -> None:
        while self.batches:
            self._write_first()

    def _write_first(self) -> None:
        work, batch = self.batches.popleft()
        batch.forget_scans()
        self._write(work, batch, self.keys.pop(batch, None), not self.batches or self.batches[0][0] is not work)

    def _apply(self, unit: Unit, batch: Batch) -> None:
        if isinstance(unit, KeysUnit):
            if len(batch):
                self.keys[batch] = _take_keys(unit, batch)
        elif unit.steps and isinstance(module := unit.steps[0].module, CorpusStep):
            apply_steps([Step(unit.name, _Decided(module, self.verdicts.pop(batch)))], batch)
        else:
            apply_steps(unit.steps, batch, self.job.input_fields)

    def fail(self, error: Exception) -> None:
        for work, _ in self.living():
            with work.guarded("failing"):
                raise error


def _take_keys(unit: KeysUnit, batch: Batch) -> pa.Table:
    batch.trail.step, started = unit.label, time.perf_counter()
    activity.on_step(unit.label)
    try:
        keys = unit.module.keys(batch)
    except (TypeError, ValueError) as error:
        raise StepFailed(f"{unit.label} failed: {type(error).__name__}: {error}") from error
    batch.tally("seconds", time.perf_counter() - started)
    return keys


class _Decided(BatchStep):
    """The second pass of a corpus-wide step, for one batch."""

    def __init__(self, step: CorpusStep, verdicts: pa.Table) -> None:
        self._step, self._verdicts = step, verdicts

    def process(self, batch: Batch) -> None:
        self._step.apply(batch, self._verdicts)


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
        elif work.output is None and stage.closes_phase:
            work.output = BarrierOutput(Barrier(job.folder, stage.phase), work.shard.name)
        elif work.output is None:
            work.output = SpillOutput(job.folder, _spill_location(job, stage.index, work.shard))
        return work.output

    def commit_if_read(work: ShardWork) -> None:
        if work.digest is not None and work.error is None and not work.is_done:
            with work.guarded("writing"):
                output_of(work).commit(work.digest)
                work.is_done, work.output = True, None
                if stage.index and stage.opens_phase:
                    Barrier(job.folder, stage.phase - 1).dismiss(work.shard.name)
                elif stage.index:
                    _spill_location(job, stage.index - 1, work.shard).remove()

    def write(work: ShardWork, batch: Batch, keys: pa.Table | None, is_last_held: bool) -> None:
        if work.error is None:
            with work.guarded("writing"):
                output = output_of(work)
                if isinstance(output, BarrierOutput):
                    output.write_with_keys(batch, keys)
                else:
                    output.write(batch)
        if is_last_held:
            commit_if_read(work)

    def finish(load: Load) -> None:
        for unit in stage.units:
            if load.living():
                run_unit(unit, load)
        load.write_all()

    load = Load(job, stage, write)
    record = cache(lambda: Barrier(job.folder, stage.phase - 1).read_record())
    for work in works:
        with work.guarded("reading"):
            for batch, verdicts in _read_spill(job, stage, work, record) if stage.index else _read_input(job, work):
                if load.is_full:
                    finish(load)
                    load = Load(job, stage, write)
                if work.error is not None:
                    break
                load.add(work, batch, verdicts)
    finish(load)
    for work in works:
        commit_if_read(work)


def _spill_location(job: Job, stage_index: int, shard: Shard) -> Location:
    return job.folder.scratch / f"stage-{stage_index}/{shard.name}"


def _has_passed(job: Job, stage: Stage, shard: Shard) -> bool:
    if stage.is_last:
        return job.folder.marker_location(shard.name).exists()
    if stage.closes_phase:
        return Barrier(job.folder, stage.phase).receipt(shard.name).exists()
    return _spill_location(job, stage.index, shard).exists()


def _read_spill(
    job: Job, stage: Stage, work: ShardWork, record: Callable[[], Record]
) -> Iterator[tuple[Batch, pa.Table | None]]:
    shard, barrier, verdicts = work.shard, Barrier(job.folder, stage.phase - 1), None
    source = barrier.spill(shard.name) if stage.opens_phase else _spill_location(job, stage.index - 1, shard)
    # A pack whose worker died comes again, with the shards that it had already got through.
    if not source.exists() and _has_passed(job, stage, shard):
        work.is_done = True
        return
    if stage.opens_phase:
        step = list(corpus_steps(job.recipe).values())[barrier.index]
        verdicts = Verdicts(step, barrier.read_verdicts(shard.name, record().shards[shard.name]))
    for item in read_spill(source, Location(shard.url)):
        if isinstance(item, str):
            work.digest = item
        else:
            batch, key_count = item
            yield batch, verdicts and verdicts.next(key_count)


def _read_input(job: Job, work: ShardWork) -> Iterator[tuple[Batch, None]]:
    shard, recipe = work.shard, job.recipe
    # The digest comes first: if the file changes in between, the next run sees a difference and does it again.
    location = Location(shard.url)
    digest = digest_range(location, shard.span.start, shard.span.stop)
    request = Request(
        location, shard.file, shard.span, shard.is_whole_file, recipe.text_field, recipe.id_field, recipe.needs_text
    )
    yield from ((batch, None) for batch in formats.read(request))
    work.digest = digest
