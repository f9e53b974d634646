"""Waiting out SQLite's lock on behalf of the UI, which would drop a press of Run that meets it."""

import asyncio

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


class RetryWhenBusy:
    """Prefect answers 503, having rolled back, when another writer came between a request's read and its write."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not any(name == b"authorization" for name, _ in scope["headers"]):
            await self._app(scope, receive, send)
            return
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return
        for pause in _PAUSES:
            if await self._answered(scope, body, receive, send, is_last_try=False):
                return
            await asyncio.sleep(pause)
        await self._answered(scope, body, receive, send, is_last_try=True)

    async def _answered(self, scope: Scope, body: bytes, receive: Receive, send: Send, is_last_try: bool) -> bool:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        is_busy = False

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_unless_busy(message: Message) -> None:
            nonlocal is_busy
            is_busy = is_busy or (message.get("status") == 503 and not is_last_try)
            if not is_busy:
                await send(message)

        try:
            await self._app(dict(scope), replay, send_unless_busy)
        except Exception:
            # Starlette raises the error again after sending the answer for it.
            if not is_busy:
                raise
        return not is_busy
