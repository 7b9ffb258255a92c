"""The commands, and how errors become messages and exit statuses."""

import logging
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, UnknownCommandError

from viewfill import __version__
from viewfill.errors import InputError, OutputError, SynthesisLimitError

DONE, FAILED, BAD_INPUT, TOO_MUCH_SYNTHESISED = 0, 1, 2, 3

# Each is imported only when it runs, or when its own help is asked for.
_COMMANDS = {
    "demo": ("demo:demo", "Run the main job on a bundled pair of photos."),
    "fill": ("jobs:fill", "Fill a hole from other photos, else from the photo itself."),
    "clean": ("jobs:clean", "Remove whatever other photos show to be passing."),
    "extend": ("jobs:extend", "Widen a photo beyond its frame."),
    "texture": ("jobs:texture", "Grow a texture from a sample."),
    "align": ("jobs:align", "Show a reference as the photo's camera would see it."),
    "batch": ("batch:batch", "Fill many photos."),
    "ui": ("ui:ui", "Start the editor and the HTTP API."),
    "dataset": ("research:dataset", "Prepare training data for 3DFill."),
    "train": ("research:train", "Train 3DFill's networks."),
    "eval": ("research:evaluate", "Measure methods as 3DFill's tables do."),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. A command returns its own, or None for success."""
    try:
        command, bound, _ = build_app().parse_args(arguments, print_error=False, exit_on_error=False)
        return command(*bound.args, **bound.kwargs) or DONE
    except UnknownCommandError:  # whose own message imports every command
        return _fail(f"Begin with a command: {', '.join(_COMMANDS)}.", BAD_INPUT)
    except CycloptsError as error:
        return _fail(f"{error} See --help.", BAD_INPUT)
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except SynthesisLimitError as error:
        return _fail(str(error), TOO_MUCH_SYNTHESISED)
    except OutputError as error:
        return _fail(str(error), FAILED)
    except KeyboardInterrupt:
        return _fail("Interrupted. No partial file was left.", FAILED)
    except MemoryError:
        return _fail("Out of memory. Close other programs, or use smaller pictures.", FAILED)
    except Exception as error:
        logging.getLogger("viewfill").debug("Unexpected error", exc_info=True)
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return _fail(f"{cause}\nThis is unexpected. The same call from Python shows where it arose.", FAILED)


def build_app() -> App:
    app = App(
        name="viewfill",
        help="Remove things from photos by recovering what was behind them from other photos.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
    )
    for place, (name, (target, summary)) in enumerate(_COMMANDS.items()):
        app.command(f"viewfill.cli.{target}", name=name, help=summary, sort_key=place)
    return app


def _fail(message: str, status: int) -> int:
    print(f"viewfill: {message}", file=sys.stderr)
    return status
