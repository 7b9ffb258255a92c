"""Frames from about one spot that show the same things (a burst, a clip held still) are one witness."""

import numpy as np

from viewfill.align.epipolar import fit_plane
from viewfill.align.hole_groups import HoleGroup
from viewfill.align.photometry import lit_like
from viewfill.align.scene import glance
from viewfill.align.view import View
from viewfill.imaging.boxes import Box, fitted
from viewfill.imaging.filters import blur, mean_square
from viewfill.imaging.projection import transform

_ONE_SPOT = 0.85  # the share of two frames' matches that one homography explains, if there is no baseline
_AREA = 12e3  # pixels on which two frames are compared
_UNLIKE = 14  # levels
_MOST_UNLIKE = 0.002  # of that area


class Witnesses:
    """Numbers frames as they are met, by what they show round one hole group."""

    def __init__(self, group: HoleGroup) -> None:
        self._group = group
        self._firsts: list[View] = []

    def number(self, view: View) -> int:
        for number, first in enumerate(self._firsts):
            if self._alike(first, view):
                return number
        self._firsts.append(view)
        return len(self._firsts) - 1

    def _alike(self, first: View, second: View) -> bool:
        matches = glance(second, first)
        plane = fit_plane(matches, max(second.size) / 300)
        if plane is None or plane[1].mean() < _ONE_SPOT:
            return False
        box = self._box_in(first)
        size = fitted(box.size, _AREA)
        first_from_window = box.frame_from_resized(size)
        ours = first.look_through(first_from_window, size)
        theirs = lit_like(second.look_through(plane[0] @ first_from_window, size), ours)
        unlike = mean_square(blur(ours.rgb.astype(np.float32) - theirs.rgb, 1)) > _UNLIKE**2
        both = ours.valid & theirs.valid
        return bool(both.sum() > 0.9 * ours.valid.sum() and (unlike & both).sum() <= _MOST_UNLIKE * both.sum())

    def _box_in(self, view: View) -> Box:
        """Roughly where `view` shows the hole and its rim."""
        whole = Box.of_size(view.size)
        plane = fit_plane(glance(view, self._group.view), max(view.size) / 50)
        if plane is None:
            return whole
        box = Box.of_points(transform(plane[0], self._group.close.box.corners).clip(-1e6, 1e6)) & whole
        return box if min(box.size) >= 16 else whole
