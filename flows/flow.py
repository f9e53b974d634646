"""The flow that runs a recipe."""

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from prefect import Flow

from curator_core.errors import ShardsFailed
from curator_core.flows.compute import compute
from curator_core.flows.progress import current_progress
from curator_core.flows.request import Request, prepare
from curator_core.flows.runner import ClusterRunner
from curator_core.flows.server import prefect_api
from curator_core.io.listing import Paths
from curator_core.io.writers import OutputFormat
from curator_core.recipe.loading import RecipeSource
from curator_core.run.folder import SUMMARY
from curator_core.run.lock import exclusive
from curator_core.run.plan import make_plan
from curator_core.run.summary import summarize


class _SelfServingFlow(Flow[..., dict[str, Any]]):
    """Without a server to talk to, Prefect would start a throwaway one in each worker, with no password."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with prefect_api():
            return super().__call__(*args, **kwargs)


def _curate(
    recipe: RecipeSource,
    input: Paths,
    output: str | os.PathLike[str],
    workers: int | None = None,
    cluster: str | None = None,
    format: OutputFormat = "jsonl",
    overrides: Sequence[str] = (),
    overwrite: bool = False,
) -> dict[str, Any]:
    """Run a recipe (a name, a path or a Module) on files, folders or globs, or resume it. Returns the summary.

    Raises UsageError if the run is refused, and ShardsFailed, after finishing the others, if any shard fails.
    """
    return execute(prepare(recipe, input, output, workers, cluster, format, overrides, overwrite))


def execute(request: Request) -> dict[str, Any]:
    """The body of a flow whose task runner is a ClusterRunner."""
    folder = request.folder
    with exclusive(folder):
        plan = make_plan(folder, request.recipe, request.files, request.invocation, request.overwrite)
        failures = compute(request, plan)
        summary = summarize(folder, plan.manifest, plan.reused)
        folder.write_json(folder.root / SUMMARY, summary, indent=2)
        folder.scratch.remove_folder()
    current_progress().finish(summary)
    if failures:
        shard, cause = next(iter(failures.items()))
        raise ShardsFailed(f"{len(failures)} of {len(plan.pending)} shards failed. The first is {shard}: {cause}")
    return summary


def _flow(function: Callable[..., dict[str, Any]]) -> _SelfServingFlow:
    return _SelfServingFlow(
        function, name="curate", task_runner=ClusterRunner(), validate_parameters=False, persist_result=False
    )


curate = _flow(_curate)
_prepared: ContextVar[Request] = ContextVar("prepared")


def _curate_prepared(recipe: str | None, input: list[str], output: str, overrides: list[str]) -> dict[str, Any]:
    return execute(_prepared.get())


def run_prepared(request: Request) -> dict[str, Any]:
    """Run the flow on a request that was checked while the server started. Its parameters are for the record."""
    _prepared.set(request)
    asked = request.invocation
    # A shell expands a glob to any number of paths, and Prefect refuses large parameters.
    return _flow(_curate_prepared)(asked.recipe, asked.inputs[:20], request.folder.root.url, asked.overrides)
