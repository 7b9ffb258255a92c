"""`viewfill demo`: the main job, on a bundled pair of photos."""

import shlex
from importlib import resources
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import viewfill
from viewfill.cli.flags import Switch
from viewfill.cli.terminal import progress_bar, say
from viewfill.errors import InputError
from viewfill.runtime.outputs import check_output, make_folder, write_files

_INPUTS = "photo.jpg", "reference.jpg", "mask.png"
_CREDIT = "CREDIT.txt"
_OUTPUTS = "filled.jpg", "before-after.jpg", "report.html"


def demo(*, output: Annotated[Path, Parameter(alias="-o")] = Path("demo"), quiet: Switch = False) -> None:
    """Remove a road sign from a photo of a motorcycle, using a second photo taken 19 cm to the right.

    Args:
        output: The folder for the two photos, the mask, the result, a before/after picture and a report.
        quiet: Print only errors and warnings.
    """
    from viewfill.images import encode, format_of
    from viewfill.report.figures import before_and_after

    _unpack(output)
    photo, reference, mask = (output / name for name in _INPUTS)
    filled, comparison, report = (output / name for name in _OUTPUTS)
    with progress_bar(quiet) as progress:
        result = viewfill.fill(photo, mask, [reference], recognise=False, progress=progress)
        write_files(
            {
                filled: result.encode(filled),
                comparison: encode(before_and_after(result), format_of(comparison)),
                report: result.encode_report(report),
            }
        )
    if not quiet:
        say("The photos are Middlebury's motorcycle pair. The sign was drawn into one of them: see CREDIT.txt.")
        say(f"Look at {comparison} and {report}. The same job, as you would type it:")
        say("  " + shlex.join(map(str, ["viewfill", "fill", photo, reference, "-m", mask, "-o", filled])))
        say(f"{filled}: {result.summary()}")


def _unpack(folder: Path) -> None:
    """Copy the bundled files out, but not over a user's own of the same name."""
    bundle = resources.files("viewfill") / "demo_pair"
    credit = [] if (folder / _CREDIT).exists() else [_CREDIT]  # its wording may be an earlier release's
    files = {folder / name: (bundle / name).read_bytes() for name in [*_INPUTS, *credit]}
    make_folder(folder)
    for path in [*files, *(folder / name for name in _OUTPUTS)]:
        check_output(path)
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path}: the demo would replace this file. Choose another folder with -o.")
    write_files(files)
