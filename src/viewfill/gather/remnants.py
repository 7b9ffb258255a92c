"""What plainly is the masked thing or more of an obstruction, or plainly is not, whatever the network says."""

import cv2
import numpy as np

from viewfill.align.view import WindowedView
from viewfill.gather.comparison import ALIKE, colour_bins, difference, excess, palette
from viewfill.gather.parts import attached
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate, erode

_FAINT = 7  # levels
_THIN, _SPECK = 14, 40  # a radius and an area, in working pixels
_TELLING = 20  # how many times commoner a colour must be in an obstruction than in the scene
_LOOSE, _ONE_SIDED = 0.3, 0.8  # shares: of a part that differs, and of the difference that has one sign
_ISLAND = 0.05  # of the obstruction


def read_parts(image: WindowedView, photo: WindowedView, hole: Mask) -> tuple[Mask, Mask]:
    """The parts of the hole that certainly hold the masked thing in the reference too, and those that certainly do not.

    The user masked something. So where nothing differs, it is in both pictures. Where the only difference is something
    small or faint that the photo adds, that is the thing, and the rest is scenery within a loose mask.
    """
    change, shared = cv2.blur(difference(image.rgb, photo.rgb), (2, 2)), image.valid & photo.valid
    rim = change[shared & ~hole]
    noise = min(np.percentile(rim[::3], 99.5), ALIKE) if len(rim) else 0
    changed = (change > noise + _FAINT) & erode(shared, 1)
    count, parts = cv2.connectedComponents(hole.view(np.uint8))
    amounts = np.bincount(parts[changed], minlength=count) / np.maximum(np.bincount(parts[shared], minlength=count), 1)
    is_loose = (amounts > 0) & (amounts < _LOOSE)
    if (hole & is_loose[parts]).any():
        is_loose &= _is_added(image, photo, changed & dilate(hole, 0.15 * np.sqrt(hole.sum())))
    return hole & (amounts == 0)[parts], hole & is_loose[parts]


def _is_added(image: WindowedView, photo: WindowedView, changed: Mask) -> bool:
    """A thing that has shifted differs both ways, and has its outline in both pictures."""
    lack = photo.rgb[changed].astype(np.float32) - image.rgb[changed]
    is_one_way = np.abs(lack.sum(0)).sum() > _ONE_SIDED * np.abs(lack).sum()
    outline = dilate(changed, 1) & ~erode(changed, 1)
    ours, theirs = (cv2.morphologyEx(each.rgb, cv2.MORPH_GRADIENT, None)[outline].mean() for each in (photo, image))
    return bool(ours > theirs if is_one_way else ours > 2 * theirs)


def stubs_of_thing(image: WindowedView, photo: WindowedView, hole: Mask) -> Mask:
    """Behind a wire there is more of what is beside it. A colour that only the wire has near there is the wire's."""
    broad = dilate(erode(hole, _THIN), 1.5 * _THIN) & hole
    thin, stubs = hole & ~broad if 2 * broad.sum() > hole.sum() else hole, np.zeros_like(hole)
    beside = photo.valid & ~dilate(hole, 1)
    least, most = (cv2.copyTo(photo.rgb, beside.view(np.uint8), np.full_like(photo.rgb, level)) for level in (255, 0))
    for reach in (2 * _THIN, 3 * _THIN, 4 * _THIN) if thin.any() else ():
        window = np.ones((2 * reach + 1,) * 2, np.uint8)
        darker, lighter = (
            cv2.subtract(cv2.erode(least, window), image.rgb),
            cv2.subtract(image.rgb, cv2.dilate(most, window)),
        )
        is_beyond = cv2.inRange(cv2.max(darker, lighter), (0, 0, 0), (ALIKE,) * 3) == 0
        stubs |= thin & is_beyond & dilate(beside, 0.9 * reach)
    return stubs & (excess(image.rgb, photo.rgb, 2 * _THIN) < ALIKE) if stubs.any() else stubs


def same_coloured(rgb: Array, obstruction: Mask, scene: Mask) -> Mask:
    """The pixels with colours that the obstruction has and the scene lacks."""
    if np.count_nonzero(obstruction) < _SPECK:
        return np.zeros_like(obstruction)
    bins = colour_bins(rgb)
    return (palette(bins[erode(obstruction, 1)]) > _TELLING * (palette(bins[scene]) + 2e-4)).take(bins)


def with_gaps(obstruction: Mask, seen: Mask, hole: Mask) -> Mask:
    """With the slivers between it and the edge of what is seen, and the small islands that it cuts off in the hole."""
    obstruction = obstruction | erode(dilate(obstruction | ~seen, 2), 2) & dilate(obstruction, 4)
    rest = seen & ~obstruction
    count, parts = cv2.connectedComponents(rest.view(np.uint8))
    is_small = np.bincount(parts.ravel(), minlength=count) < _ISLAND * np.count_nonzero(obstruction & hole)
    return obstruction | rest & is_small[parts] & ~attached(rest, ~hole)
