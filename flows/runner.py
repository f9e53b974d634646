"""The flow's task runner: prefect-dask's, attached to whichever cluster the run asks for."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
import distributed
from dask.system import CPU_COUNT
from prefect.context import SettingsContext, get_settings_context
from prefect_dask import DaskTaskRunner
from prefect_dask.client import PrefectDaskClient

from curator_core.datasets.client import GPU_RESOURCE, cpu_cluster, gpu_cluster
from curator_core.errors import BackendError, UsageError
from curator_core.flows.forkserver import start_forkserver
from curator_core.run.job import Stage
from curator_core.tasks.events import flush_events

_LOCAL_CONFIG = {
    "distributed.worker.multiprocessing-method": "forkserver",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
}


class _SettingsByReference(SettingsContext):
    """Prefect dumps and validates its several hundred settings again for every task, which takes 80 ms."""

    def serialize(self, include_secrets: bool = True) -> dict[str, Any]:
        return {"profile": self.profile.model_copy(update={"settings": {}}), "settings": self.settings}


class ClusterRunner(DaskTaskRunner):
    """The cluster is a parameter of the run, and one with nothing to do needs none, so this connects late."""

    cpu_slots = 1
    has_gpu = False
    _cpu_workers: list[Any] | None = None

    @contextmanager
    def connected(self, cluster: str | None, workers: int | None, most_useful: int) -> Iterator[None]:
        with ExitStack() as stack:
            target, options = self._target(stack, cluster, min(workers or CPU_COUNT, most_useful))
            try:
                self._client = stack.enter_context(PrefectDaskClient(target, set_as_default=False, **options))
            except (OSError, ValueError) as error:
                raise UsageError(f"Can't reach a Dask scheduler at {target}: {error}") from error
            self._survey_workers()
            current = get_settings_context()
            stack.enter_context(_SettingsByReference(profile=current.profile, settings=current.settings))
            yield
            self.client.run(flush_events, on_error="ignore")

    def check_can_run(self, stages: list[Stage]) -> None:
        for stage in stages:
            if stage.on_gpu and not self.has_gpu:
                raise BackendError(
                    f"{stage.units[0].name} needs a GPU, but no worker of the cluster has the resource {GPU_RESOURCE}."
                )

    @contextmanager
    def routed(self, on_gpu: bool) -> Iterator[None]:
        """Send the tasks submitted within to GPU workers, or keep them off those."""
        placement: dict[str, Any] = {"resources": {GPU_RESOURCE: 1}} if on_gpu else {}
        if not on_gpu and self._cpu_workers:
            placement = {"workers": self._cpu_workers, "allow_other_workers": True}
        with dask.annotate(**placement):
            yield

    def _target(self, stack: ExitStack, cluster: str | None, workers: int) -> tuple[Any, dict[str, Any]]:
        if cluster is None:
            try:
                default = distributed.default_client()
                return default.scheduler.address, {"security": default.security}
            except ValueError:
                cluster = "cpu"
        if cluster == "gpu":
            return stack.enter_context(gpu_cluster()), {}
        if cluster != "cpu":
            return cluster, {"timeout": "10s"}
        start_forkserver()
        stack.enter_context(dask.config.set(_LOCAL_CONFIG))
        # Workers hold no results that Dask could spill, so its memory manager could only pause or kill them.
        return stack.enter_context(cpu_cluster(workers, memory_limit=0, silence_logs=logging.CRITICAL)), {}

    def _survey_workers(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=60)
        except TimeoutError as error:
            raise UsageError("The Dask cluster has no workers.") from error
        workers = list(self.client.scheduler_info(n_workers=-1)["workers"].values())
        on_cpu = [worker for worker in workers if not worker["resources"].get(GPU_RESOURCE)]
        self.has_gpu = len(on_cpu) < len(workers)
        self.cpu_slots = sum(worker["nthreads"] for worker in on_cpu or workers)
        self._cpu_workers = [worker["name"] for worker in on_cpu] if self.has_gpu else None
