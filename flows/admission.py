"""Checking, before any work, that the workers of somebody else's cluster can do this run."""

from typing import Any

import distributed
from prefect.settings import get_current_settings

from curator_core.errors import BackendError, UsageError
from curator_core.flows.request import Request
from curator_core.io.sampling import spread
from curator_core.run.job import Job, Shipment, Stage
from curator_core.tasks.probe import find_obstacle, versions


def admit_workers(
    client: distributed.Client, request: Request, stages: list[Stage], addresses: dict[bool, list[str]]
) -> None:
    """`addresses` holds the workers for GPU stages under True, and for the others under False."""
    ours = versions()
    for address, theirs in _ask(client, None, versions).items():
        if differing := [
            f"{name} {theirs.get(name)}, not {own}" for name, own in ours.items() if theirs.get(name) != own
        ]:
            raise UsageError(f"The worker {address} has {'; '.join(differing)}. Install the same versions everywhere.")
    shipment = Shipment(Job(request.recipe, request.folder, request.output_format, stages))
    inputs = [file.location for file in spread(request.files)[:2]]
    for on_gpu in dict.fromkeys(stage.on_gpu for stage in stages):
        arguments = (shipment, on_gpu, inputs, get_current_settings().api.url)
        for address, obstacle in _ask(client, addresses[on_gpu], find_obstacle, *arguments).items():
            if obstacle:
                raise (BackendError if on_gpu else UsageError)(f"The worker {address} can't do this run. {obstacle}")


def _ask(client: distributed.Client, workers: list[str] | None, function: Any, *arguments: Any) -> dict[str, Any]:
    answers = client.run(function, *arguments, workers=workers, on_error="return")
    for address, answer in answers.items():
        if isinstance(answer, BaseException):
            raise UsageError(
                f"The worker {address} can't load this run ({type(answer).__name__}: {answer}). "
                "Install the same curator-core, with its extras, on every worker."
            )
    return answers
