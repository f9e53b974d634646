"""Starting or joining a Dask cluster."""

from typing import Any, Literal

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from curator_core.data.cudf_bridge import import_gpu_library
from curator_core.errors import UsageError

GPU_RESOURCE = "GPU"

# A scheduler runs whatever code it is sent, so it listens on loopback and takes only holders of a throwaway key.
_PRIVATE = {"host": "127.0.0.1", "security": True, "dashboard_address": None}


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
    `LocalCluster` or `LocalCUDACluster`.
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
        cluster = gpu_cluster(
            rmm_pool_size=rmm_pool_size,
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
    return LocalCluster(n_workers=n_workers, threads_per_worker=threads_per_worker, **_private(options))


def gpu_cluster(**options: Any) -> LocalCluster:
    dask_cuda = import_gpu_library("dask_cuda")
    # A forked process can't use CUDA.
    with dask.config.set({"distributed.worker.multiprocessing-method": "spawn"}):
        return dask_cuda.LocalCUDACluster(**_private({"resources": {GPU_RESOURCE: 1}, **options}))


def _private(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("processes") is False:
        return {"dashboard_address": None, **options}
    return {**_PRIVATE, **options}
