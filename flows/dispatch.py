"""Feeding packs of shards to the cluster, and seeing that a crash or a hang costs only the shard at fault.

Each pack is sent to one free worker. Dask then never runs it again on its own, taking one worker after another down.
"""

import threading
import time
from collections import defaultdict, deque
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any

import distributed

from curator_core.flows.history import LostTasks
from curator_core.flows.progress import current_progress
from curator_core.flows.runner import WORKER_WAIT_SECONDS, ClusterRunner, Worker
from curator_core.run.activity import Note, read_note
from curator_core.run.job import Job, Shipment
from curator_core.run.packing import packs
from curator_core.run.state import Shard
from curator_core.tasks.stage import Pack, PackFailed, process_pack

_UNDER_WAY_PER_SLOT = 2
_TICK_SECONDS = 0.5
_RESULT_SECONDS = 5
_UNEXPLAINED_LOSSES = 3


def dispatch(
    runner: ClusterRunner, job: Job, shipment: Shipment, shards: list[Shard], stages: range, failures: dict[str, str]
) -> None:
    """Take every shard through the given stages. `failures` gets the cause for each one that fails."""
    _Dispatcher(runner, job, shipment, stages, failures).run(shards)


@dataclass
class _Order:
    shards: list[Shard]
    stage_index: int
    is_suspect: bool = False
    """One shard that was being worked on when a worker was lost. It gets a worker to itself."""
    losses: int = 0
    """How often a worker was lost with these shards, and none of them could be suspected."""


@dataclass
class _Attempt:
    order: _Order
    pack: Pack
    worker: Worker
    future: Any
    note: Note | None = None
    last_change: float = field(default_factory=time.monotonic)

    def bytes_read(self) -> int:
        """Shards are read in order, and the note tells of one only while it is too long to be held at once."""
        passed = 0
        url, position = self.note.reading if self.note and self.note.reading else ("", 0)
        for shard in self.order.shards:
            if shard.url == url and shard.span.start <= position <= shard.span.stop:
                return passed + position - shard.span.start
            passed += shard.size
        return 0


class _Dispatcher:
    def __init__(
        self, runner: ClusterRunner, job: Job, shipment: Shipment, stages: range, failures: dict[str, str]
    ) -> None:
        self._runner, self._job, self._shipment, self._stages, self._failures = runner, job, shipment, stages, failures
        self._time_limit = runner.request.shard_timeout
        self._progress = current_progress()
        self._new: deque[_Order] = deque()
        self._waiting: dict[bool, deque[_Order]] = {False: deque(), True: deque()}
        """Packs under way that wait for a worker, by whether it must have a GPU."""
        self._running: list[_Attempt] = []
        self._wake = threading.Event()
        self._lost = LostTasks()
        self._settled_shards = self._stage_bytes = 0

    def run(self, shards: list[Shard]) -> None:
        for pack in packs(shards, self._runner.cpu_slots, is_handed_on=len(self._stages) > 1):
            self._new.append(_Order(pack, self._stages[0]))
        self._progress.phase(f"0 of {len(shards):,} shards", sum(shard.size for shard in shards))
        self._runner.survey_workers()
        last_tick = last_busy = time.monotonic()
        while self._new or self._running or any(self._waiting.values()):
            if self._progress.cancelled.is_set():
                raise CancelledError
            self._hand_out()
            if self._running:
                last_busy = time.monotonic()
            elif time.monotonic() - last_busy > WORKER_WAIT_SECONDS:
                raise ConnectionError(f"The cluster has had no fitting worker for {WORKER_WAIT_SECONDS} s.")
            self._wake.wait(_TICK_SECONDS)
            self._wake.clear()
            for attempt in [attempt for attempt in self._running if attempt.future.done()]:
                self._collect(attempt)
            if time.monotonic() - last_tick >= _TICK_SECONDS:
                self._inspect()
                last_tick = time.monotonic()
            done = (self._stage_bytes + sum(attempt.bytes_read() for attempt in self._running)) // len(self._stages)
            self._progress.update(f"{self._settled_shards:,} of {len(shards):,} shards", done)
        if self._lost.any:
            self._runner.flush_events()
            self._lost.close_all()

    def _hand_out(self) -> None:
        busy = defaultdict(list)
        for attempt in self._running:
            busy[attempt.worker.address].append(attempt.order)
        # Bounded, so that few shards lie between stages at any time.
        room = _UNDER_WAY_PER_SLOT * sum(worker.slots for worker in self._runner.workers.values())
        for on_gpu, waiting in self._waiting.items():
            takes_new = self._job.stages[self._stages[0]].on_gpu == on_gpu
            workers = self._runner.workers_for(on_gpu)
            for slot in range(max((worker.slots for worker in workers), default=0)):
                for worker in workers:
                    orders = busy[worker.address]
                    if len(orders) > slot or slot >= worker.slots or any(order.is_suspect for order in orders):
                        continue
                    under_way = len(self._running) + sum(map(len, self._waiting.values()))
                    queue = waiting or (self._new if takes_new and under_way < room else None)
                    if queue and not (orders and queue[0].is_suspect):
                        orders.append(queue.popleft())
                        self._submit(orders[-1], worker, on_gpu)

    def _submit(self, order: _Order, worker: Worker, on_gpu: bool) -> None:
        # On an object store, a note at every step is too slow for any but the shards that have been in trouble.
        has_exact_notes = self._job.folder.root.is_local or order.is_suspect or order.losses > 0
        pack = Pack(self._shipment, order.stage_index, order.shards, has_exact_notes)
        with self._runner.routed(on_gpu, worker):
            future = process_pack.submit(pack).wrapped_future  # type: ignore[attr-defined]
        future.add_done_callback(lambda _: self._wake.set())
        self._running.append(_Attempt(order, pack, worker, future))

    def _collect(self, attempt: _Attempt) -> None:
        try:
            state = attempt.future.result(timeout=_RESULT_SECONDS)
            error = None if state.is_completed() else state.result(raise_on_failure=False)
        except TimeoutError:
            return  # Its worker has just gone or is stuck, which the next inspection will show.
        except CancelledError as cancelled:
            raise ConnectionError("The connection to the Dask scheduler was lost.") from cancelled
        except (distributed.KilledWorker, SystemExit):
            self._lose(attempt, "crashed the worker")
            return
        except Exception as crash:
            error = crash
        self._retire(attempt)
        order = attempt.order
        if isinstance(error, PackFailed):
            self._fail(order, error.causes)
        elif error is not None:
            self._fail(order, {shard.name: f"{type(error).__name__}: {error}" for shard in order.shards})
        onward = [shard for shard in order.shards if shard.name not in self._failures]
        self._stage_bytes += sum(shard.size for shard in onward)
        if order.stage_index == self._stages[-1]:
            self._settled_shards += len(onward)
        elif onward:
            self._queue(_Order(onward, order.stage_index + 1))

    def _inspect(self) -> None:
        self._runner.survey_workers()
        self._lost.close_known()
        for attempt in list(self._running):
            note = read_note(self._job.folder, attempt.pack.note_name) or attempt.note
            if note != attempt.note:
                attempt.note, attempt.last_change = note, time.monotonic()
            if attempt.worker.address not in self._runner.workers:
                self._lose(attempt, "crashed the worker")
            # Before its first note, a task may only be waiting behind another user's.
            elif note and time.monotonic() - attempt.last_change > self._time_limit:
                is_alone = sum(other.worker == attempt.worker for other in self._running) == 1
                attempt.order.is_suspect |= is_alone and attempt.pack.has_exact_notes
                self._runner.restart(attempt.worker)
                self._runner.survey_workers()
                self._lose(attempt, f"made no progress within the time limit of {self._time_limit:g} s")

    def _lose(self, attempt: _Attempt, what_happened: str) -> None:
        """A worker also dies for reasons of its own, so a shard is blamed only after a second try, alone."""
        order = attempt.order
        note = read_note(self._job.folder, attempt.pack.note_name) if attempt.pack.has_exact_notes else None
        self._retire(attempt)
        self._lost.add(attempt.future.task_run_id, f"{attempt.pack.name} {what_happened}.")
        culprits = [shard for shard in order.shards if note and shard.name == note.shard]
        others = [shard for shard in order.shards if shard not in culprits]
        if note and order.is_suspect:
            self._fail(order, {note.shard: f"{note.doing} {what_happened} on shard {note.shard}."})
        elif note:
            self._queue(_Order(culprits, order.stage_index, is_suspect=True))
        elif order.losses + 1 >= _UNEXPLAINED_LOSSES:
            self._fail(order, {shard.name: "Its task crashed the worker before it could begin." for shard in others})
            return
        if others:
            self._queue(_Order(others, order.stage_index, losses=max(order.losses + (note is None), 1)))

    def _retire(self, attempt: _Attempt) -> None:
        self._running.remove(attempt)
        attempt.future.release()
        (self._job.folder.staging / attempt.pack.note_name).remove()

    def _queue(self, order: _Order) -> None:
        self._waiting[self._job.stages[order.stage_index].on_gpu].append(order)

    def _fail(self, order: _Order, causes: dict[str, str]) -> None:
        self._failures.update(causes)
        self._settled_shards += len(causes)
        stages_left = self._stages[-1] - order.stage_index + 1
        self._stage_bytes += stages_left * sum(shard.size for shard in order.shards if shard.name in causes)
