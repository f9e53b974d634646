"""A run in the Prefect UI: its progress and artifacts, and its Cancel button."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any
from uuid import UUID

import httpx
from prefect import get_run_logger
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.objects import StateType
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound

from curator_core.flows.funnel_artifact import publish_funnel
from curator_core.flows.history import close_abandoned_runs, register
from curator_core.flows.progress import Progress
from curator_core.flows.wording import headline

_POLL_SECONDS = 1.5
_FAILURES_LISTED = 1000


class _ToRunLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if FlowRunContext.get():
            get_run_logger().log(record.levelno, "%s", record.getMessage())


@contextmanager
def warnings_in_run_log() -> Iterator[None]:
    """The layers below know nothing of Prefect, and log in the ordinary way."""
    logger, handler = logging.getLogger("curator_core"), _ToRunLog(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class RunPage:
    """The output folder is what counts, so a server that is away never stops the work."""

    def __init__(self, context: FlowRunContext, progress: Progress) -> None:
        assert context.flow_run is not None
        self._run, self._progress = context.flow_run, progress
        self._client: Any = context.client
        self._bar: UUID | None = None
        self._shown: tuple[float, str] | None = None

    @contextmanager
    def live(self, on_cancel: Callable[[], None]) -> Iterator[None]:
        register(self._run)
        over = threading.Event()
        watcher = threading.Thread(target=copy_context().run, args=(self._watch, over, on_cancel), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join(_POLL_SECONDS)

    def publish(self, summary: dict[str, Any]) -> None:
        """Names and causes can hold corpus text. The UI renders Markdown's HTML, so they go in tables only."""
        with suppress(httpx.HTTPError, ObjectNotFound):
            self._publish(summary)

    def _publish(self, summary: dict[str, Any]) -> None:
        shards = summary["shards"]
        finished = shards["done"] + shards["reused"]
        total = finished + shards["failed"] + summary["pending_shards"]
        self._show(100 * finished / total if total else 100, f"{finished:,} of {total:,} shards done")
        steps = [
            {"Step": label, "Documents in": tally["documents"], "Removed": tally["rejected"]}
            for label, tally in summary["steps"].items()
        ]
        self._create("steps", "table", json.dumps(steps), headline(summary))
        publish_funnel(summary)
        if failures := summary["failures"]:
            rows = [{"Shard": f["shard"], "File": f["file"], "Cause": f["cause"]} for f in failures[:_FAILURES_LISTED]]
            advice = f"Failed shards: {len(failures):,}. Mend the cause and press Retry: only these run again."
            self._create("failed-shards", "table", json.dumps(rows), advice)

    def _watch(self, over: threading.Event, on_cancel: Callable[[], None]) -> None:
        # The client is closed under this thread if the run ends while the server is slow.
        with suppress(RuntimeError, OSError):
            close_abandoned_runs(self._client)
            while not over.wait(_POLL_SECONDS):
                with suppress(httpx.HTTPError, ObjectNotFound):
                    state = self._client.read_flow_run(self._run.id).state_type
                    if state in (StateType.CANCELLING, StateType.CANCELLED):
                        self._progress.cancelled.set()
                        on_cancel()
                        return
                    if (total := self._progress.total_bytes) and not over.is_set():
                        self._show(100 * self._progress.done_bytes / total, self._progress.description)

    def _show(self, percent: float, description: str) -> None:
        shown = (round(percent, 1), description)
        if self._bar is None:
            self._bar = self._create("progress", "progress", *shown)
        elif shown != self._shown:
            self._client.update_artifact(self._bar, ArtifactUpdate(data=shown[0], description=description))
        self._shown = shown

    def _create(self, key: str, kind: str, data: Any, description: str) -> UUID:
        artifact = ArtifactCreate(key=key, type=kind, data=data, description=description, flow_run_id=self._run.id)
        return self._client.create_artifact(artifact).id
