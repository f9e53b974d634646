"""What a worker of an existing cluster is asked before a run starts."""

import asyncio
import platform
import urllib.error
import urllib.request
from functools import cache
from importlib.metadata import version

from curator_core.data.cudf_bridge import import_gpu_library
from curator_core.errors import UsageError
from curator_core.io.storage import Location
from curator_core.run.job import Shipment
from curator_core.tasks.events import flush_events

_MUST_MATCH = ("curator-core", "prefect", "prefect-dask", "distributed", "pandas", "pyarrow", "sentencepiece")


@cache
def versions() -> dict[str, str]:
    """Of what must be able to unpickle the driver's tasks, and of what decides the output's bytes."""
    return {"Python": platform.python_version().rpartition(".")[0], **{name: version(name) for name in _MUST_MATCH}}


async def find_obstacle(shipment: Shipment, on_gpu: bool, inputs: list[Location], api_url: str) -> str | None:
    # A run that was killed leaves this process connected to its server.
    await flush_events(0)
    try:
        await asyncio.to_thread(_check, shipment, on_gpu, inputs, api_url)
    except UsageError as error:
        return str(error)
    return None


def _check(shipment: Shipment, on_gpu: bool, inputs: list[Location], api_url: str) -> None:
    job = shipment.open()
    job.folder.root.check_is_reachable()
    unseen = [location for location in inputs if not location.exists()] if job.folder.is_held() else [job.folder.root]
    if unseen:
        raise UsageError(f"It can't see {unseen[0]}. Inputs and output must be on storage that all workers share.")
    units = [unit for stage in job.stages if stage.on_gpu == on_gpu for unit in stage.units]
    for module in (step.module for unit in units for step in unit.steps):
        module.check()
        if module.input_backend == "cudf" or getattr(module, "backend", None) == "cudf":
            import_gpu_library("cudf")
        if check_device := getattr(module, "check_device", None):
            check_device()
    try:
        urllib.request.urlopen(f"{api_url.rstrip('/')}/health", timeout=10).close()
    except urllib.error.HTTPError:
        pass  # It answered.
    except OSError as error:
        raise UsageError(
            f"It can't reach the Prefect server ({error}). Set PREFECT_API_URL to a server that all workers can reach."
        ) from error
