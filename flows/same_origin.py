"""Keeping other web pages away from the local server, and its UI away from other hosts."""

from collections.abc import MutableMapping
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


class SameOrigin:
    """CORS only hides answers. This refuses the request, also under a name that merely resolves to loopback."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: MutableMapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        if scope["type"] == "lifespan" or _is_own(Headers(scope=scope)):
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Requests from other origins are refused.", 403)(scope, receive, send)


def _is_own(headers: Headers) -> bool:
    """Any port will do, since an SSH tunnel may change it."""
    host = headers.get("host", "")
    return host.partition(":")[0] in _LOOPBACK_NAMES and headers.get("origin") in (None, f"http://{host}")
