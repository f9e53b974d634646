"""A run started from a shell. The server, the workers and the driver all start at the same time."""

import gc
import logging
import os
from contextlib import ExitStack

from curator_core.flows.display import ProgressBar
from curator_core.flows.forkserver import start_forkserver
from curator_core.flows.progress import reporting_to
from curator_core.flows.server import LocalServer, prefect_api, running_server
from curator_core.flows.terminal import errors, inert

# Logs go to the Prefect UI. The terminal gets the bar, the table and the causes.
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
}


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        errors.print(inert(record.getMessage(), "yellow"))


def quieten() -> None:
    """To be called before Prefect is imported. Processes started later inherit it."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    logging.raiseExceptions = False  # Or each log line that a lost server did not take is reported.


def run_from_shell(
    recipe: str,
    inputs: list[str] | None,
    output: str,
    workers: int | None,
    cluster: str | None,
    output_format: str,
    overrides: list[str],
    overwrite: bool,
    shard_timeout: float | None = None,
) -> None:
    """With no `inputs`, run the output folder's unfinished shards."""
    quieten()
    logger = logging.getLogger("curator_core")
    logger.addHandler(_ToTerminal(logging.WARNING))
    logger.propagate = False
    progress = ProgressBar(output)
    with ExitStack() as stack:
        stack.enter_context(progress.live)
        stack.enter_context(reporting_to(progress))
        has_server = os.environ.get("PREFECT_API_URL") or running_server()
        server = None if has_server else stack.enter_context(LocalServer())
        if cluster in (None, "cpu"):
            start_forkserver()
        gc.disable()
        from curator_core.flows.request import prepare

        request = prepare(recipe, inputs, output, workers, cluster, output_format, overrides, overwrite, shard_timeout)
        from prefect.exceptions import CancelledRun
        from prefect.settings import get_current_settings

        from curator_core.flows.flow import run_prepared

        gc.freeze()
        gc.enable()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        if server and get_current_settings().api.url:  # From a profile, which only Prefect can read.
            server.stop()
        try:
            with prefect_api(server):
                run_prepared(request)
        except CancelledRun:
            progress.live.stop()
            errors.print("Stopped. Finished shards are kept, and the same command resumes the run.")
            raise KeyboardInterrupt from None
