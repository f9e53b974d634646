"""The Dask cluster that a run starts for itself."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
import distributed
from dask.system import CPU_COUNT

from curator_core.datasets.client import cpu_cluster
from curator_core.flows.forkserver import start_forkserver
from curator_core.flows.gpu_cluster import mixed_cluster

_CONFIG = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    # The run's own time limit decides when a silent worker is stuck.
    "distributed.scheduler.worker-ttl": None,
    # A worker's HTTP port has no password, so it gets nothing to serve.
    "distributed.worker.http.routes": [],
}


@contextmanager
def local_cluster(kind: str, workers: int | None, most_useful: int) -> Iterator[distributed.SpecCluster]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CONFIG))
        if kind == "gpu":
            cluster = stack.enter_context(mixed_cluster(workers, most_useful))
        else:
            start_forkserver()
            stack.enter_context(dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}))
            count = min(workers or CPU_COUNT, most_useful)
            # Workers hold no results that Dask could spill, so its memory manager could only pause or kill them.
            cluster = stack.enter_context(cpu_cluster(count, memory_limit=0, silence_logs=logging.CRITICAL))
        stack.callback(cluster.sync, _stop_at_once, cluster)
        yield cluster


async def _stop_at_once(cluster: distributed.SpecCluster) -> None:
    """A polite stop waits seconds for each task under way, and workers hold nothing worth waiting for."""
    for nanny in cluster.workers.values():
        if isinstance(nanny, distributed.Nanny) and nanny.is_alive():
            nanny.close_gracefully()
            await nanny.process.process.kill()  # type: ignore[union-attr]
