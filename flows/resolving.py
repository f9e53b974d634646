"""Running the tasks of a resolve on the cluster."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any
from uuid import UUID

from prefect.runtime import flow_run
from prefect.states import Crashed

from curator_core.flows.history import close_tasks
from curator_core.flows.progress import current_progress
from curator_core.flows.runner import WORKER_WAIT_SECONDS, ClusterRunner
from curator_core.modules.corpus_step import CorpusStep
from curator_core.run.job import Shipment
from curator_core.tasks.resolve import Part, resolve_part

_IN_FLIGHT_PER_SLOT = 2
_TICK_SECONDS = 0.5


class ResolveFailed(RuntimeError):
    """No shard can pass the barrier. What they brought to it is kept."""


def run_tasks(
    runner: ClusterRunner, shipment: Shipment, label: str, name: str, tasks: Sequence[Callable[[CorpusStep], Any]]
) -> list[Any]:
    """The tasks' results in order. They are safe to repeat, so Dask may run those of a lost worker again."""
    progress, wake = current_progress(), threading.Event()
    waiting = deque(enumerate(tasks))
    running: dict[int, Any] = {}
    results: dict[int, Any] = {}
    failure = None
    while running or (waiting and not failure):
        progress.phase(f"{label}: {name}, {len(results):,} of {len(tasks):,}")
        while waiting and not failure and len(running) < _IN_FLIGHT_PER_SLOT * runner.cpu_slots:
            index, work = waiting.popleft()
            part = Part(f"{label}: {name} ({index + 1} of {len(tasks)})", shipment, label, work)
            with runner.routed(False):
                running[index] = resolve_part.submit(part).wrapped_future  # type: ignore[attr-defined]
            running[index].add_done_callback(lambda _: wake.set())
        if not wake.wait(_TICK_SECONDS):
            runner.client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        wake.clear()
        if progress.cancelled.is_set():
            raise CancelledError
        for index in [index for index, future in running.items() if future.done()]:
            try:
                results[index] = running.pop(index).result().result()
            except CancelledError as cancelled:
                raise ConnectionError("The connection to the Dask scheduler was lost.") from cancelled
            except Exception as error:
                failure = failure or error
    if failure:
        runner.flush_events()
        close_tasks(UUID(flow_run.id), Crashed(message="Its worker was lost."))
        raise ResolveFailed(f"{label} failed to {name}: {type(failure).__name__}: {failure}") from failure
    return [results[index] for index in range(len(tasks))]
