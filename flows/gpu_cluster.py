"""`--cluster gpu`: a dask-cuda worker for each GPU, and CPU workers on the remaining cores."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from dask.system import CPU_COUNT
from distributed import LocalCluster, Nanny

from curator_core.datasets.client import gpu_cluster

_START_SECONDS = 120


@contextmanager
def mixed_cluster(cpu_workers: int | None, most_useful: int) -> Iterator[LocalCluster]:
    """The cluster, once all its workers are up. `most_useful` caps the CPU workers, of which there is at least one."""
    # Workers hold no results that Dask could spill, so its memory manager could only pause or kill them.
    quiet = {"memory_limit": 0, "silence_logs": logging.CRITICAL}
    with gpu_cluster(rmm_async=True, rmm_allocator_external_lib_list=["cupy"], **quiet) as cluster:
        count = max(1, min(cpu_workers or CPU_COUNT - len(cluster.worker_spec), most_useful))
        shared = {name: cluster.new_spec["options"][name] for name in ("host", "protocol", "security")}
        # With no GPU in sight, a library that a CPU step imports can't take memory on one.
        options = {**shared, **quiet, "nthreads": 1, "dashboard": False, "env": {"CUDA_VISIBLE_DEVICES": ""}}
        cluster.worker_spec.update({f"cpu-{number}": {"cls": Nanny, "options": options} for number in range(count)})
        cluster.scale(len(cluster.worker_spec))
        cluster.wait_for_workers(len(cluster.worker_spec), _START_SECONDS)
        yield cluster
