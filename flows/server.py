"""Which Prefect server a run talks to, and starting one: on loopback, behind a password, with its history kept."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from curator_core.errors import UsageError
from curator_core.flows.home import auth_string, home, write_private

_START_SECONDS = 180
_STOP_SECONDS = 30
_DRAIN_SECONDS = 5
_ONLY_FOR_SERVE = ("SCHEDULER", "LATE_RUNS", "FOREMAN", "PAUSE_EXPIRATIONS", "CANCELLATION_CLEANUP", "REPOSSESSOR")


@dataclass
class Server:
    origin: str
    auth: str

    @property
    def api_url(self) -> str:
        return f"{self.origin}/api"

    @property
    def log(self) -> Path:
        return home() / "server.log"

    def wait_until_ready(self) -> None:
        """The socket is already listening, so one request simply waits for its answer."""
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.open(f"{self.api_url}/health", timeout=_START_SECONDS).close()
        except OSError as error:
            raise UsageError(f"The Prefect server did not start ({error}). See {self.log}.") from error


class LocalServer(Server):
    """Starts at once and without waiting, so that the caller can get on with its own start.

    Only one that `is_lasting` has the UI and runs schedules.
    """

    def __init__(self, port: int = 0, is_lasting: bool = False) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise UsageError(f"Can't listen on port {port}: {os.strerror(error.errno or 0)}. Try --port.") from error
        # Before the server makes them, so that its files are private even in a folder that is not.
        for path in (self.log, home() / "prefect.db"):
            path.touch(0o600)
        with listener, self.log.open("ab") as log:
            super().__init__(f"http://127.0.0.1:{listener.getsockname()[1]}", auth_string())
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "curator_core.flows.server_process", str(listener.fileno())],
                env=self._environment(is_lasting),
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self) -> LocalServer:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """The server stops when its input closes, which also happens if this process is killed."""
        assert self.process.stdin is not None
        self.process.stdin.close()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def _environment(self, is_lasting: bool) -> dict[str, str]:
        settings = {
            "HOME": str(home()),
            "API_URL": self.api_url,
            "API_AUTH_STRING": self.auth,
            "SERVER_API_AUTH_STRING": self.auth,
            "SERVER_CORS_ALLOWED_ORIGINS": self.origin,
            "SERVER_ANALYTICS_ENABLED": "false",
            "SERVER_UI_ENABLED": str(is_lasting),
            "SERVER_UI_API_URL": "/api",
            "SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "SERVER_UI_STATIC_DIRECTORY": str(home() / "ui"),
            "API_BLOCKS_REGISTER_ON_START": str(is_lasting),
            "SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": str(is_lasting),
            # A transaction for each change of a task's state would be most of the server's work.
            "SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
            "SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        }
        if not is_lasting:
            settings |= {f"SERVER_SERVICES_{service}_ENABLED": "false" for service in _ONLY_FOR_SERVE}
        return {**os.environ, "DO_NOT_TRACK": "1", **{f"PREFECT_{name}": value for name, value in settings.items()}}


@contextmanager
def lasting_server(port: int) -> Iterator[LocalServer]:
    """The server of `curate serve`, which runs started from a shell find and share."""
    lock = FileLock(home() / "serve.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise UsageError(f"`curate serve` is already running with the history in {home()}.") from None
    with ExitStack() as stack:
        stack.callback(lock.release)
        server = stack.enter_context(LocalServer(port, is_lasting=True))
        write_private(home() / "serve.json", json.dumps({"origin": server.origin, "auth": server.auth}))
        stack.callback((home() / "serve.json").unlink, missing_ok=True)
        yield server


def running_server() -> Server | None:
    """The lock shows that `curate serve` is alive, so the password never goes to whoever has its port now."""
    if not (home() / "serve.json").exists():
        return None
    try:
        with FileLock(home() / "serve.lock", blocking=False):
            return None
    except Timeout:
        with suppress(OSError, ValueError):
            return Server(**json.loads((home() / "serve.json").read_text()))
        return None


@contextmanager
def prefect_api(started: Server | None = None) -> Iterator[None]:
    """Point Prefect at the configured server, at `curate serve`'s, or else at one that lasts as long as the block."""
    from prefect import settings
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    api = settings.get_current_settings().api
    with ExitStack() as stack:
        if api.url:
            serving = None if api.auth_string else running_server()
            is_serving = serving and serving.api_url == api.url.rstrip("/").replace("//localhost:", "//127.0.0.1:")
            server = serving if is_serving else None
        else:
            server = started or running_server() or stack.enter_context(LocalServer())
        if server:
            server.wait_until_ready()
            updates: dict[Any, Any] = {
                settings.PREFECT_API_URL: server.api_url,
                settings.PREFECT_API_AUTH_STRING: server.auth,
                settings.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
                # On loopback, a server that does not answer is gone. Prefect would try for a minute each time.
                settings.PREFECT_CLIENT_MAX_RETRIES: 1,
            }
            _bypass_proxy()
            stack.enter_context(settings.temporary_settings(updates))
            stack.callback(EventsWorker.drain_all, _DRAIN_SECONDS)
            stack.callback(APILogWorker.drain_all, _DRAIN_SECONDS)
        else:
            _check_answers()
        yield


def _bypass_proxy() -> None:
    """A proxy can't reach this machine's loopback, and must not be given the password."""
    if urllib.request.getproxies() and not urllib.request.proxy_bypass("127.0.0.1"):
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = without_proxy()


def without_proxy() -> str:
    return ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))


def _check_answers() -> None:
    import httpx
    from prefect import get_client

    with get_client(sync_client=True) as client:
        try:
            client.hello()
        except httpx.HTTPError as error:
            is_denied = isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403)
            remedy = "Set PREFECT_API_AUTH_STRING or PREFECT_API_KEY" if is_denied else "Check PREFECT_API_URL"
            problem = "refused the login" if is_denied else f"does not answer ({str(error).splitlines()[0]})"
            address = client.api_url.copy_with(userinfo=b"")
            raise UsageError(f"The Prefect server at {address} {problem}. {remedy}.") from error
