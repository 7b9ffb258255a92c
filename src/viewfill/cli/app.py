"""The commands, and how errors become messages and exit statuses."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import viewfill
from viewfill.cli.terminal import say
from viewfill.errors import InputError, SynthesisLimitError, in_words

if TYPE_CHECKING:
    from cyclopts import App

DONE, FAILED, BAD_INPUT, TOO_MUCH_SYNTHESISED = 0, 1, 2, 3

# Each is imported only when it runs, or when its own help is asked for.
_COMMANDS = {
    "demo": ("demo:demo", "Run the main job on a bundled pair of photos."),
    "fill": ("jobs:fill", "Remove what you mark, click or name, with or without other photos."),
    "clean": ("jobs:clean", "Remove the passers-by, given other photos of the place."),
    "extend": ("jobs:extend", "Widen a photo beyond its frame."),
    "texture": ("jobs:texture", "Grow a texture from a sample."),
    "align": ("jobs:align", "Show a reference as the photo's camera would see it."),
    "batch": ("batch:batch", "Fill or clean many photos."),
    "ui": ("ui:ui", "Start the editor and the HTTP API."),
    "models": ("models:models", "Download the recognition models ahead of time."),
    "dataset": ("research:dataset", "Prepare training data for 3DFill."),
    "train": ("research:train", "Train 3DFill's networks."),
    "eval": ("research:evaluate", "Measure methods as 3DFill's tables do."),
}
_BRIEF = "demo", "fill", "clean", "extend", "texture", "align"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. With no `arguments`, this is the program, which must then exit."""
    if arguments is not None:
        return _status_of(arguments)
    arguments, status = sys.argv[1:], FAILED
    if "train" not in arguments[:1]:
        # Jobs hold BLAS to one thread, but on loading, each copy of it starts more, which spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments and arguments[0] in _BRIEF:
        # Imports make many objects and no garbage. Searching them, and freeing them at exit, is a fifth of a short run.
        gc.set_threshold(1_000_000)
        atexit.register(lambda: _leave(status))  # the first to be registered is the last to run
    status = _status_of(arguments)
    return status


def build_app() -> "App":
    from cyclopts import App, Parameter

    flags = Parameter(negative_iterable=(), negative_none=())
    app = App(name="viewfill", version=viewfill.__version__, help_format="plaintext", default_parameter=flags)
    for name, (target, summary) in _COMMANDS.items():
        app.command(f"viewfill.cli.{target}", name=name, help=summary)
    return app


def _status_of(arguments: Sequence[str]) -> int:
    first = arguments[0] if arguments else "--help"
    try:
        if first in _COMMANDS:
            return _run(arguments)
        # The parser takes longer to import than all the rest of these.
        if first not in ("-h", "--help", "--version"):
            raise InputError(f"Begin with a command: {', '.join(_COMMANDS)}.")
        say(viewfill.__version__ if first == "--version" else _overview())
        return DONE
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except SynthesisLimitError as error:
        return _fail(str(error), TOO_MUCH_SYNTHESISED)
    except KeyboardInterrupt:
        return _fail("Interrupted. No partial file was left.", FAILED)
    except Exception as error:
        return _fail(in_words(error), FAILED)


def _run(arguments: Sequence[str]) -> int:
    """A command returns its own status, or None for success."""
    from cyclopts import CycloptsError

    try:
        command, bound, _ = build_app().parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise InputError(f"{error} See --help.") from None
    return command(*bound.args, **bound.kwargs) or DONE


def _overview() -> str:
    lines = ["Usage: viewfill COMMAND", "", str(viewfill.__doc__), ""]
    lines += [f"  {name:9}{summary}" for name, (_, summary) in _COMMANDS.items()]
    return "\n".join([*lines, "", "COMMAND --help lists its options, and --version gives the release."])


def _leave(status: int) -> None:
    for stream in filter(None, [sys.stdout, sys.stderr]):
        stream.flush()
    os._exit(status)


def _fail(message: str, status: int) -> int:
    say(f"viewfill: {message}", sys.stderr)
    return status
