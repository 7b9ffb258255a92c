"""How many levels a hole gets, and how large their patches are. A patch is two lattice gaps wide."""

import math

import numpy as np

from viewfill.imaging.arrays import Mask
from viewfill.patches.recipe import Recipe

_COARSE_GAP, _FINE_GAP, _THIN_GAP = 2, 4, 3
_SHALLOW = 11  # in pixels of depth: a level sees across such a hole, and needs no coarser one,
_SHALLOWEST = 4  # but a long hole is reduced further, down to this,
_COARSE_NODES = 500  # until it has no more than this many nodes


def reduction(shape: tuple[int, ...], depth: float, recipe: Recipe) -> int:
    """By what power of two to shrink a window before matching. Thin holes and small patches need their pixels."""
    smallest = min(depth, recipe.patch_size or depth)
    factor = 1
    wanted = max(math.sqrt(shape[0] * shape[1] / recipe.working_pixels), recipe.reduction)
    while factor < wanted and smallest >= 2 * factor * recipe.least_reduced:
        factor *= 2
    return factor


def lattice_gaps(hole: Mask, depth: float, factor: int, recipe: Recipe) -> list[int]:
    """The gap at each level, finest first, in that level's pixels. `hole` and `depth` are reduced by `factor`."""
    if recipe.patch_size is not None:
        gap = max(min(recipe.patch_size / factor, *hole.shape) / 2, 1)
        return [round(gap / 2**level) for level in range(max(int(math.log2(gap / 3)), 0) + 1)]
    if depth <= _SHALLOW:
        return [_THIN_GAP]
    area = np.count_nonzero(hole)

    def nodes(level: int, gap: int) -> float:
        step = gap << level
        return area / step**2 * (1 + 1.5 * step / depth)  # the second term is for those astride the rim

    top = 1
    while depth / 2**top > (_SHALLOW if nodes(top, _COARSE_GAP) <= _COARSE_NODES else _SHALLOWEST):
        top += 1
    gaps = [_COARSE_GAP]
    for level in reversed(range(top)):
        gaps.insert(0, _FINE_GAP if nodes(level, _FINE_GAP) <= recipe.max_nodes else 2 * gaps[0])
    return gaps
