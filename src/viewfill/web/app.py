"""The API, the editor and its page, behind the guard and the intake."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from viewfill import __version__
from viewfill.images import READABLE_SUFFIXES
from viewfill.web import jobs
from viewfill.web.editor import routes as editor
from viewfill.web.editor.shelf import Shelf
from viewfill.web.guard import Guard
from viewfill.web.intake import Intake, Limits
from viewfill.web.problems import explain_errors
from viewfill.web.workers import Workers

_STATIC = Path(__file__).with_name("static")
_OPENED = sorted({*READABLE_SUFFIXES, ".mp4", ".mov"})

# Windows' registry may call scripts plain text, and browsers then refuse to run them as modules.
mimetypes.add_type("text/javascript", ".js")


def create_app(workers: Workers, shelf: Shelf, limits: Limits, token: str | None) -> FastAPI:
    app = FastAPI(
        title="viewfill",
        summary="Remove things from photos by recovering what was behind them from other photos.",
        version=__version__,
        docs_url=None,  # both viewers load their scripts from the internet
        redoc_url=None,
    )
    app.state.workers, app.state.shelf, app.state.limits = workers, shelf, limits
    app.state.has_token = token is not None
    app.include_router(jobs.router)
    app.include_router(editor.router, include_in_schema=False)
    page = (_STATIC / "index.html").read_text("utf-8").replace("{suffixes}", ",".join(_OPENED))
    app.add_api_route("/", lambda: HTMLResponse(page), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    explain_errors(app)
    app.add_middleware(Intake, limits=limits)
    app.add_middleware(Guard, token=token)  # the last added is the first to see a request
    if token:
        description = app.openapi()
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"token": []}]
    return app
