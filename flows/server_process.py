"""The program that LocalServer runs: Prefect's server on an inherited socket, until standard input closes."""

import asyncio
import gc
import os
import socket
import sys
import threading
from pathlib import Path

from filelock import FileLock


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    closed = threading.Event()
    serving = threading.Event()
    threading.Thread(target=_watch_input, args=(closed, serving), daemon=True).start()
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    from curator_core.flows.busy_database import RetryWhenBusy
    from curator_core.flows.same_origin import SameOrigin

    app = SameOrigin(RetryWhenBusy(create_app(final=True)))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))
    gc.freeze()
    gc.enable()

    async def serve() -> None:
        # Two runs that start together must not both create the database.
        with FileLock(Path(os.environ["PREFECT_HOME"]) / "database.lock"):
            serving.set()
            task = asyncio.create_task(server.serve([listener]))
            while not server.started and not task.done():
                await asyncio.sleep(0.02)
        await asyncio.wait([task, asyncio.create_task(asyncio.to_thread(closed.wait))], return_when="FIRST_COMPLETED")
        await _events_recorded()
        server.should_exit = True
        await task

    try:
        asyncio.new_event_loop().run_until_complete(serve())
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(0)


def _watch_input(closed: threading.Event, serving: threading.Event) -> None:
    os.read(0, 1)
    if not serving.is_set():
        os._exit(0)
    closed.set()


async def _events_recorded() -> None:
    """Task states arrive as events, and those still queued at exit would be lost from the history."""
    from prefect.server.utilities.messaging.memory import Topic

    for _ in range(500):
        if all(subscription._queue.empty() for subscription in Topic.by_name("events")._subscriptions):
            break
        await asyncio.sleep(0.02)
    await asyncio.sleep(0.1)


if __name__ == "__main__":
    main()
