"""Getting a worker's task history to the server."""

import asyncio

from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker


async def flush_events(seconds: float) -> None:
    """A task's states travel as queued events, which a worker that stops would take with it."""
    await asyncio.gather(*(asyncio.to_thread(queue.drain_all, seconds) for queue in (EventsWorker, APILogWorker)))
