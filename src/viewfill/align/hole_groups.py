"""A part of the photo to work on: some of the hole, and the windows round it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewfill.align.scene import QUICK, THOROUGH, Search
from viewfill.align.view import View, WindowedView
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, clusters, fitted
from viewfill.imaging.projection import pixel_grid, transform
from viewfill.imaging.sampling import sample


@dataclass(frozen=True)
class Budget:
    """How much work to spend on a group. Areas are in pixels."""

    tracking_area: float
    depth_area: float
    close_area: float
    planes: int  # the most that stereo tries
    superpixel_side: int
    rounds: int  # of fitting the surface
    views: int  # how many to align at a time
    search: Search = THOROUGH
    plane_trials: int = 200  # in search of a better plane for a reference that lines up badly


BUDGETS = {
    "best": Budget(260e3, 70e3, 300e3, planes=80, superpixel_side=11, rounds=10, views=4),
    "fast": Budget(25e3, 7e3, 20e3, planes=16, superpixel_side=8, rounds=3, views=1, search=QUICK, plane_trials=0),
}
# For jobs that compare the whole of the photo with its references.
WHOLE_PICTURE = {
    "best": Budget(500e3, 160e3, 450e3, planes=96, superpixel_side=9, rounds=6, views=4),
    "fast": Budget(200e3, 60e3, 200e3, planes=64, superpixel_side=9, rounds=3, views=2),
}


@dataclass(frozen=True)
class Window:
    """A box of the photo at a working size."""

    box: Box
    photo: WindowedView  # not valid in the hole
    hole: Mask

    @classmethod
    def over(cls, view: View, hole: Mask, box: Box, most_pixels: float) -> "Window":
        size = fitted(box.size, most_pixels)
        positions = transform(box.frame_from_resized(size), pixel_grid(size))
        covered = sample(hole, positions)
        return cls(box, view.look(positions).without(covered), covered)

    @property
    def size(self) -> tuple[int, int]:
        return self.photo.size

    @property
    def photo_from_window(self) -> Array:
        return self.box.frame_from_resized(self.size)

    def mask(self, mask: Mask) -> Mask:
        """A mask of the photo, on this window."""
        return sample(mask, transform(self.photo_from_window, pixel_grid(self.size)))


@dataclass(frozen=True)
class HoleGroup:
    """The part of `hole` inside `box`. Depth is measured on the wide window; the fit is finished on the close one."""

    view: View
    hole: Mask
    box: Box
    budget: Budget

    @classmethod
    def whole(cls, view: View, hole: Mask | None, budget: Budget) -> "HoleGroup":
        return cls(view, np.zeros(view.size[::-1], bool) if hole is None else hole, Box.of_size(view.size), budget)

    @cached_property
    def wide(self) -> Window:
        margin = _margin(self.box, self.view.size)
        # Reach past the frame beside a hole on its edge, where parallax can carry what belongs in the hole.
        limit = Box.of_size(self.view.size) | self.box.grown(margin / 2)
        return Window.over(self.view, self.hole, self.box.grown(margin) & limit, self.budget.tracking_area)

    @cached_property
    def close(self) -> Window:
        ring = max(0.05 * max(self.view.size), 12)
        box = self.box.grown(ring) & Box.of_size(self.view.size)
        return Window.over(self.view, self.hole, box, self.budget.close_area)


def hole_groups(view: View, hole: Mask, budget: Budget) -> list[HoleGroup]:
    """Split a hole into groups far enough apart to be aligned separately. Their boxes do not overlap."""
    boxes = clusters(hole, lambda box: _margin(box, view.size))
    return [HoleGroup(view, hole, box, budget) for box in boxes]


def _margin(box: Box, size: tuple[int, int]) -> float:
    return max(0.12 * max(size), 0.22 * max(box.size))
