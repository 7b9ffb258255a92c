"""Fill a hole from the rest of its picture."""

from dataclasses import replace

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.patches.crop import Crop, OnProgress, rim_of
from viewfill.patches.multiscale import synthesise
from viewfill.patches.recipe import PHOTO, PREVIEW
from viewfill.patches.windows import Task, depth_of, fill_parts, parts, widened

_REACH = 3  # sources come from this many times the hole's depth away,
_LEAST_REACH = 32  # and this many pixels more
_LEAST_CONTEXT = 0.05  # the share of the rim that is enough to go by
_MANY_PARTS = 20


def complete(
    canvas: Array,
    hole: Mask,
    *,
    avoid: Mask | None = None,
    patch_size: int | None = None,
    seed: int = 0,
    fast: bool = False,
    progress: OnProgress | None = None,
) -> Array:
    """Fill `canvas` in place inside `hole`, with patches from outside it. What the hole held plays no part.

    Args:
        canvas: HxWxC with 1 to 5 channels: uint8, uint16, or float from 0 to 1.
        hole: HxW, True where to fill.
        avoid: HxW, True where pixels must not be copied. Nor does the fill take their colour, unless they are all
            that surrounds the hole.
        patch_size: The side of a patch in pixels. By default it follows the hole's depth, and shrinks with each level.
        seed: The same seed gives the same fill.
        fast: Search less, for previews.
        progress: Called with the fraction done. It may raise to cancel, which can leave the hole partly filled.

    Returns:
        Nx3: the centre (x, y) and patch size of each of the coarsest level's nodes, in the order they were settled.
    """
    rng, boxes = np.random.default_rng(seed), parts(hole)
    rng.shuffle(boxes)  # in order of place, each would wait for the one before
    windows = [_window(box, hole, avoid, patch_size or 0) for box in boxes]
    recipe = replace(PREVIEW if fast else PHOTO, patch_size=patch_size)
    if len(boxes) > _MANY_PARTS:
        recipe = recipe.for_many_parts()

    def fill(task: Task) -> Array:
        crop, known = task.window.slices, task.known
        if avoid is not None:
            known = _without_avoided(known, avoid[crop] & ~hole[crop], task.hole)
        job = Crop(canvas[crop], task.hole, known, _usable(task.window, hole, avoid))
        return synthesise(job, recipe, task.rng, task.progress)

    return fill_parts(fill, hole, boxes, windows, rng, progress)


def _window(part: Box, hole: Mask, avoid: Mask | None, patch_size: int) -> Box:
    """The part with its surroundings, widened until there is enough to copy from."""
    reach = _REACH * depth_of(hole[part.slices]) + _LEAST_REACH + 2 * patch_size
    enough = np.count_nonzero(hole[part.slices]) // 2 + _LEAST_REACH**2
    while reach < max(hole.shape) and np.count_nonzero(_usable(widened(part, reach, hole), hole, avoid)) < enough:
        reach *= 2
    return widened(part, reach, hole)


def _usable(window: Box, hole: Mask, avoid: Mask | None) -> Mask:
    return ~(hole[window.slices] if avoid is None else hole[window.slices] | avoid[window.slices])


def _without_avoided(known: Mask, avoided: Mask, hole: Mask) -> Mask:
    """The context, less the avoided pixels, unless that would leave the hole with next to none."""
    rim = rim_of(hole, known)
    return known & ~avoided if np.count_nonzero(rim & ~avoided) > _LEAST_CONTEXT * np.count_nonzero(rim) else known
