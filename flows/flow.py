"""The flow that runs a recipe."""

import inspect
import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextvars import ContextVar
from functools import partial
from pathlib import PurePath
from typing import Any

import httpx
import msgspec
from prefect import Flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed, State

from curator_core.errors import ShardsFailed, UsageError
from curator_core.flows.compute import compute
from curator_core.flows.forkserver import start_forkserver
from curator_core.flows.history import close_tasks
from curator_core.flows.progress import current_progress, reporting_to
from curator_core.flows.request import Request, prepare
from curator_core.flows.runner import ClusterRunner, default_client
from curator_core.flows.server import prefect_api
from curator_core.flows.ui import RunPage, warnings_in_run_log
from curator_core.flows.wording import headline, shard_counts
from curator_core.io.listing import Paths
from curator_core.io.sampling import spread
from curator_core.io.storage import refuse_credentials
from curator_core.io.writers import OutputFormat
from curator_core.modules.base import Module
from curator_core.recipe.loading import RecipeSource
from curator_core.recipe.model import Recipe
from curator_core.run.folder import SUMMARY
from curator_core.run.lock import exclusive
from curator_core.run.plan import make_plan
from curator_core.run.summary import summarize


class CuratorFlow(Flow[..., Any]):
    def __reduce__(self) -> str:
        """The flow travels with each task: by name, like a plain function."""
        return self.fn.__name__

    def serialize_parameters(self, parameters: dict[str, Any] | Any) -> dict[str, Any]:
        """Prefect would import FastAPI for this. A module built in Python is recorded by its name."""
        return msgspec.to_builtins({name: _for_the_record(value) for name, value in parameters.items()}, enc_hook=str)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        refuse_credentials(*args, *kwargs.values())
        # The keywords may also hold Prefect's own, such as `return_state`.
        positional = inspect.signature(self.fn).bind_partial(*args)
        positional.apply_defaults()
        if _starts_cpu_workers(positional.arguments | kwargs):
            start_forkserver()  # It does its importing while the server starts.
        # Without a server to talk to, Prefect would start a throwaway one in each worker, with no password.
        with prefect_api():
            try:
                return super().__call__(*args, **kwargs)
            except httpx.TransportError as error:
                raise ConnectionError(
                    "The Prefect server went away, so the run's history is incomplete. Finished shards are safe."
                ) from error


def _starts_cpu_workers(parameters: dict[str, Any]) -> bool:
    cluster = parameters.get("cluster", "")
    return cluster == "cpu" or (cluster is None and default_client() is None)


def _for_the_record(value: Any) -> Any:
    return f"<{value.name}>" if isinstance(value, Module | Recipe) else value


def run_name(recipe: object, output: object) -> str:
    name = PurePath(recipe).stem if isinstance(recipe, str | PurePath) else getattr(recipe, "name", "recipe")
    return f"{name} to {PurePath(str(output)).name}"


def curator_flow(
    name: str, flow_run_name: Callable[[], str], has_form: bool = False
) -> Callable[[Callable[..., State]], CuratorFlow]:
    options: dict[str, Any] = {"validate_parameters": has_form, "persist_result": False}
    return partial(CuratorFlow, name=name, flow_run_name=flow_run_name, task_runner=ClusterRunner(), **options)


def _name_from_parameters() -> str:
    return run_name(flow_run.parameters["recipe"], flow_run.parameters["output"])


class NothingToDo(Exception):
    """A run is not needed, which for a schedule is no failure."""


def conclude(make_request: Callable[[], Request]) -> State:
    """The body of every flow. What a user can mend ends the run with a message, and no traceback in its log."""
    context, progress = FlowRunContext.get(), current_progress()
    assert context is not None and context.flow_run is not None and isinstance(context.task_runner, ClusterRunner)
    page = RunPage(context, progress)
    try:
        with reporting_to(progress), warnings_in_run_log(), page.live(on_cancel=context.task_runner.cancel_all):
            request = context.task_runner.request = make_request()
            summary, failures = _execute(request)
            if progress.cancelled.is_set():
                raise CancelledError
    except NothingToDo as reason:
        return Completed(message=str(reason))
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) or progress.cancelled.is_set():
            state: State = Cancelled(message="Stopped. Finished shards are kept, and running it again resumes it.")
            close_tasks(context.flow_run.id, state)
            return state
        if not isinstance(error, UsageError):
            close_tasks(context.flow_run.id, Failed(message="The run ended before this task did."))
        if not isinstance(error, UsageError | OSError):
            raise
        get_run_logger().error("%s", error)
        return Failed(message=str(error), data=error)
    progress.finish(summary)
    page.publish(summary)
    get_run_logger().info("%s. Shards: %s.", headline(summary), shard_counts(summary))
    if not failures:
        return Completed(message=f"{headline(summary)}.", data=summary)
    shard, cause = next(iter(failures.items()))
    tried = len(failures) + summary["shards"]["done"]
    failure = ShardsFailed(f"{len(failures):,} of {tried:,} shards failed. The first is {shard}: {cause}")
    get_run_logger().error("%s", failure)
    return Failed(message=str(failure), data=failure)


def _execute(request: Request) -> tuple[dict[str, Any], dict[str, str]]:
    folder = request.folder
    with exclusive(folder):
        plan = make_plan(folder, request.recipe, request.files, request.invocation, request.overwrite)
        # From here on a sample will do, and a list of 100,000 files takes 50 MB.
        request.files = spread(request.files)
        get_run_logger().info("Shards: %d to do, %d finished earlier.", len(plan.pending), plan.reused)
        failures = compute(request, plan)
        summary = summarize(folder, plan.manifest, plan.reused)
        folder.write_json(folder.root / SUMMARY, summary, indent=2)
        folder.scratch.remove_folder()
    return summary, failures


@curator_flow("curate", _name_from_parameters)
def curate(
    recipe: RecipeSource,
    input: Paths,
    output: str | os.PathLike[str],
    workers: int | None = None,
    cluster: str | None = None,
    format: OutputFormat = "jsonl",
    overrides: Sequence[str] = (),
    overwrite: bool = False,
    shard_timeout: float | None = None,
) -> State:
    """Run a recipe (a name, a path or a Module) on files, folders or globs, or resume it. Returns the summary.

    Raises UsageError if the run is refused, and ShardsFailed, after finishing the others, if any shard fails.
    """
    arguments = (recipe, input, output, workers, cluster, format, overrides, overwrite, shard_timeout)
    return conclude(lambda: prepare(*arguments))


_prepared: ContextVar[Request] = ContextVar("prepared")


@curator_flow("curate", _name_from_parameters)
def _curate_prepared(recipe: str | None, input: list[str], output: str, overrides: list[str]) -> State:
    return conclude(_prepared.get)


def run_prepared(request: Request) -> dict[str, Any]:
    """Run the flow on a request that was checked while the server started. Its parameters are for the record."""
    _prepared.set(request)
    asked = request.invocation
    # A shell expands a glob to any number of paths, and Prefect refuses large parameters.
    return _curate_prepared(asked.recipe, asked.inputs[:20], request.folder.root.url, asked.overrides)
