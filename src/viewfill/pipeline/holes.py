"""The hole, from all the ways that a user can point at it."""

import bisect
import itertools
from collections.abc import Iterable

import cv2
import numpy as np

from viewfill.errors import InputError
from viewfill.images import Picture, PictureSource, load_hole, name_of, to_rgb8
from viewfill.imaging.arrays import Mask, white
from viewfill.imaging.boxes import Box, size_of
from viewfill.options import Options
from viewfill.pipeline.selection import select
from viewfill.recognition import Thing

_NEARLY_OPAQUE = 0.98  # an eraser's soft edge belongs to the hole; a lossy file's noise in alpha does not
_TILE = 160


def is_pointed_at(mask: PictureSource | None, options: Options) -> bool:
    """Whether the user gave a hole, rather than leaving it to the photo's transparency."""
    return mask is not None or bool(options.box or options.mask_color or options.click or options.kind)


def find_hole(
    photo: Picture, mask: PictureSource | None, options: Options, things: Iterable[Thing] | None = None
) -> Mask:
    """The mask, boxes, colours, clicks and kinds together, or else the photo's transparent pixels. Not yet grown.

    `things` are what `select` gave for these options, if the caller has asked already.
    """
    if not is_pointed_at(mask, options):
        hole = _transparent(photo)
    elif mask is None:
        hole = np.zeros(photo.size[::-1], bool)
    else:
        hole = load_hole(mask, photo.size, options.hole)
    for box in options.box:
        hole[_rectangle(box, photo)] = True
    for colour in options.mask_color:
        hole |= _coloured(photo, colour, options.colour_reach(photo.metadata.lossless))
    for thing in select(photo, options) if things is None else things:
        thing.paint(hole)
    if hole.all():
        culprit = name_of(mask, photo.name)
        raise InputError(f"{culprit}: the hole covers the whole picture. Leave something to fill it from.")
    return hole


def grow(hole: Mask, radius: int) -> Mask:
    """Widen by `radius` pixels, or by as many as still leave something of the picture."""
    radius = min(radius, sum(hole.shape))
    grown = _dilate(hole, radius)
    if grown.all():
        too_far = bisect.bisect_left(range(radius), True, key=lambda less: bool(_dilate(hole, less).all()))
        grown = _dilate(hole, max(0, too_far - 1))
    return grown


def _dilate(hole: Mask, radius: int) -> Mask:
    """By a disc. Only the tiles along the hole's edge are worked on, so the time follows that and not the picture."""
    if radius == 0:
        return hole
    grown, frame, side = hole.copy(), Box.of_size(size_of(hole)), max(_TILE, 8 * radius)
    reach = Box.around(hole).grown(radius) & frame
    for top, left in itertools.product(range(reach.top, reach.bottom, side), range(reach.left, reach.right, side)):
        tile = Box(left, top, left + side, top + side) & reach
        window = tile.grown(radius) & frame
        if hole[window.slices].any() and not hole[tile.slices].all():
            distance = cv2.distanceTransform((~hole[window.slices]).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            grown[tile.slices] = distance[tile.within(window).slices] < radius + 0.5
    return grown


def _transparent(photo: Picture) -> Mask:
    alpha = photo.alpha
    if alpha is not None:
        hole = alpha < alpha.dtype.type(_NEARLY_OPAQUE * white(alpha.dtype))
        if hole.any():
            return hole
    raise InputError(
        f"{photo.name}: no hole was given, and no pixel is transparent. Use --click, --kind, --mask or --box."
    )


def _rectangle(box: tuple[int, int, int, int], photo: Picture) -> tuple[slice, slice]:
    x, y, width, height = box
    if not (-width < x < photo.size[0] and -height < y < photo.size[1]):
        raise InputError(
            f"box {x},{y},{width},{height} lies outside the {photo.size[0]}x{photo.size[1]} pixels of {photo.name}. "
            "Give X,Y,W,H from the top left corner."
        )
    return slice(max(0, y), y + height), slice(max(0, x), x + width)


def _coloured(photo: Picture, colour: tuple[int, int, int], reach: int) -> Mask:
    lowest, highest = (tuple(level + step for level in colour) for step in (-reach, reach))
    return cv2.inRange(to_rgb8(photo.colours), lowest, highest) > 0
