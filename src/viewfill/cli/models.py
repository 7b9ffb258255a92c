"""`viewfill models`: fetching the recognition models ahead of time."""

from pathlib import Path

from viewfill.cli.flags import Switch
from viewfill.cli.terminal import progress_bar, say


def models(*, models: Path | None = None, quiet: Switch = False) -> None:
    """Download the recognition models, unless they are here already, and say where they are.

    Args:
        models: Download into this folder. Jobs given the same --models read them from there, and need no network.
        quiet: Print only errors and warnings.
    """
    from viewfill.recognition import fetch_models

    with progress_bar(quiet) as progress:
        paths = fetch_models(models, progress)
    if not quiet:
        for checkpoint, path in paths.items():
            say(f"{checkpoint.repository}: {path}")
