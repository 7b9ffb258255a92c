"""The depth of a reference round a group, as far as the photo tells it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from viewfill.align.camera_pair import CameraPair, Placement, pair_up
from viewfill.align.features import Matches
from viewfill.align.hole_groups import HoleGroup
from viewfill.align.measurement import Measurement, in_terms_of, measure_matches, vouched_for
from viewfill.align.photometry import agreement
from viewfill.align.planes import on_better_plane
from viewfill.align.stereo import measure
from viewfill.align.surface import Surface
from viewfill.align.view import View, WindowedView
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, fitted, size_of
from viewfill.imaging.filters import dilate, erode, resize, touched
from viewfill.imaging.projection import homogeneous, pixel_grid, transform
from viewfill.imaging.sampling import at_points, sample
from viewfill.runtime.threads import together

_SLIGHT = 0.003  # of the window: an obstruction so small sways nothing
_SMALL = 0.04  # and one so small spoils only the measurements that it touches
_FEW_MATCHES = 0.05  # so many can be spoilt and leave the cameras as they are
_DOUBTFUL, _UNEVEN = 0.6, 1  # an agreement so low, on a surface with such a spread, is worth another plane


@dataclass(frozen=True)
class DepthMap:
    """A reference as the reference of a pair whose target is the photo, with a parallax for each of its pixels."""

    pair: CameraPair
    sharp_reference: Placement  # the reference at the size for tracking
    surface: Surface | None  # None if the matches leave no depth to measure
    measured: Measurement
    parallax: Array
    triangulated: bool = False

    @property
    def view(self) -> View:
        return self.pair.reference.view

    @cached_property
    def landing(self) -> Array:
        """Where each pixel of the reference is in the photo, on the pair's window."""
        return self.pair.landing(self.parallax)

    @cached_property
    def photo(self) -> WindowedView:
        """The photo as the reference would see it, were there nothing in the scene but this surface."""
        target = self.pair.target.image
        on_window = cv2.inRange(self.landing, (0, 0), (target.size[0] - 1, target.size[1] - 1)) > 0
        return WindowedView(sample(target.rgb, self.landing), on_window & ~sample(~target.valid, self.landing))

    @cached_property
    def likeness(self) -> float:
        """How well the photo and the reference agree on this surface."""
        return agreement(self.photo, self.pair.reference.image)

    @cached_property
    def spread(self) -> float:
        """How far the measured surface typically is from a plane, in pixels of parallax."""
        if self.surface is None:
            return 0.0
        rows, columns = np.nonzero(self.measured.weight > 0.2)
        if len(rows) < 10:
            return 10.0
        places, values = np.c_[columns, rows, np.ones(len(rows))][::4], self.parallax[rows, columns][::4]
        return float(np.std(values - places @ np.linalg.lstsq(places, values, rcond=None)[0]))

    @property
    def is_flat(self) -> bool:
        """Whether one homography explains the view: a flat scene, or a camera that only turned."""
        return self.spread < 0.15

    @property
    def geometry(self) -> str:
        if self.is_flat:
            return "one plane"
        return "depth triangulated between references" if self.triangulated else "depth carried in from round the hole"

    def pull(self, mask: Mask) -> Mask:
        """The pixels of the reference that land on `mask`, which covers the pair's window at any size."""
        return sample(resize(mask, self.pair.target.image.size), self.landing)

    def refitted(self, more: Measurement, rounds: int, stiffness: float = 1) -> "DepthMap":
        if self.surface is None:
            return self
        measured = self.measured + Measurement(more.parallax, more.weight * self.pair.reference.image.valid)
        return replace(self, measured=measured, parallax=self.surface.fit(measured, rounds, stiffness))


def survey(group: HoleGroup, view: View, matches: Matches) -> DepthMap | None:
    """The depth map of `view` as the photo alone tells it; None if no two cameras explain the matches."""
    sharp = pair_up(Placement(group.view, group.wide.photo_from_window, group.wide.photo), view, matches)
    if sharp is None:
        return None
    size = fitted(group.wide.size, group.budget.depth_area)
    first = _measured(group, sharp.resized(size), sharp.reference)
    is_doubtful = group.budget.plane_trials and first.spread > _UNEVEN and first.likeness < _DOUBTFUL
    if is_doubtful and (sharp := on_better_plane(sharp, group.budget.plane_trials)):
        second = _measured(group, sharp.resized(size), sharp.reference)
        if second.likeness > first.likeness + 0.03:
            return second
    return first


def survey_past(group: HoleGroup, depth_map: DepthMap, matches: Matches, obstruction: Mask) -> DepthMap:
    """`depth_map`, as if it had been known that `obstruction`, which covers its window at any size, is in the way."""
    if not obstruction.any():
        return depth_map
    sharp = depth_map.sharp_reference.behind(obstruction)
    pair = replace(depth_map.pair, reference=sharp.resized(depth_map.pair.reference.image.size))
    if obstruction.mean() < _SLIGHT or not depth_map.surface:
        return replace(depth_map, pair=pair, sharp_reference=sharp)
    # A corner near the obstruction was tracked together with it.
    spoilt = at_points(dilate(touched(obstruction, pair.reference.image.size), 2), pair.matches.moving)
    if spoilt.mean() > _FEW_MATCHES and (again := survey(group, sharp.view, matches)):
        return again
    if obstruction.mean() < _SMALL:
        clear = Measurement(
            depth_map.measured.parallax, depth_map.measured.weight * erode(pair.reference.image.valid, 2)
        )
        parallax = depth_map.surface.fit(clear, group.budget.rounds)
        return DepthMap(pair, sharp, depth_map.surface, clear, parallax)
    return _measured(group, pair if spoilt.all() else replace(pair, matches=pair.matches[~spoilt]), sharp)


def _measured(group: HoleGroup, pair: CameraPair, sharp_reference: Placement) -> DepthMap:
    budget = group.budget
    if not pair.has_parallax:
        measured = measure_matches(pair)
        return DepthMap(pair, sharp_reference, None, measured, np.zeros_like(measured.parallax))
    measured, surface = together(
        lambda: measure_against_photo(pair, budget.planes),
        lambda: Surface(pair.reference.image, budget.superpixel_side),
    )
    parallax = surface.fit(measured, budget.rounds)
    return DepthMap(pair, sharp_reference, surface, measured, parallax)


def measure_against_photo(pair: CameraPair, most_planes: int) -> Measurement:
    return vouched_for(measure(pair, most_planes), pair) + measure_matches(pair)


def with_depth_prior(group: HoleGroup, depth_map: DepthMap, inverse_depth: Array) -> DepthMap:
    """`depth_map`, leaning where nothing was measured on a map of the view's relative inverse depth."""
    reference = depth_map.pair.reference
    map_from_view = Box.of_size(reference.view.size).resized_from_frame(size_of(inverse_depth))
    grid = pixel_grid(reference.image.size)
    # Laying the view on the window multiplies parallax by the homography's scale at each pixel.
    scale = homogeneous(grid) @ reference.view_from_window[2]
    guess = sample(inverse_depth, transform(map_from_view @ reference.view_from_window, grid)) * scale / scale.mean()
    prior, _ = in_terms_of(
        depth_map.measured, Measurement(guess.astype(np.float32), reference.image.valid.astype(np.float32))
    )
    return depth_map.refitted(Measurement(prior.parallax, prior.weight * 0.5), group.budget.rounds)
