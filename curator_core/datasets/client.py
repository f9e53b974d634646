"""Starting or joining a Dask cluster."""

from typing import Any, Literal

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from curator_core.data.cudf_bridge import import_gpu_library, require_gpu
from curator_core.errors import UsageError

GPU_RESOURCE = "GPU"

# A scheduler runs whatever code it is sent, so it listens on loopback and takes only holders of a throwaway key.
_PRIVATE = {"host": "127.0.0.1", "security": True}


def get_client(
    cluster_type: Literal["cpu", "gpu"] = "cpu",
    scheduler_address: str | None = None,
    scheduler_file: str | None = None,
    n_workers: int = CPU_COUNT,
    threads_per_worker: int = 1,
    nvlink_only: bool = False,
    protocol: str = "tcp",
    rmm_pool_size: str | int | None = "1024M",
    enable_spilling: bool = True,
    set_torch_to_use_rmm: bool = False,
    rmm_async: bool = True,
    rmm_maximum_pool_size: str | int | None = None,
    rmm_managed_memory: bool = False,
    rmm_release_threshold: str | int | None = None,
    **cluster_kwargs: Any,
) -> Client:
    """A client of an existing scheduler, or of a new local cluster: `n_workers` CPU workers, or one for each GPU.

    It becomes Dask's default client, and closing it closes a cluster that it started. `cluster_kwargs` go to
    `LocalCluster` or `LocalCUDACluster`. `rmm_pool_size` counts only without `rmm_async`, whose pool sizes itself.
    """
    if cluster_type not in ("cpu", "gpu"):
        raise UsageError(f"cluster_type must be 'cpu' or 'gpu', but is {cluster_type!r}.")
    if scheduler_address and scheduler_file:
        raise UsageError("Give scheduler_address or scheduler_file, not both.")
    if scheduler_address or scheduler_file:
        return Client(scheduler_address, scheduler_file=scheduler_file, timeout="30s", **cluster_kwargs)
    if protocol != "tcp" or nvlink_only:
        cluster_kwargs = {"protocol": "ucx" if nvlink_only else protocol, "security": None, **cluster_kwargs}
    if cluster_type == "cpu":
        cluster = cpu_cluster(n_workers, threads_per_worker=threads_per_worker, **cluster_kwargs)
    else:
        # dask-cuda refuses the asynchronous allocator with managed memory, and will refuse it with a pool's size.
        rmm_async = rmm_async and not rmm_managed_memory
        cluster = gpu_cluster(
            threads_per_worker=threads_per_worker,
            rmm_pool_size=None if rmm_async else rmm_pool_size,
            rmm_async=rmm_async,
            rmm_maximum_pool_size=rmm_maximum_pool_size,
            rmm_managed_memory=rmm_managed_memory,
            rmm_release_threshold=rmm_release_threshold,
            rmm_allocator_external_lib_list=["cupy", "torch"] if set_torch_to_use_rmm else ["cupy"],
            enable_cudf_spill=enable_spilling,
            enable_nvlink=nvlink_only or None,
            **cluster_kwargs,
        )
    client = Client(cluster)
    # Dask closes the cluster with a client that has no address of its own, taking it for the one that started it.
    client._start_arg = None
    return client


def cpu_cluster(n_workers: int, threads_per_worker: int = 1, **options: Any) -> LocalCluster:
    return _start(LocalCluster, n_workers=n_workers, threads_per_worker=threads_per_worker, **options)


def gpu_cluster(**options: Any) -> LocalCluster:
    """One dask-cuda worker for each GPU, each with the resource `GPU`."""
    dask_cuda = import_gpu_library("dask_cuda")
    require_gpu()
    # A forked process can't use CUDA.
    with dask.config.set({"distributed.worker.multiprocessing-method": "spawn"}):
        return _start(dask_cuda.LocalCUDACluster, **{"resources": {GPU_RESOURCE: 1}, **options})


def _start(kind: type[LocalCluster], **options: Any) -> LocalCluster:
    if options.get("processes") is False:
        # A worker within the process has no host of its own, and would serve HTTP on every interface.
        options = {"worker_dashboard_address": "127.0.0.1:0", **options}
    else:
        options = {**_PRIVATE, **options}
    if options.get("dashboard_address") is not None:
        return kind(**options)
    # Even with no dashboard the scheduler serves HTTP, with a proxy among its routes, and by default on port 8787.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0", **(options.get("scheduler_kwargs") or {})}
    with dask.config.set({"distributed.scheduler.http.routes": []}):
        return kind(**{**options, "dashboard_address": None, "scheduler_kwargs": scheduler})
