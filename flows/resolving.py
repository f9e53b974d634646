"""Running the tasks of a resolve on the cluster."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import distributed

from curator_core.flows.runner import ClusterRunner
from curator_core.modules.corpus_step import CorpusStep
from curator_core.run.job import Job, Shipment, corpus_steps
from curator_core.run.resolution import RunTasks
from curator_core.tasks.resolve import Part, resolve_part

_IN_FLIGHT_PER_WORKER = 2


class ResolveFailed(RuntimeError):
    """No shard can pass the barrier. What they brought to it is kept."""


def task_runner(runner: ClusterRunner, job: Job, shipment: Shipment, barrier: int) -> RunTasks:
    label = list(corpus_steps(job.recipe))[barrier]

    def run_tasks(name: str, tasks: Sequence[Callable[[CorpusStep], Any]]) -> list[Any]:
        waiting, running, results = deque(enumerate(tasks)), {}, {}
        finished = distributed.as_completed(loop=runner.client.loop)
        while waiting or running:
            while waiting and len(running) < _IN_FLIGHT_PER_WORKER * runner.cpu_slots:
                index, work = waiting.popleft()
                part = Part(f"{label}: {name} ({index + 1} of {len(tasks)})", shipment, label, work)
                with runner.routed(False):
                    future = resolve_part.submit(part).wrapped_future  # type: ignore[attr-defined]
                running[future] = index
                finished.add(future)
            future = next(finished)
            try:
                results[running.pop(future)] = future.result().result()
            except Exception as error:
                raise ResolveFailed(f"{label} failed to {name}: {type(error).__name__}: {error}") from error
        return [results[index] for index in range(len(tasks))]

    return run_tasks
