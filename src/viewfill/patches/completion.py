"""Fill a hole from the rest of its picture."""

from collections.abc import Callable

import cv2
import numpy as np

from viewfill.arrays import Array, Mask
from viewfill.patches import recipe as recipes
from viewfill.patches.synthesis import hole_depth, synthesise

RECIPE = recipes.Recipe()


def complete(
    canvas: Array,
    hole: Mask,
    *,
    avoid: Mask | None = None,
    patch_size: int | None = None,
    seed: int = 0,
    fast: bool = False,
    guide: Array | None = None,
    progress: Callable[[float], None] | None = None,
) -> Array:
    """Fill `canvas` in place inside `hole`. Returns (x, y, patch size) of the nodes in the order they were settled."""
    hole = np.ascontiguousarray(hole)
    if not hole.any():
        return np.empty((0, 3), int)
    x, y, w, h = cv2.boundingRect(hole.view(np.uint8))
    margin = int(RECIPE.reach * hole_depth(hole)) + 32
    box = np.s_[max(y - margin, 0) : y + h + margin, max(x - margin, 0) : x + w + margin]
    known = ~hole[box] if avoid is None else ~(hole[box] | avoid[box])
    settled = synthesise(
        canvas[box],
        hole[box],
        known,
        known,
        None if guide is None else guide[box],
        RECIPE,
        np.random.default_rng(seed),
        progress or (lambda _: None),
    )
    return settled + np.array([box[1].start, box[0].start, 0])
