"""Divide a hole into parts, so that time and memory follow the hole and not the picture, and fill them in turn."""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import distance_to
from viewfill.patches.crop import OnProgress
from viewfill.runtime.threads import each

_BLOCK = 16  # the hole is surveyed in blocks of this many pixels a side
_LONGEST = 48  # blocks: a part no longer than this stays whole,
_SLENDER = 16  # and so does one no longer than this many times its depth
_WASTE = 600  # blocks: an empty stretch of this area costs more to carry than another part does
_AT_ONCE = 4  # parts, each with a working copy in memory


class Task(NamedTuple):
    """One part of a hole. The masks are crops to its window."""

    part: Box
    window: Box
    hole: Mask
    known: Mask  # the picture, and the earlier parts. Later ones are void.
    rng: np.random.Generator
    progress: OnProgress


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


def fill_parts(
    fill: Callable[[Task], Array],
    hole: Mask,
    boxes: list[Box],
    windows: list[Box],
    rng: np.random.Generator,
    progress: OnProgress | None,
) -> Array:
    """Call `fill` for each part of the hole, and gather the nodes that it returns, in the picture's coordinates.

    A part waits only for the earlier ones in its window. The result is the same on any number of threads.
    """
    rngs, fractions, lock = rng.spawn(len(boxes)), np.zeros(len(boxes)), threading.Lock()
    earlier = [[k for k in range(index) if (boxes[k] & window).area] for index, window in enumerate(windows)]

    def run(index: int) -> Array:
        def report(fraction: float) -> None:
            with lock:
                fractions[index] = fraction
                if progress:
                    progress(float(fractions.mean()))

        part, window = boxes[index], windows[index]
        known, own = ~hole[window.slices], np.zeros(window.size[::-1], bool)
        own[part.within(window).slices] = hole[part.slices]
        for other in earlier[index]:
            known[(boxes[other] & window).within(window).slices] = True
        nodes = fill(Task(part, window, own, known, rngs[index], report))
        # A patch may hang over the frame, but its node is reported inside.
        nodes[:, :2] = np.minimum(nodes[:, :2], np.subtract(window.size, 1)) + window[:2]
        return nodes

    return np.vstack([np.empty((0, 3), int), *(nodes for wave in _waves(earlier) for nodes in each(run, wave))])


def _waves(earlier: list[list[int]]) -> list[list[int]]:
    """The parts' numbers, each in the first wave with room that comes after those of its `earlier` parts."""
    waves: list[list[int]] = [[] for _ in earlier]
    turns: list[int] = []
    for index, awaited in enumerate(earlier):
        turn = max((turns[other] + 1 for other in awaited), default=0)
        while len(waves[turn]) == _AT_ONCE:
            turn += 1
        waves[turn].append(index)
        turns.append(turn)
    return [wave for wave in waves if wave]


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
