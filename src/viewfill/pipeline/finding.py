"""Find a hole, or more of one, by comparing the whole photo with its references."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewfill import recognition
from viewfill.align import Scene
from viewfill.align.hole_groups import WHOLE_PICTURE, HoleGroup, Window
from viewfill.gather.logistic import share
from viewfill.gather.sources import Source, Sources
from viewfill.imaging.arrays import Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import dilate, resize
from viewfill.imaging.projection import transform
from viewfill.options import Options, Point
from viewfill.pipeline.outcome import STANDS, UNSEEN, Thing
from viewfill.pipeline.recogniser import Recogniser
from viewfill.runtime.threads import serial_blas, together
from viewfill.transients.comparison import Comparison
from viewfill.transients.passers_by import Candidate, candidates, hole_for
from viewfill.transients.shadows import shadows_of

_KEPT_SHARE = 0.4  # of a thing, that a mask must cover to mean all of it


@dataclass(frozen=True)
class Findings:
    mask: Mask  # what goes, with its shadows and a margin
    things: tuple[Thing, ...]  # those that go, and the recognised ones that stay


@serial_blas()
def passers_by(
    scene: Scene,
    keep: Mask | None,
    options: Options,
    points: Sequence[Point] = (),
    selected: Mask | None = None,
    recogniser: Recogniser | None = None,
) -> Findings:
    """What is passing. Things under `keep` or at `points` stay, and those under `selected` go, whatever they do."""
    window, comparison, found = compare(scene, options, recogniser or Recogniser.for_job(options, "detect", "outline"))
    if comparison is None:
        return Findings(np.zeros(scene.photo.size[::-1], bool), ())
    kept, chosen = (np.zeros_like(window.hole) if mask is None else window.mask(mask) for mask in (keep, selected))
    for x, y in (
        np.rint(transform(np.linalg.inv(window.photo_from_window), np.array(points, float))).astype(int).tolist()
    ):
        for slack in 0, 4:
            if hits := [each.thing for each in found if each.thing.holds((x, y), slack)]:
                min(hits, key=lambda thing: thing.area).paint(kept)
                break
    verdicts = [(each.thing, *_verdict(each, kept, chosen)) for each in found]
    verdicts = [
        (thing, goes, why) for thing, goes, why in verdicts if goes or thing.label or why not in (STANDS, UNSEEN)
    ]
    going, staying = ([thing for thing, goes, _ in verdicts if goes == wanted] for wanted in (True, False))
    mask = resize(hole_for(comparison, going, staying), scene.photo.size)
    things = tuple(_at_full_size(window, *each) for each in verdicts if not _is_appendage(each[0], going))
    return Findings(mask if keep is None else mask & ~keep, things)


def compare(
    scene: Scene, options: Options, recogniser: Recogniser
) -> tuple[Window, Comparison | None, list[Candidate]]:
    """The things that may be passing, on a window over the whole photo. No comparison if no reference aligns."""
    group = HoleGroup.whole(scene.view, None, WHOLE_PICTURE[options.effort])
    window, models = group.close, recogniser.models
    selector = recognition.Selector(window.photo.rgb, models) if models else None
    sources, recognised = together(
        lambda: _aligned(scene, group, options),
        lambda: selector.things() if selector else [],
    )
    options.report("comparing", 0.8)
    if not any(source.warp.image.valid.any() for source in sources):
        return window, None, []
    comparison = Comparison(window, sources)
    return window, comparison, candidates(comparison, recognised, selector)


@serial_blas()
def shadow_of(scene: Scene, hole: Mask, options: Options) -> Mask:
    """The shadow and reflection of what is in the hole."""
    group = HoleGroup.whole(scene.view, hole, WHOLE_PICTURE[options.effort])
    if not (sources := _aligned(scene, group, options)):
        return np.zeros_like(hole)
    return resize(dilate(shadows_of(Comparison(group.close, sources), group.close.hole), 2), scene.photo.size)


def _aligned(scene: Scene, group: HoleGroup, options: Options) -> list[Source]:
    options.report("comparing", 0)
    return Sources(scene, group).first()


def _verdict(candidate: Candidate, kept: Mask, selected: Mask) -> tuple[bool, str]:
    thing = candidate.thing
    if share(kept[thing.box.slices], thing.mask) > _KEPT_SHARE:
        return False, "was marked to keep"
    if share(selected[thing.box.slices], thing.mask) > 0.8:
        return True, "was selected"
    if candidate.is_passing:
        return True, "is not in every view"
    return False, UNSEEN if candidate.evidence["unseen"] > 0.8 else STANDS


def _is_appendage(thing: recognition.Thing, going: Sequence[recognition.Thing]) -> bool:
    """A patch on someone who goes is their bag or their shadow, and is not counted apart."""
    return not thing.label and any(other.label and thing.touches(other, 6) for other in going)


def _at_full_size(window: Window, thing: recognition.Thing, passing: bool, reason: str) -> Thing:
    scale = np.divide(window.box.size, window.size)
    box = Box(*np.rint(np.tile(scale, 2) * thing.box).astype(int).tolist())
    return Thing(box, resize(thing.mask, box.size), thing.label or "thing", passing, reason, thing.kind, thing.carried)
