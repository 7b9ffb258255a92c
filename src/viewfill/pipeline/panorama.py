"""360° photos, whose left and right edges join. A hole at the join is filled with the photo turned to face it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from viewfill.align import Scene
from viewfill.images import Picture, Reference
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.options import Options
from viewfill.pipeline import holes
from viewfill.pipeline.confidence import place_of
from viewfill.pipeline.outcome import SYNTHESISED, Outcome, Region
from viewfill.pipeline.synthesis import synthesise

_BAND = 1 / 64  # of the width, on each side of the join


def grow_round(photo: Picture, hole: Mask, radius: int) -> Mask:
    """`holes.grow`, across the join too if the photo has one."""
    if not radius or not photo.metadata.wraps_round:
        return holes.grow(hole, radius)
    reach = min(radius, hole.shape[1])
    return holes.grow(np.pad(hole, [(0, 0), (reach, reach)], "wrap"), radius)[:, reach:-reach].copy()


def fill_round(
    scene: Scene, hole: Mask, avoid: Mask | None, options: Options, fill: Callable[[Scene, Mask, Mask | None], Outcome]
) -> Outcome:
    """`fill(scene, hole, avoid)`, so that no seam shows at the join if the photo has one."""
    photo = scene.photo
    if not (hole[:, [0, -1]].any() and photo.metadata.wraps_round):
        return fill(scene, hole, avoid)
    free: Any = ~hole.any(axis=0)
    if not free.any():  # the hole goes all the way round, as a tripod's does
        return _mended(fill(scene, hole, avoid), photo, avoid, options)
    shift = len(free) - _middle_of_longest_run(free)
    references = [_turned_reference(reference, shift, len(free)) for reference in scene.references]
    outcome = fill(Scene(_turned(photo, shift), references), _rolled(hole, shift), _rolled(avoid, shift))
    return replace(
        outcome,
        pixels=_rolled(outcome.pixels, -shift),
        source=_rolled(outcome.source, -shift),
        settled=None if outcome.settled is None else _moved(outcome.settled, 0, -shift, len(free)),
        aligned=(),  # their windows lie across the join
        regions=tuple(part for region in outcome.regions for part in _turned_back(region, shift, photo.size)),
    )


def _mended(outcome: Outcome, photo: Picture, avoid: Mask | None, options: Options) -> Outcome:
    """Synthesise once more what was synthesised beside the join, now that both of its sides are there."""
    half, band = photo.size[0] // 2, max(1, round(_BAND * photo.size[0]))
    again = _rolled(outcome.source == SYNTHESISED, half)
    again[:, : half - band] = again[:, half + band :] = False
    if not again.any():
        return outcome
    pixels = _rolled(outcome.pixels, half)
    synthesise(pixels, again, photo.with_pixels(pixels), _rolled(avoid, half), options)
    return replace(outcome, pixels=_rolled(pixels, -half))


def _middle_of_longest_run(columns: Mask) -> int:
    starts, ends = np.flatnonzero(np.diff(columns, prepend=False, append=False)).reshape(-1, 2).T
    longest = np.argmax(ends - starts)
    return int(starts[longest] + ends[longest]) // 2


def _rolled(array: Array | None, shift: int) -> Any:
    return None if array is None else np.roll(array, shift, axis=1)


def _moved(rows: Array, column: int, shift: int, width: int) -> Array:
    moved = rows.copy()
    moved[:, column] = (rows[:, column] + shift) % width
    return moved


def _turned(picture: Picture, shift: int) -> Picture:
    return picture.with_pixels(_rolled(picture.pixels, shift))


def _turned_reference(reference: Reference, shift: int, width: int) -> Reference:
    """A reference that is a panorama too is turned as far, for it most likely faces the same way."""
    first, points = reference.frames[0], reference.points
    own_shift = round(shift * first.size[0] / width) if first.metadata.wraps_round else 0
    if points is not None:
        points = _moved(_moved(points, 0, shift, width), 2, own_shift, first.size[0])
    return replace(
        reference,
        frames=(_turned(first, own_shift),) if own_shift else reference.frames,
        avoid=_rolled(reference.avoid, own_shift),
        prefer=_rolled(reference.prefer, shift),
        points=points,
    )


def _turned_back(region: Region, shift: int, size: tuple[int, int]) -> list[Region]:
    """A region that lies across the join is one at each edge."""
    x, y, width, height = region.box
    boxes = (Box(left, y, left + width, y + height) & Box.of_size(size) for left in (x - shift, x - shift + size[0]))
    return [replace(region, box=(box.left, box.top, *box.size), place=place_of(box, size)) for box in boxes if box.area]
