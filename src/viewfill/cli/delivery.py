"""Running one job and writing its files."""

import itertools
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfill.cli.flags import OutputFlags, keywords
from viewfill.cli.terminal import progress_bar, say
from viewfill.errors import InputError
from viewfill.options import Options, paths_in, report_format
from viewfill.runtime.outputs import FILLED, check_output, free_name, same_file, write_files

if TYPE_CHECKING:
    from viewfill.result import Result


def deliver(
    job: Callable[..., "Result"],
    photo: Path,
    other_inputs: Sequence[Path | None],
    groups: Sequence[Any],
    out: OutputFlags | None,
    ending: str = FILLED,
    needs_alpha: bool = False,
    result_size: Callable[[int, int], tuple[int, int]] = lambda *size: size,
) -> None:
    """Check every output path, call `job(photo, **options)`, write all the files or none, and say what was done."""
    out = out or OutputFlags()
    options = keywords(*groups, out)
    named = vars(Options.from_keywords(options).located(Path())).values()
    inputs = list(paths_in([photo, *other_inputs, *named]))

    from viewfill.images import check_layers, format_of, load_picture, read_ahead, suffix_for
    from viewfill.images.formats import JPEG

    started = time.perf_counter()
    picture = load_picture(photo)
    size = result_size(*picture.size)
    path = out.output or free_name(photo.with_name(photo.stem + ending + suffix_for(picture, needs_alpha)))
    for name in filter(None, [path, out.save_mask, out.save_layer]):
        format_of(name).check_fits(str(name), size)
    if out.save_layer and not format_of(out.save_layer).alpha:
        raise InputError(f"{out.save_layer}: a layer needs transparency, which this format lacks. Use PNG or TIFF.")
    if out.save_layers:
        check_layers(out.save_layers, size)
    if out.report:
        report_format(out.report)
    extras = filter(None, [out.save_mask, out.save_layer, out.save_layers, out.report])
    _check_paths([path, *extras], [] if out.overwrite else inputs)
    if ending == FILLED and size == picture.size and format_of(path) is JPEG and out.quality is None:
        read_ahead(picture)

    with progress_bar(out.quiet) as progress:
        result = job(picture, progress=progress, **options)
        if progress:
            progress("writing", 1)
        path = out.output or free_name(path)  # another run may have taken the name meanwhile
        files = {path: result.encode(path)}
        if out.save_mask:
            files[out.save_mask] = result.encode_mask(out.save_mask)
        if out.save_layer:
            files[out.save_layer] = result.encode_layer(out.save_layer)
        if out.save_layers:
            files[out.save_layers] = result.encode_layers()
        result.report["seconds"]["total"] = round(time.perf_counter() - started, 3)
        if out.report:
            files[out.report] = result.encode_report(out.report)
        write_files(files)

    for warning in [*result.remarks(), *(f"{path}: {loss}" for loss in result.losses(path))]:
        say(warning, sys.stderr)
    if not out.quiet:
        say(f"{path}: {result.summary()}")


def _check_paths(outputs: list[Path], inputs: list[Path]) -> None:
    for path in outputs:
        check_output(path, inputs)
    for first, second in itertools.combinations(outputs, 2):
        if same_file(first, second):
            raise InputError(f"{second}: two outputs have this name. Give each its own.")
