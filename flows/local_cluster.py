"""The Dask cluster that a run starts for itself."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask
import distributed

from curator_core.datasets.client import cpu_cluster, gpu_cluster
from curator_core.flows.forkserver import start_forkserver

_CONFIG = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    # The run's own time limit decides when a silent worker is stuck.
    "distributed.scheduler.worker-ttl": None,
    # Dask's HTTP ports have no password, so they get nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def local_cluster(kind: str, workers: int) -> Iterator[distributed.SpecCluster]:
    with dask.config.set({**_CONFIG, "distributed.worker.multiprocessing-method": "forkserver"}):
        if kind == "gpu":
            cluster = gpu_cluster()
        else:
            start_forkserver()
            cluster = cpu_cluster(
                workers,
                # Workers hold no results that Dask could spill, so its memory manager could only pause or kill them.
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
        with cluster:
            try:
                yield cluster
            finally:
                cluster.sync(_stop_at_once, cluster)


async def _stop_at_once(cluster: distributed.SpecCluster) -> None:
    """A polite stop waits seconds for each task under way, and workers hold nothing worth waiting for."""
    for nanny in cluster.workers.values():
        if isinstance(nanny, distributed.Nanny) and nanny.is_alive():
            nanny.close_gracefully()
            await nanny.process.process.kill()  # type: ignore[union-attr]
