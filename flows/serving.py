"""`curate serve`: a deployment for each recipe, and the runner that starts their runs."""

import asyncio
import shlex
import signal
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.schemas import filters
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy, StateType
from prefect.deployments.runner import EntrypointType
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.settings import get_current_settings
from prefect.states import Crashed

from curator_core.errors import UsageError
from curator_core.flows.deployed import retry_shards, run_recipe
from curator_core.flows.history import close_abandoned_runs
from curator_core.flows.home import password_file
from curator_core.flows.launch import load_flow
from curator_core.flows.served import served_recipes
from curator_core.flows.server import LocalServer, prefect_api
from curator_core.flows.standing import Schedule, Standing, read_standing
from curator_core.flows.terminal import inert, out, table
from curator_core.recipe.loading import load_recipe

RETRY_DEPLOYMENT = "failed-shards"
_POLL_SECONDS = 0.5
_SWEEP_SECONDS = 2
_BANNED_IN_NAMES = "/%&><"
# A fixed start, so that restarting the server does not shift an interval's runs.
_ANCHOR = datetime(2024, 1, 1, tzinfo=UTC)
_ONE_AT_A_TIME = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)


class _Launched(Flow[..., Any]):
    """A flow as the runner hands it to a new process."""

    def __init__(self, flow: Flow[..., Any]) -> None:
        vars(self).update(vars(flow))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_flow, (self.fn.__module__, self.fn.__name__)


def serve(server: LocalServer | None) -> None:
    """Serve until stopped, on `server` or else on the one that Prefect is set to use."""
    recipes = {name: _checked(name, reference) for name, reference in served_recipes().items()}
    with prefect_api(server):
        asyncio.run(_run(recipes, server))


def _checked(name: str, reference: str) -> Standing:
    """Models and inputs are checked by each run, since its form can change them."""
    if set(name) & set(_BANNED_IN_NAMES):
        raise UsageError(f"Rename the recipe {reference}: a deployment's name can't hold any of {_BANNED_IN_NAMES}")
    try:
        steps = ", ".join(step.label for step in load_recipe(reference).steps)
    except UsageError as error:
        raise UsageError(f"Can't serve {reference}: {error}") from error
    standing = read_standing(reference)
    return replace(standing, description=f"{standing.description}\n\nSteps: {steps or 'none'}.".strip())


async def _run(recipes: dict[str, Standing], server: LocalServer | None) -> None:
    runner = Runner("curate", query_seconds=_POLL_SECONDS, prefetch_seconds=0, limit=None)
    add = partial(runner.aadd_flow, entrypoint_type=EntrypointType.MODULE_PATH)
    deployments = [
        await add(_Launched(run_recipe), name, **_deployment_options(standing)) for name, standing in recipes.items()
    ]
    deployments.append(await add(_Launched(retry_shards), RETRY_DEPLOYMENT))
    if server:
        _recover(deployments)
    _announce(recipes, server)
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, runner.handle_sigterm)
    serving = asyncio.create_task(runner.start())
    while not (await asyncio.wait([serving], timeout=_SWEEP_SECONDS))[0]:
        if server and server.process.poll() is not None:
            serving.cancel()
            raise ConnectionError(f"The Prefect server stopped. See {server.log}, and run `curate serve` again.")
        await asyncio.to_thread(_sweep)
    serving.result()


def _deployment_options(standing: Standing) -> dict[str, Any]:
    defaults = {"input": standing.input, "output": standing.output}
    return {
        "description": standing.description,
        "parameters": {name: value for name, value in defaults.items() if value},
        "schedules": [_prefect_schedule(standing.schedule)] if standing.schedule else [],
        "concurrency_limit": _ONE_AT_A_TIME if standing.schedule else None,
    }


def _prefect_schedule(schedule: Schedule) -> Any:
    if schedule.interval:
        return Interval(schedule.interval, anchor_date=_ANCHOR, timezone=schedule.timezone)
    return Cron(str(schedule.cron), timezone=schedule.timezone)


def _sweep() -> None:
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        close_abandoned_runs(client)


def _recover(deployments: list[UUID]) -> None:
    """A killed server forgets its leases but not their slots, which would cancel every scheduled run from then on."""
    _sweep()
    with get_client(sync_client=True) as client:
        starting = filters.FlowRunFilter(
            deployment_id=filters.FlowRunFilterDeploymentId(any_=deployments),
            state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=[StateType.PENDING])),
        )
        for run in client.read_flow_runs(flow_run_filter=starting):
            client.set_flow_run_state(run.id, Crashed(message="The server stopped before it could start."), force=True)
        for deployment in map(client.read_deployment, deployments):
            if limit := deployment.global_concurrency_limit:
                client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def _announce(recipes: dict[str, Standing], server: LocalServer | None) -> None:
    listing = table("Deployment", "Schedule")
    for name, standing in recipes.items():
        listing.add_row(inert(f"{run_recipe.name}/{name}"), str(standing.schedule or ""))
    listing.add_row(f"{retry_shards.name}/{RETRY_DEPLOYMENT}", "")
    out.print(listing, "")
    if server is None:
        out.print(inert(f"Open {get_current_settings().ui_url}, and log in as usual for that server."))
    elif path := password_file():
        out.print(inert(f"Open {server.origin} and log in with the line from: cat {shlex.quote(str(path))}"))
    else:
        out.print(f"Open {server.origin} and log in with the value of PREFECT_SERVER_API_AUTH_STRING.")
    out.print("Serving. Ctrl-C stops it.")
