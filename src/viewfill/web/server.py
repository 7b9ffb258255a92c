"""Listening on a port until interrupted."""

import errno
import re
import socket
import sys
from importlib import resources
from pathlib import Path
from types import FrameType
from urllib.parse import urlencode

import uvicorn

from viewfill import api
from viewfill.errors import InputError
from viewfill.options import Options
from viewfill.web.app import create_app
from viewfill.web.editor.shelf import Shelf, usual_folder
from viewfill.web.guard import is_loopback
from viewfill.web.intake import Limits
from viewfill.web.workers import Task, Workers

_USUAL_PORT = 8080  # IOPaint's, where its clients look
_TOKEN = re.compile(r"[!-~]{16,}")
_CONNECTIONS = 512


class Server(uvicorn.Server):
    """The editor and the API. It takes its port when made, so that its address is known before it runs."""

    def __init__(
        self,
        host: str,
        port: int | None,
        token: str | None,
        limits: Limits | None = None,
        projects: Path | None = None,
        options: Options | None = None,
    ) -> None:
        _check_token(host, token)
        limits = limits or Limits()
        self.shelf = Shelf(projects or usual_folder(), limits, options or Options())
        self._has_warned = False
        self._workers = Workers()
        self._token = token
        app = create_app(self._workers, self.shelf, limits, token)
        super().__init__(
            uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False, limit_concurrency=_CONNECTIONS)
        )
        self._listener = _listen(host, port)

    def link(self, project: str | None = None) -> str:
        """The editor's address. The token and the project go after "#", which a browser never sends."""
        host, port = self._listener.getsockname()[:2]
        host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        fragment = urlencode({name: value for name, value in [("project", project), ("token", self._token)] if value})
        return f"http://{host}:{port}/#{fragment}".removesuffix("#")

    def warm_up(self) -> None:
        """Fill the demo in the background, so that the user's first fill does not wait for kernels to compile."""
        task, demo = Task(), resources.files("viewfill") / "demo_pair"
        photo, mask, reference = (str(demo / name) for name in ("photo.jpg", "mask.png", "reference.jpg"))
        self._workers.submit(task, lambda: api.fill(photo, mask, [reference], recognise=False, progress=task.progress))

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run([self._listener])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Work that could not be saved is given up only at the second asking."""
        if self._has_warned or not (troubles := self.shelf.save_all()):
            super().handle_exit(sig, frame)
            return
        self._has_warned = True
        remedy = "Make room, or download it. Ctrl+C again saves it if it can, and stops in any case."
        print(f"\nSome work is not saved ({troubles[0]}).\n{remedy}", file=sys.stderr, flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._workers.cancel_all()
        await super().shutdown(sockets)
        self.shelf.save_all()


def _check_token(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise InputError(
            f"--host {host} lets other machines in, so it needs a token.\n"
            "Put a secret of 16 characters or more in VIEWFILL_TOKEN, or give --token."
        )
    if token is not None and not _TOKEN.fullmatch(token):
        raise InputError("The token must be 16 or more ASCII characters, with no spaces.")


def _listen(host: str, port: int | None) -> socket.socket:
    """With no port given: the usual one, or if that is taken, any."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, _USUAL_PORT if port is None else port), family=family)
    except OverflowError:
        raise InputError(f"--port must be from 0 to 65535, not {port}.") from None
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(host, 0)
        raise InputError(f"Cannot listen: {error.strerror}. Choose another --port or --host.") from None
    # Connections inherit this. Without it, a small response waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
