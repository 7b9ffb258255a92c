"""One picture as alignment sees it: cheap renderings at working sizes, and its features."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from viewfill.align.features import Detector, Features, Matches, match
from viewfill.align.upright import mirrored
from viewfill.images import Picture, to_rgb8
from viewfill.imaging.arrays import Array, Mask, white
from viewfill.imaging.boxes import Box, scaled, size_of
from viewfill.imaging.filters import resize, touched
from viewfill.imaging.projection import pixel_grid, transform
from viewfill.imaging.sampling import at_points, sample, spacing
from viewfill.runtime.threads import each

_OVERVIEW_SIDE = 1024


@dataclass(frozen=True)
class WindowedView:
    """A picture on a working window."""

    rgb: Array  # uint8
    valid: Mask

    @property
    def size(self) -> tuple[int, int]:
        return size_of(self.valid)

    @cached_property
    def grey(self) -> Array:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)

    def resized(self, size: tuple[int, int]) -> "WindowedView":
        return WindowedView(resize(self.rgb, size), ~touched(~self.valid, size))

    def without(self, mask: Mask) -> "WindowedView":
        return WindowedView(self.rgb, self.valid & ~mask)


@dataclass(frozen=True)
class Obstruction:
    """What stands in the way in a view: a mask, on whatever window it was found on."""

    mask: Mask
    mask_from_view: Array


class View:
    """A picture, with what alignment derives from it alone. `avoid` marks pixels never to match or copy."""

    def __init__(self, picture: Picture, avoid: Mask | None = None) -> None:
        self.picture = picture
        self.size = picture.size
        self._avoid = avoid
        self._obstruction: Obstruction | None = None
        self._features: dict[tuple[Detector, int], Features] = {}
        self._matches: dict[tuple[Features, bool], Matches] = {}

    def retouched(self, picture: Picture) -> "View":
        """The view of an edited copy of this picture, with the same features."""
        view = View(picture, self._avoid)
        view._features, view._matches = self._features, self._matches
        return view

    def avoiding(self, avoid: Mask | None) -> "View":
        view = View(self.picture, avoid)
        view._features, view._matches = self._features, self._matches
        return self if avoid is self._avoid else view

    def behind(self, obstruction: Obstruction) -> "View":
        """This view, no longer valid where `obstruction` covers it."""
        view = copy.copy(self)
        view._obstruction = obstruction
        return view

    @cached_property
    def overview(self) -> Array:
        return self.picture.preview(self.picture.size_within(_OVERVIEW_SIDE))

    @cached_property
    def unusable(self) -> Mask | None:
        """The avoided and the transparent pixels."""
        alpha = self.picture.alpha
        if alpha is None:
            return self._avoid
        clear = alpha < white(alpha.dtype) / 2
        return clear if self._avoid is None else clear | self._avoid

    def features(self, detect: Detector, side: int) -> Features:
        """Features found on a copy with about `side` squared pixels, in full-size coordinates."""
        if (detect, side) not in self._features:
            size = scaled(self.size, min(side / np.sqrt(self.size[0] * self.size[1]), 1.5))
            found = detect(resize(cv2.cvtColor(self.overview, cv2.COLOR_RGB2GRAY), size))
            points = transform(Box.of_size(self.size).frame_from_resized(size), found.points)
            self._features[detect, side] = Features(points, found.descriptors)
        return self._features[detect, side]

    def matches(self, other: "View", detect: Detector, side: int, flipped: bool = False) -> Matches:
        """From this view to `other`, or to its mirror image, false ones included. Each is worked out once."""
        ours, theirs = each(lambda view: view.features(detect, side), (self, other))
        if (theirs, flipped) not in self._matches:
            found = match(ours, mirrored(theirs) if flipped else theirs)
            self._matches[theirs, flipped] = replace(found, mirrored=flipped)
        return self._matches[theirs, flipped]

    def look(self, positions: Array) -> WindowedView:
        """The picture at `positions` (HxWx2). Full-size pixels are read only when the spacing needs them."""
        overview_from_view = Box.of_size(self.size).resized_from_frame(size_of(self.overview))
        if spacing(positions) * overview_from_view[0, 0] > 0.8:
            rgb = sample(self.overview, cv2.transform(positions, overview_from_view[:2]))
        else:
            rgb = to_rgb8(sample(self.picture.colours, positions))
        return WindowedView(rgb, self.shows(positions) & ~self.blocked(positions))

    def look_through(self, view_from_window: Array, size: tuple[int, int]) -> WindowedView:
        return self.look(transform(view_from_window, pixel_grid(size)))

    def shows(self, positions: Array) -> Mask:
        """Which of `positions` fall on usable pixels, obstructed or not."""
        inside = cv2.inRange(positions, (-0.51, -0.51), (self.size[0] - 0.49, self.size[1] - 0.49)) > 0
        return inside if self.unusable is None else inside & ~sample(self.unusable, positions)

    def blocked(self, positions: Array) -> Mask:
        """Which of `positions` (HxWx2) fall on the obstruction."""
        if self._obstruction is None:
            return np.zeros(positions.shape[:2], bool)
        return sample(self._obstruction.mask, transform(self._obstruction.mask_from_view, positions))

    def hides(self, points: Array) -> Mask:
        """Which points (Nx2) are unusable or obstructed."""
        hidden = np.zeros(len(points), bool) if self.unusable is None else at_points(self.unusable, points)
        if self._obstruction is None:
            return hidden
        return hidden | at_points(self._obstruction.mask, transform(self._obstruction.mask_from_view, points))
