"""The jobs. `load_scene` and `fill_scene` are `fill` in two halves, for front ends that fill one photo many times.

The pipeline is imported only once the inputs have passed their checks: it takes longer to import than they do to run.
"""

import functools
import importlib
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from viewfill import recognition
from viewfill.errors import InputError, SynthesisLimitError
from viewfill.images import Picture, PictureSource, Reference, load_mask, load_picture
from viewfill.imaging.arrays import Array, Mask
from viewfill.options import Options, Point, check_size, read_keep, read_margin, read_size, read_switch
from viewfill.pipeline import holes
from viewfill.pipeline.outcome import KEPT, Outcome, Thing, with_kinds
from viewfill.pipeline.recogniser import Recogniser
from viewfill.pipeline.references import avoided_in_photo, load_references
from viewfill.pipeline.selection import select
from viewfill.report import percent
from viewfill.result import Result

if TYPE_CHECKING:
    from viewfill.align import Scene

_FEW_PICTURES = 4  # up to so many will all be needed whole; of more, most are only previewed


@dataclass(frozen=True)
class _Job:
    name: str
    scene: "Scene"
    options: Options
    recogniser: Recogniser
    started: float
    selected: Sequence[recognition.Thing] = ()  # by click and by kind
    things: tuple[Thing, ...] = ()  # that clean found


def fill(
    image: PictureSource, mask: PictureSource | None = None, references: Iterable[PictureSource] = (), **options: Any
) -> Result:
    """Fill a hole in a photo: from the references where they show it, else from the photo itself.

    Args:
        image: A path, a PIL image or an array (HxW or HxWx{1,2,3,4}, RGB order; uint8, uint16, or float from 0 to 1).
        mask: The hole, in any of those forms or as a bool array. With no mask, `box`, `click`, `kind` or
            `mask_color`, the photo's transparent pixels are the hole.
        references: Other pictures or MP4 or MOV clips of the same scene.
        **options: See `viewfill.options.Options`.

    Raises:
        InputError: A picture, mask or option cannot be used.
        SynthesisLimitError: More than `max_synthesised` percent of the hole would be invented.
    """
    started = time.perf_counter()
    chosen = Options.from_keywords(options).refuse_ignored("fill")
    photo, views = _load(image, references, chosen)
    recogniser, selected = Recogniser.for_fill(chosen, len(views)), select(photo, chosen)
    hole = holes.find_hole(photo, mask, chosen, selected)
    return _remove(_Job("fill", _scene(photo, views), chosen, recogniser, started, selected), hole, mask)


def clean(
    image: PictureSource,
    references: Iterable[PictureSource],
    keep: Any = None,
    mask: PictureSource | None = None,
    **options: Any,
) -> Result:
    """Remove whatever the references show to be passing, each thing whole and with its shadow.

    Args:
        keep: What must stay: a mask, a point (x, y) on a thing, or a list of these.
        mask: What must go as well, as must what `box`, `click` and `kind` select. The rest is as in `fill`.
    """
    started = time.perf_counter()
    chosen = Options.from_keywords(options).refuse_ignored("clean")
    photo, views = _load(image, references, chosen)
    if not views:
        raise InputError(f"{photo.name}: clean needs another photo of the scene, to see what is passing.")
    points, kept = _kept(photo, keep, chosen)
    recogniser, selected = Recogniser.for_job(chosen, "detect", "outline"), select(photo, chosen)
    given = holes.find_hole(photo, mask, chosen, selected) if holes.is_pointed_at(mask, chosen) else None
    scene = _scene(photo, views)

    from viewfill.pipeline import finding

    found = finding.passers_by(scene, kept, chosen, points, given, recogniser)
    hole = holes.grow(found.mask, chosen.grow or 0)  # what is found has its margin already
    if given is not None:
        hole = hole | holes.grow(given, chosen.growth(photo.size))
    job = _Job("clean", scene, chosen, recogniser, started, selected, found.things)
    return _fill(job, hole if kept is None else hole & ~kept, avoided_in_photo(photo, chosen))


def extend(
    image: PictureSource,
    references: Iterable[PictureSource] = (),
    left: int = 0,
    right: int = 0,
    top: int = 0,
    bottom: int = 0,
    **options: Any,
) -> Result:
    """Add so many pixels on each side: from the references where they reach, else from the photo itself."""
    started = time.perf_counter()
    chosen = Options.from_keywords(options).refuse_ignored("extend")
    left, right, top, bottom = map(read_margin, ("left", "right", "top", "bottom"), (left, right, top, bottom))
    if not left + right + top + bottom:
        raise InputError("Nothing to extend. Give --left, --right, --top or --bottom, in pixels.")
    photo, views = _load(image, references, chosen)
    check_size(f"{photo.name}, extended", (left + photo.size[0] + right, top + photo.size[1] + bottom))

    def padded(array: Array | None) -> Any:
        margins = [(top, bottom), (left, right), (0, 0)]
        return None if array is None else np.pad(array, margins[: array.ndim])

    shift = np.array([left, top, 0, 0])
    views = [
        replace(view, prefer=padded(view.prefer), points=None if view.points is None else view.points + shift)
        for view in views
    ]
    border = ~padded(np.ones(photo.size[::-1], bool))
    avoid = padded(avoided_in_photo(photo, chosen))
    scene = _scene(photo.with_pixels(padded(photo.pixels)), views)
    job = _Job("extend", scene, _with_focal(chosen, photo), Recogniser.for_fill(chosen, len(views)), started)
    return _fill(job, border, avoid)


def texture(sample: PictureSource, size: tuple[int, int] | str, tile: bool = False, **options: Any) -> Result:
    """Grow a sample to (width, height). With `tile`, the result's opposite edges join."""
    started = time.perf_counter()
    chosen = Options.from_keywords(options).refuse_ignored("texture")
    size, tile = read_size(size), read_switch("tile", tile)
    check_size("size", size)
    picture = load_picture(sample, "the sample")

    from viewfill.pipeline import synthesis

    outcome = synthesis.texture(picture, size, tile, chosen)
    result = Result("texture", picture, (), outcome, outcome.source != KEPT, chosen, _since(started))
    _check_synthesis(result, chosen)
    return result


def align(image: PictureSource, reference: PictureSource, mask: PictureSource | None = None, **options: Any) -> Result:
    """The reference as the photo's camera would see it, with an alpha channel that is clear where it sees nothing.

    `mask` marks what the reference does not share with the photo; the fit is closest round it.
    """
    started = time.perf_counter()
    chosen = Options.from_keywords(options).refuse_ignored("align")
    photo, views = _load(image, [reference], chosen)
    if not views:
        raise InputError(f"{photo.name}: the reference is the photo itself. Give another view of the scene.")
    hole = holes.find_hole(photo, mask, chosen) if holes.is_pointed_at(mask, chosen) else None
    if hole is not None:
        hole = holes.grow(hole, chosen.growth(photo.size)) if hole.any() else None
    outcome = _aligned(_scene(photo, views), hole, _with_focal(chosen, photo))
    if outcome.fits[0].rejection:
        raise InputError(f"{views[0].name} cannot be aligned: {outcome.fits[0].rejection}. Give another view.")
    return Result("align", photo, views, outcome, outcome.source != KEPT, chosen, _since(started))


def load_scene(image: PictureSource, references: Iterable[PictureSource], options: Options) -> "Scene":
    """All that does not depend on the hole. Of the options, only the references' masks and points are read."""
    return _scene(*_load(image, references, options))


def fill_scene(scene: "Scene", mask: PictureSource | None, options: Options) -> Result:
    """`fill`, on a scene that may be used again."""
    started = time.perf_counter()
    recogniser, selected = Recogniser.for_fill(options, len(scene.references)), select(scene.photo, options)
    hole = holes.find_hole(scene.photo, mask, options, selected)
    return _remove(_Job("fill", scene, options, recogniser, started, selected), hole, mask)


def _load(
    image: PictureSource, references: Iterable[PictureSource], options: Options
) -> tuple[Picture, list[Reference]]:
    photo = load_picture(image, "the photo")
    return photo, load_references(photo, references, options)


def _scene(photo: Picture, references: Sequence[Reference]) -> "Scene":
    pictures = [photo, *(frame for reference in references for frame in reference.frames)]
    with ThreadPoolExecutor(_FEW_PICTURES) as pool:
        needed = pictures if len(pictures) <= _FEW_PICTURES else [photo]
        decoding = pool.map(lambda picture: picture.pixels, [picture for picture in needed if not picture.is_decoded])
        importlib.import_module("viewfill.pipeline.steps")  # while the decoders, which release the GIL, are at work
        list(decoding)
    from viewfill.align import Scene

    return Scene(photo, references)


def _with_focal(options: Options, photo: Picture) -> Options:
    return replace(options, focal=options.focal or photo.focal)


def _kept(photo: Picture, keep: Any, options: Options) -> tuple[tuple[Point, ...], Mask | None]:
    points, sources = read_keep(keep)
    for x, y in points:
        if not (0 <= x < photo.size[0] and 0 <= y < photo.size[1]):
            raise InputError(
                f"keep {x},{y} lies outside the {photo.size[0]}x{photo.size[1]} pixels of {photo.name}. "
                "Give X,Y from the top left corner."
            )
    masks = [load_mask(source, photo.size, options.hole, "keep") for source in sources]
    return points, functools.reduce(np.logical_or, masks) if masks else None


def _remove(job: _Job, hole: Mask, mask: PictureSource | None) -> Result:
    from viewfill.pipeline import finding, panorama

    photo, options = job.scene.photo, job.options
    if options.with_shadow and hole.any():
        hole = hole | finding.shadow_of(job.scene, hole, options)
    hole = panorama.grow_round(photo, hole, options.growth(photo.size))
    return _fill(job, hole, avoided_in_photo(photo, options), opaque=not holes.is_pointed_at(mask, options))


def _fill(job: _Job, hole: Mask, avoid: Mask | None, opaque: bool = False) -> Result:
    from viewfill.gather.sources import ReferenceFit
    from viewfill.pipeline import panorama, steps

    scene, options = job.scene, _with_focal(job.options, job.scene.photo)
    if not hole.any():
        # That nothing is passing means little if the references show another place, so say when they do.
        reasons = map(scene.rejection if job.name == "clean" else lambda _: None, range(len(scene.references)))
        fits = tuple(ReferenceFit(rejection=reason) for reason in reasons)
        outcome = Outcome(scene.photo.pixels.copy(), np.full(hole.shape, KEPT, np.int8), 1.0, "none", fits)
    elif options.method == "3dfill" and not scene.references:
        raise InputError(f"{scene.photo.name}: the 3dfill method needs a reference. Give one, or use the method auto.")
    else:
        is_passing = job.name == "clean" and not (job.selected or options.box)
        fill_flat = functools.partial(
            steps.fill, options=options, models=job.recogniser.models, opaque=opaque, is_passing=is_passing
        )
        outcome = panorama.fill_round(scene, hole, avoid, options, fill_flat)
    outcome = replace(
        outcome,
        regions=with_kinds(outcome.regions, [*job.selected, *(thing for thing in job.things if thing.passing)]),
        things=job.things,
        recognition="on" if job.selected else job.recogniser.state,
        recognition_failure=job.recogniser.failure,
    )
    result = Result(job.name, scene.photo, scene.references, outcome, hole, options, _since(job.started))
    _check_synthesis(result, options)
    shares = [entry["percent"] for entry in result.report["references"]]
    if any(shares):
        most_used = shares.index(max(shares))
        result.aligned = functools.partial(_aligned_picture, scene, most_used, hole, replace(options, progress=None))
    return result


def _aligned(scene: "Scene", hole: Mask | None, options: Options) -> Outcome:
    from viewfill.pipeline.overlay import overlay

    return overlay(scene, hole, options)


def _aligned_picture(scene: "Scene", index: int, hole: Mask, options: Options) -> Picture:
    reference = scene.references[index]
    outcome = _aligned(_scene(scene.photo, [reference]) if index else scene, hole, options)
    return replace(scene.photo.with_pixels(outcome.pixels), name=reference.name)


def _since(started: float) -> float:
    return time.perf_counter() - started


def _check_synthesis(result: Result, options: Options) -> None:
    synthesised = result.report["synthesised_percent"]
    if options.max_synthesised is not None and synthesised > options.max_synthesised:
        refusal = (
            f"{result.photo.name}: {percent(synthesised)} of the hole would be synthesised, over the limit of "
            f"{options.max_synthesised:g}%. Add a reference that shows more of it."
        )
        raise SynthesisLimitError("\n".join([refusal, " ".join(result.remarks())]).strip())
