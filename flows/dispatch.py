"""Feeding packs of shards to the cluster, a bounded number at a time."""

from collections import deque
from typing import Any

import distributed

from curator_core.flows.progress import current_progress
from curator_core.flows.runner import ClusterRunner
from curator_core.run.job import Job, Shipment
from curator_core.run.packing import packs
from curator_core.run.state import Shard
from curator_core.tasks.stage import Pack, PackFailed, process_pack

_IN_FLIGHT_PER_WORKER = 2


def dispatch(
    runner: ClusterRunner, job: Job, shipment: Shipment, shards: list[Shard], stages: range, failures: dict[str, str]
) -> None:
    """Take every shard through the given stages. `failures` gets the cause for each one that fails."""
    progress = current_progress()
    progress.start(len(shards), sum(shard.size for shard in shards))
    waiting = deque(Pack(shipment, stages[0], pack) for pack in packs(shards, runner.cpu_slots))
    running: dict[distributed.Future, Pack] = {}
    finished = distributed.as_completed(loop=runner.client.loop)
    while waiting or running:
        while waiting and len(running) < _IN_FLIGHT_PER_WORKER * runner.cpu_slots:
            pack = waiting.popleft()
            with runner.routed(job.stages[pack.stage_index].on_gpu):
                future = process_pack.submit(pack).wrapped_future  # type: ignore[attr-defined]
            running[future] = pack
            finished.add(future)
        future = next(finished)
        pack = running.pop(future)
        causes = _causes(future, pack)
        failures.update(causes)
        onward = [] if pack.stage_index == stages[-1] else [s for s in pack.shards if s.name not in causes]
        if onward:
            # Ahead of new packs, so that few shards lie between stages at any time.
            waiting.appendleft(Pack(shipment, pack.stage_index + 1, onward))
        settled = set(pack.shards) - set(onward)
        progress.advance(len(settled), sum(shard.size for shard in settled))


def _causes(future: distributed.Future, pack: Pack) -> dict[str, str]:
    try:
        state: Any = future.result()
        error = None if state.is_completed() else state.result(raise_on_failure=False)
    except Exception as crash:
        error = crash
    if error is None:
        return {}
    if isinstance(error, PackFailed):
        return error.causes
    return dict.fromkeys((shard.name for shard in pack.shards), f"{type(error).__name__}: {error}")
