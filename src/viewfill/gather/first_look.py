"""A first look for obstructions, in the reference's own shape, so that they are kept out of matching and depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.align.camera_pair import Placement
from viewfill.align.depth_map import DepthMap
from viewfill.align.hole_groups import Window
from viewfill.align.photometry import shaded_like
from viewfill.align.view import WindowedView
from viewfill.gather.comparison import infer, reference_planes
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, fitted, size_of
from viewfill.imaging.filters import dilate, erode, resize, touched
from viewfill.imaging.projection import transform
from viewfill.imaging.sampling import sample

# A hole's area over its perimeter, in working pixels: enough to find an obstruction, and to follow a chair's legs.
_BREADTHS = 15, 32
_LEAST_AREA = 30e3


@dataclass(frozen=True)
class FirstLook:
    """A reference on a group's wide window, beside the photo as that reference would see it."""

    reference: Placement
    photo: WindowedView  # valid in the hole too
    hole: Mask
    log_odds: Array  # of an obstruction

    @classmethod
    def at(cls, window: Window, depth_map: DepthMap) -> "FirstLook":
        size = working_size(window)
        placed = depth_map.sharp_reference.resized(size)
        window_from_landing = Box.of_size(window.size).frame_from_resized(size_of(depth_map.landing))
        landing = transform(window_from_landing, resize(depth_map.landing, size))
        on_window = cv2.inRange(landing, (-1, -1), window.size) > 0
        hole = sample(window.hole, landing) & on_window
        photo = WindowedView(
            sample(window.photo.rgb, landing), on_window & ~sample(~window.photo.valid, landing) | hole
        )
        image = shaded_like(placed.image, photo.without(hole))
        log_odds = infer("obstructions", reference_planes(image, photo, hole, [], None))[0]
        return cls(Placement(placed.view, placed.view_from_window, image), photo, hole, log_odds)

    @property
    def obstruction(self) -> Mask:
        return dilate((self.log_odds > 0) & self.reference.image.valid, 1)

    def places(self, positions: Array) -> Array:
        """Where positions in the full-size reference are on this window."""
        return transform(np.linalg.inv(self.reference.view_from_window), positions)


def working_size(window: Window, is_obstructed: bool = False) -> tuple[int, int]:
    """Small for a broad hole. A wire or a fence needs all the pixels that the window has."""
    hole = window.hole
    breadth = int(hole.sum()) / max(int((hole & ~erode(hole, 1)).sum()), 1)
    return fitted(
        window.size, max(hole.size * (_BREADTHS[is_obstructed] / max(breadth, 1)) ** 2, min(_LEAST_AREA, hole.size / 2))
    )


def with_hole(window: Window, size: tuple[int, int]) -> tuple[WindowedView, Mask]:
    """The window's photo at this size, showing what is in its hole, and the hole."""
    shown = WindowedView(window.photo.rgb, window.photo.valid | window.hole)
    return shown.resized(size), touched(window.hole, size)


def carried(outline: Mask, places: Array) -> Mask:
    """An outline at `places`, and nothing past its edges."""
    return sample(outline, places) & (cv2.inRange(places, (-1, -1), size_of(outline)) > 0)
