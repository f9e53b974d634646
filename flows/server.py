"""A Prefect server for runs that are given none: on loopback, behind a password, with its history kept."""

from __future__ import annotations

import base64
import os
import secrets
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from curator_core.errors import UsageError

_START_SECONDS = 180


def home() -> Path:
    """Where the server's database, password and log are kept, for the owner only."""
    path = Path(os.environ.get("CURATOR_HOME") or Path.home() / ".curator")
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def auth_string() -> str:
    if given := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        return given
    path = home() / "password"
    with FileLock(home() / "password.lock"):
        if not path.exists() or not path.stat().st_size:
            path.touch(0o600)
            path.write_text(f"curator:{secrets.token_urlsafe(18)}")
    return path.read_text().strip()


class LocalServer:
    """Starts at once and without waiting, so that the caller can get on with its own start."""

    def __init__(self, port: int = 0) -> None:
        self.auth = auth_string()
        with socket.create_server(("127.0.0.1", port)) as listener, (home() / "server.log").open("ab") as log:
            self.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
            self.api_url = f"{self.origin}/api"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "curator_core.flows.server_process", str(listener.fileno())],
                env=self._environment(),
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self) -> LocalServer:
        return self

    def __exit__(self, *_: object) -> None:
        # The server stops when its input closes, which also happens if this process is killed.
        self._process.communicate()

    def wait_until_ready(self) -> None:
        """The socket is already listening, so one request simply waits for its answer."""
        token = base64.b64encode(self.auth.encode()).decode()
        request = urllib.request.Request(f"{self.api_url}/health", headers={"Authorization": f"Basic {token}"})
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=_START_SECONDS).close()
        except OSError as error:
            raise UsageError(f"The Prefect server did not start ({error}). See {home() / 'server.log'}.") from error

    def _environment(self) -> dict[str, str]:
        return {
            **os.environ,
            "PREFECT_HOME": str(home()),
            "PREFECT_SERVER_API_AUTH_STRING": self.auth,
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.origin,
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_UI_ENABLED": "false",
            "DO_NOT_TRACK": "1",
        }


@contextmanager
def prefect_api(started: LocalServer | None = None) -> Iterator[None]:
    """Point Prefect at the configured server, or else at one that lasts as long as the block."""
    from prefect import settings

    if settings.get_current_settings().api.url:
        yield
        return
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    with ExitStack() as stack:
        server = started or stack.enter_context(LocalServer())
        server.wait_until_ready()
        updates: dict[Any, str] = {
            settings.PREFECT_API_URL: server.api_url,
            settings.PREFECT_API_AUTH_STRING: server.auth,
        }
        stack.enter_context(settings.temporary_settings(updates))
        stack.callback(EventsWorker.drain_all, 10)
        stack.callback(APILogWorker.drain_all, 10)
        yield
