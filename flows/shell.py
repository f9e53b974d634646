"""A run started from a shell. The server, the workers and the driver all start at the same time."""

import gc
import os
from contextlib import ExitStack

from curator_core.flows.display import ProgressBar
from curator_core.flows.forkserver import start_forkserver
from curator_core.flows.progress import reporting_to
from curator_core.flows.server import LocalServer, prefect_api

# Logs go to the Prefect UI. The terminal gets the bar, the table and the causes.
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
}


def run_from_shell(
    recipe: str,
    inputs: list[str] | None,
    output: str,
    workers: int | None,
    cluster: str | None,
    output_format: str,
    overrides: list[str],
    overwrite: bool,
) -> None:
    """With no `inputs`, run the output folder's unfinished shards."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    progress = ProgressBar(output)
    with ExitStack() as stack:
        stack.enter_context(progress.bar)
        stack.enter_context(reporting_to(progress))
        server = None if os.environ.get("PREFECT_API_URL") else stack.enter_context(LocalServer())
        if cluster in (None, "cpu"):
            start_forkserver()
        gc.disable()
        from curator_core.flows.request import prepare

        request = prepare(recipe, inputs, output, workers, cluster, output_format, overrides, overwrite)
        from curator_core.flows.flow import run_prepared

        gc.freeze()
        gc.enable()
        with prefect_api(server):
            run_prepared(request)
