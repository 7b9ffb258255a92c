"""Who may talk to the server, and what a browser may do with its answers."""

import hmac
import ipaddress

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from viewfill.web.problems import Refusal, problem_response

_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # keeps photos out of the browser's disk cache
}


def is_loopback(host: str) -> bool:
    """Whether this name or address can only mean the machine itself."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Middleware that refuses other sites' pages and, if there is a token, whoever lacks it."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        responder = problem_response(refusal) if refusal else self._app
        await responder(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> Refusal | None:
        host = headers.get("host", "")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return Refusal(403, "Origin: pages of other sites may not use this server.")
        if self._token is None:
            # Another site can point its own name at 127.0.0.1, and then its pages pass the test of origin.
            is_local = is_loopback(_without_port(host))
            return None if is_local else Refusal(403, "Host: address this server as 127.0.0.1 or localhost.")
        # The page's own files hold nothing private, and a browser cannot send the token until it has them.
        if path == "/" or path.startswith("/static/") or _bears(headers, self._token):
            return None
        remedy = "Open the link that `viewfill ui` printed, or send 'Authorization: Bearer TOKEN'."
        return Refusal(401, f"This server needs its token. {remedy}", headers={"WWW-Authenticate": "Bearer"})


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return (name if port.isdigit() else host).removeprefix("[").removesuffix("]")


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())
