"""The connected parts of a mask."""

from collections.abc import Iterator

import cv2
import numpy as np

from viewfill.imaging.arrays import Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import dilate
from viewfill.recognition import Thing

_SPECK = 25  # pixels


def patches_of(mask: Mask) -> Iterator[Thing]:
    """A thing often shows in pieces, so those that nearly touch are one."""
    _, labels, parts, _ = cv2.connectedComponentsWithStats(dilate(mask, 2).view(np.uint8))
    for label, (x, y, width, height, _) in enumerate(parts.tolist()[1:], 1):
        box = Box(x, y, x + width, y + height)
        if (thing := Thing(box, (labels[box.slices] == label) & mask[box.slices])).area >= _SPECK:
            yield thing


def attached(region: Mask, seeds: Mask) -> Mask:
    """The connected parts of `region` that hold some of `seeds`."""
    count, parts = cv2.connectedComponents(region.view(np.uint8))
    return (np.bincount(parts[seeds & region], minlength=count) > 0)[parts]
