"""Divide a hole into parts, so that time and memory follow the hole and not the picture."""

from collections.abc import Iterator

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import distance_to

_BLOCK = 16  # the hole is surveyed in blocks of this many pixels a side
_LONGEST = 48  # blocks: a part no longer than this stays whole,
_SLENDER = 16  # and so does one no longer than this many times its depth
_WASTE = 600  # blocks: an empty stretch of this area costs more to carry than another part does


def parts(hole: Mask) -> list[Box]:
    """Disjoint boxes that hold all of the hole between them."""
    whole = Box.around(hole)
    if not whole.area:
        return []
    touched, covered = _survey(hole[whole.slices])
    depths = touched * (1 + np.minimum(distance_to(~covered), max(covered.shape)))
    blocks = _divide(depths, Box.of_size(size_of(depths)))
    boxes = (Box(*(np.multiply(box, _BLOCK) + whole[:2] * 2).tolist()) for box in blocks)
    return [tightened(box, hole) for box in boxes]


def tightened(box: Box, mask: Mask) -> Box:
    """The box round what `box` holds of the mask."""
    return Box(*np.add(Box.around(mask[box.slices]), box[:2] * 2).tolist())


def widened(box: Box, margin: float, array: Array) -> Box:
    """`box` with a margin all round, as far as the array reaches."""
    return box.grown(margin) & Box.of_size(size_of(array))


def part_of(hole: Mask, part: Box, window: Box) -> Mask:
    """The window's crop of the hole, with all but one part of it cleared."""
    alone = np.zeros(hole[window.slices].shape, bool)
    alone[part.within(window).slices] = hole[part.slices]
    return alone


def depth_of(hole: Mask) -> float:
    """How far the hole's innermost pixel is from its outline."""
    crop = hole[Box.around(hole).slices]
    step = max(min(crop.shape) // 512, 1)
    return max(float(distance_to(~np.pad(crop[::step, ::step], 1)).max()) * step, 1)


def _survey(hole: Mask) -> tuple[Mask, Mask]:
    """The blocks that the hole touches, and those that it covers."""
    starts = np.arange(0, hole.shape[1], _BLOCK)
    bands = [hole[top : top + _BLOCK] for top in range(0, len(hole), _BLOCK)]
    touched = np.logical_or.reduceat(np.array([band.any(0) for band in bands]), starts, 1)
    return touched, np.logical_and.reduceat(np.array([band.all(0) for band in bands]), starts, 1)


def _divide(depths: Array, box: Box) -> Iterator[Box]:
    """Cut a box of blocks across its longer side, again and again."""
    box = tightened(box, depths > 0)
    width, height = box.size
    cut = _cut(depths[box.slices].T if height > width else depths[box.slices])
    if cut is None:
        yield box
    elif height > width:
        yield from _divide(depths, box._replace(bottom=box.top + cut))
        yield from _divide(depths, box._replace(top=box.top + cut))
    else:
        yield from _divide(depths, box._replace(right=box.left + cut))
        yield from _divide(depths, box._replace(left=box.left + cut))


def _cut(depths: Array) -> int | None:
    """The column to cut before: at a wide gap, or else where an overlong hole is thinnest."""
    height, length = depths.shape
    profile, depth = depths.sum(0), depths.max()
    occupied = np.flatnonzero(profile)
    gaps = np.diff(occupied, prepend=0)
    if (gaps.max() - 4 * depth) * (height + 4 * depth) > _WASTE:
        return int(occupied[gaps.argmax()])
    if length > max(_LONGEST, _SLENDER * depth):
        return length // 3 + int(profile[length // 3 : 2 * length // 3].argmin())
    return None
