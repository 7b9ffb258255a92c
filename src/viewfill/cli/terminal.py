"""What a command shows while it works and when it is done."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from viewfill.options import Progress


def say(line: str, stream: TextIO | None = None) -> None:
    """Print a line that may hold file names which the terminal's encoding lacks."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:
        # The reader has had enough, as `head` does. The work goes on, and what is left to say goes nowhere.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextlib.contextmanager
def progress_bar(quiet: bool = False) -> Iterator["Progress | None"]:
    """A callback that draws a bar, if stderr is a terminal. Meanwhile the package's log, too, goes to stderr."""
    with _log_shown(logging.WARNING if quiet else logging.INFO):
        if quiet or not sys.stderr.isatty():
            yield None
            return
        from rich import console, progress

        columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
        terminal = console.Console(stderr=True)
        with progress.Progress(*columns, progress.TimeElapsedColumn(), console=terminal, transient=True) as bar:
            task = bar.add_task("reading", total=1)
            # A bar that has once been full, as after a download, stops its clock for good.
            yield lambda step, fraction: bar.update(task, description=step, completed=min(fraction, 0.999))


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), sys.stderr)  # looked up each time: a bar swaps it for one that prints above the bar


@contextlib.contextmanager
def _log_shown(level: int) -> Iterator[None]:
    log, handler = logging.getLogger("viewfill"), _ToStderr()
    earlier_level = log.level
    log.setLevel(level)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(earlier_level)
