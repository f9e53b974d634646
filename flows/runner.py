"""The flow's task runner: prefect-dask's, attached to whichever cluster the run asks for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from tempfile import NamedTemporaryFile
from typing import Any

import dask
import distributed
from prefect.context import SettingsContext, get_settings_context
from prefect_dask import DaskTaskRunner
from prefect_dask.client import PrefectDaskClient

from curator_core.datasets.client import GPU_RESOURCE
from curator_core.errors import BackendError, UsageError
from curator_core.flows.admission import admit_workers
from curator_core.flows.local_cluster import local_cluster
from curator_core.flows.request import Request
from curator_core.run.job import Stage
from curator_core.tasks.events import flush_events

WORKER_WAIT_SECONDS = 60
_FLUSH_SECONDS = 5


class _SettingsByReference(SettingsContext):
    """Prefect dumps and validates its several hundred settings again for every task, which takes 80 ms."""

    def serialize(self, include_secrets: bool = True) -> dict[str, Any]:
        return {"profile": self.profile.model_copy(update={"settings": {}}), "settings": self.settings}


@dataclass(frozen=True)
class Worker:
    address: str
    has_gpu: bool
    slots: int


class ClusterRunner(DaskTaskRunner):
    """The cluster is a parameter of the run, and one with nothing to do needs none, so this connects late."""

    request: Request
    workers: dict[str, Worker]
    has_gpu = False
    _has_cpu_workers = _is_own_cluster = False

    @property
    def cpu_slots(self) -> int:
        return max(1, sum(worker.slots for worker in self.workers_for(on_gpu=False)))

    def workers_for(self, on_gpu: bool) -> list[Worker]:
        """CPU work goes to GPU workers only where there are no others."""
        fitting = [worker for worker in self.workers.values() if worker.has_gpu == on_gpu]
        return fitting if fitting or on_gpu or self._has_cpu_workers else list(self.workers.values())

    @contextmanager
    def connected(self, cluster: str | None, workers: int | None, most_useful: int) -> Iterator[None]:
        with ExitStack() as stack:
            self._client = stack.enter_context(self._connect(stack, cluster, workers, most_useful))
            try:
                self.client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
            except TimeoutError as error:
                raise UsageError("The Dask cluster has no workers.") from error
            self.workers = {}
            self.survey_workers()
            self.has_gpu = any(worker.has_gpu for worker in self.workers.values())
            self._has_cpu_workers = not all(worker.has_gpu for worker in self.workers.values())
            stack.enter_context(_settings_for_workers(self._own_certificate(stack)))
            stack.callback(self.flush_events)
            yield

    def check_can_run(self, stages: list[Stage]) -> None:
        for stage in stages:
            if stage.on_gpu and not self.has_gpu:
                raise BackendError(
                    f"{stage.units[0].name} needs a GPU, but no worker of the cluster has the resource {GPU_RESOURCE}."
                )
        if not self._is_own_cluster:
            addresses = {on_gpu: [worker.address for worker in self.workers_for(on_gpu)] for on_gpu in (False, True)}
            admit_workers(self.client, self.request, stages, addresses)

    @contextmanager
    def routed(self, on_gpu: bool, worker: Worker | None = None) -> Iterator[None]:
        """Send the tasks submitted within to GPU workers, or keep them off those. With `worker`, to that one only."""
        placement: dict[str, Any] = {"resources": {GPU_RESOURCE: 1}} if on_gpu else {}
        if worker:
            placement["workers"] = [worker.address]
        elif self.has_gpu and not on_gpu:
            placement = {"workers": [worker.address for worker in self.workers_for(False)], "allow_other_workers": True}
        with dask.annotate(**placement):
            yield

    def survey_workers(self) -> None:
        """Notice workers that have come or gone."""
        if self.client.nthreads().keys() == self.workers.keys():
            return
        self.workers = {}
        for address, info in self.client.scheduler_info(n_workers=-1)["workers"].items():
            gpus = int(info["resources"].get(GPU_RESOURCE, 0))
            self.workers[address] = Worker(address, gpus > 0, min(info["nthreads"], gpus or info["nthreads"]))

    def restart(self, worker: Worker) -> None:
        """A thread can't be stopped. A worker that has no nanny to restart it is only removed."""
        self.client.sync(
            self.client.scheduler.restart_workers,
            workers=[worker.address],
            wait_for_workers=False,
            on_error="return",
            stimulus_id="curate-time-limit",
        )

    def cancel_all(self) -> None:
        """Whatever waits for the cluster, in any thread, stops waiting."""
        if self._client is not None:
            self._client.close()

    def _connect(
        self, stack: ExitStack, cluster: str | None, workers: int | None, most_useful: int
    ) -> PrefectDaskClient:
        if cluster is None and (default := default_client()):
            return PrefectDaskClient(default.scheduler.address, set_as_default=False, security=default.security)
        if cluster in (None, "cpu", "gpu"):
            self._is_own_cluster = True
            local = stack.enter_context(local_cluster(cluster or "cpu", workers, most_useful))
            return PrefectDaskClient(local, set_as_default=False)
        try:
            return PrefectDaskClient(cluster, set_as_default=False, timeout="10s")
        except Exception as error:  # Dask has a different error for each way in which an address can be wrong.
            raise UsageError(f"Can't reach a Dask scheduler at {cluster}: {error}") from error

    def _own_certificate(self, stack: ExitStack) -> str | None:
        """A file with the throwaway certificate of a cluster on this machine."""
        if not self._is_own_cluster:
            return None
        file = stack.enter_context(NamedTemporaryFile("w", buffering=1, suffix=".pem"))  # noqa: SIM115
        file.write(self.client.security.tls_ca_file)
        return file.name

    def flush_events(self) -> None:
        if self.client.status == "running":
            with suppress(OSError):
                flushing = self.client._run(flush_events, _FLUSH_SECONDS, on_error="ignore")
                self.client.sync(lambda: flushing, callback_timeout=3 * _FLUSH_SECONDS)


def default_client() -> distributed.Client | None:
    with suppress(ValueError):
        return distributed.default_client()
    return None


def _settings_for_workers(certificate: str | None) -> SettingsContext:
    current = get_settings_context()
    # The driver has made this check. Without it, workers carry on if the server goes away.
    changes: dict[str, Any] = {
        "client": current.settings.client.model_copy(update={"server_version_check_enabled": False})
    }
    if certificate and str(current.settings.api.url).startswith("http://"):
        # Each task would load all certificate authorities twice, which takes 30 ms and is of no use without TLS.
        changes["api"] = current.settings.api.model_copy(update={"ssl_cert_file": certificate})
    return _SettingsByReference(profile=current.profile, settings=current.settings.model_copy(update=changes))
