"""Bounds on what requests may hold in memory: each one's size, their total size, and how many may wait."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from viewfill.web.problems import Refusal, problem_response

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Limits:
    """What the server takes on."""

    request_bytes: int = 200 * MEGABYTE
    requests: int = 64  # with a body, running or waiting
    silence: float = 30  # seconds for which a body may stall
    megapixels: int = 1000  # of all the pictures in one request or one project of the editor
    projects: int = 32
    project_bytes: int = 1000 * MEGABYTE  # files and undo history, of all the projects together


class Intake:
    """Middleware that makes a request wait, unread, until there is room for its body."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app = app
        self._limits = limits
        self._requests = 0
        self._free_bytes = 2 * limits.request_bytes
        self._freed = asyncio.Condition()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = self._declared_size(Headers(scope=scope)) if scope["type"] == "http" else 0
        if not size:
            await self._app(scope, receive, send)
        elif size > self._limits.request_bytes:
            await problem_response(self._too_large())(scope, receive, send)
        elif self._requests >= self._limits.requests:
            busy = Refusal(503, "The server is busy. Try again in a few seconds.", headers={"Retry-After": "5"})
            await problem_response(busy)(scope, receive, send)
        else:
            async with self._room_for(size):
                await self._app(scope, self._metered(receive), send)

    def _declared_size(self, headers: Headers) -> int:
        """A body sent in chunks may turn out to be of any size, up to the limit."""
        return self._limits.request_bytes if "transfer-encoding" in headers else int(headers.get("content-length", 0))

    def _too_large(self) -> Refusal:
        limit = self._limits.request_bytes / MEGABYTE
        return Refusal(413, f"The request is over the limit of {limit:g} MB. Send fewer or smaller files.")

    @contextlib.asynccontextmanager
    async def _room_for(self, size: int) -> AsyncIterator[None]:
        self._requests += 1
        taken = 0
        try:
            async with self._freed:
                await self._freed.wait_for(lambda: size <= self._free_bytes)
                taken = size
                self._free_bytes -= taken
            yield
        finally:
            self._requests -= 1
            self._free_bytes += taken
            async with self._freed:
                self._freed.notify_all()

    def _metered(self, receive: Receive) -> Receive:
        received, is_whole = 0, False

        async def metered() -> Message:
            nonlocal received, is_whole
            try:
                message = await asyncio.wait_for(receive(), None if is_whole else self._limits.silence)
            except TimeoutError:
                raise Refusal(408, "The request's body stopped arriving. Send it again.") from None
            received += len(message.get("body", b""))
            is_whole = not message.get("more_body")
            if received > self._limits.request_bytes:
                raise self._too_large()
            return message

        return metered
