"""From the library's one mask of all that is passing, to things that the user can keep or remove one by one."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.pipeline.finding import Findings
from viewfill.pipeline.outcome import Thing
from viewfill.web.editor.marks import Bitmap
from viewfill.web.editor.state import Sighting


def sightings_of(found: Findings, new_id: Callable[[], int]) -> tuple[Sighting, ...]:
    """The largest first. Each that is passing has its own part of the mask: its margin, its bag and its shadow."""
    things = sorted((thing for thing in found.things if thing.mask.any()), key=lambda thing: -thing.mask.sum())
    owners = _owners(found.mask, things)
    shapes = (
        Bitmap.of(part) if thing.passing and (part := owners == number).any() else Bitmap.within(thing.box, thing.mask)
        for number, thing in enumerate(things, 1)
    )
    return tuple(
        Sighting(new_id(), shape, thing.label, thing.passing, thing.reason)
        for thing, shape in zip(things, shapes, strict=True)
    )


def _owners(mask: Mask, things: Sequence[Thing]) -> Array:
    """For each pixel of the mask, the nearest of the things that are passing, counting from 1. Elsewhere 0."""
    numbers = np.zeros(mask.shape, np.uint16)
    for number, thing in enumerate(things, 1):
        if thing.passing:
            numbers[thing.box.slices][thing.mask] = number
    is_between = (numbers == 0).view(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(is_between, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    numbers[mask] = np.r_[0, numbers[numbers > 0]][nearest[mask]]  # the labels count those pixels in reading order
    return numbers * mask
