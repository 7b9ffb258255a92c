"""`viewfill ui`: the editor and the HTTP API."""

import contextlib
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from viewfill.cli.terminal import say
from viewfill.options import Options
from viewfill.runtime.outputs import same_file


def ui(
    photo: Path | None = None,
    /,
    *references: Path,
    port: int | None = None,
    host: str = "127.0.0.1",
    token: Annotated[str | None, Parameter(env_var="VIEWFILL_TOKEN")] = None,
    browser: bool = True,
    projects: Annotated[Path | None, Parameter(env_var="VIEWFILL_PROJECTS")] = None,
    recognise: bool = Options.recognise,
    models: Path | None = None,
) -> None:
    """Start the editor and the HTTP API. Ctrl+C stops them.

    Args:
        photo: A photo to open.
        references: Other photos, or MP4 or MOV clips, of the same scene.
        port: By default 8080, or any free port if that is taken. 0 is any free port.
        host: The address to listen on. Any but this machine's own needs a token.
        token: A secret of 16 characters or more that every request must bear.
        browser: Open the editor in a browser, when started from a terminal.
        projects: The folder that the editor keeps its projects in. By default, one among your account's data.
        recognise: Recognise things. Off, the editor and the API go by geometry alone and download nothing.
        models: A folder that holds the recognition models. By default they are downloaded on first use.
    """
    from viewfill.web.server import Server

    server = Server(host, port, token, projects=projects, options=Options(recognise=recognise, models=models))
    project = None
    if photo:
        project = server.shelf.open_files([photo, *(path for path in references if not same_file(path, photo))]).id
    link = server.link(project)
    say(f"The editor is at {link}")
    say(f"Ctrl+C stops it. Its projects are kept in {server.shelf.folder}")
    if browser and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()  # some browsers do not return
    server.warm_up()
    with contextlib.suppress(KeyboardInterrupt):
        server.run()
