"""Getting a worker's task history to the server."""

import asyncio

from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker


async def flush_events() -> None:
    """A task's states travel as queued events, which a worker that stops would take with it."""
    await asyncio.to_thread(EventsWorker.drain_all, 10)
    await asyncio.to_thread(APILogWorker.drain_all, 10)
