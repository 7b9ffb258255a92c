"""The depth of a reference round a group: measured against the photo, and behind the hole against other references."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from viewfill.align.camera_pair import CameraPair, Placement, pair_up
from viewfill.align.features import Matches
from viewfill.align.hole_groups import HoleGroup
from viewfill.align.measurement import Measurement, corroborated, measure_matches, vouched_for
from viewfill.align.stereo import measure
from viewfill.align.surface import Surface
from viewfill.align.view import View, WindowedView
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, fitted, size_of
from viewfill.imaging.filters import cauchy, dilate, resize, touched
from viewfill.imaging.membrane import membrane
from viewfill.imaging.projection import homogeneous, pixel_grid, transform
from viewfill.imaging.sampling import at_points, sample
from viewfill.runtime.threads import together

_SLIGHT = 0.003  # of the window: an obstruction so small sways nothing
_FEW_MATCHES = 0.05  # so many can be spoilt and leave the cameras as they are
_LEAST_BASELINE = 0.6  # pixels of parallax at the size for tracking, among the corners that have most; less is noise


@dataclass(frozen=True)
class DepthMap:
    """A reference as the reference of a pair whose target is the photo, with a parallax for each of its pixels."""

    pair: CameraPair
    sharp_reference: Placement  # the reference at the size for tracking
    surface: Surface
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
    def spread(self) -> float:
        """How far the measured surface typically is from a plane, in pixels of parallax."""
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
        measured = self.measured + Measurement(more.parallax, more.weight * self.pair.reference.image.valid)
        return replace(self, measured=measured, parallax=self.surface.fit(measured, rounds, stiffness))


def survey(group: HoleGroup, view: View, matches: Matches) -> DepthMap | None:
    """The depth map of `view` as the photo alone tells it; None if no two cameras explain the matches."""
    sharp = pair_up(Placement(group.view, group.wide.photo_from_window, group.wide.photo), view, matches)
    if sharp is None:
        return None
    return _measured(group, sharp.resized(fitted(group.wide.size, group.budget.depth_area)), sharp.reference)


def survey_past(group: HoleGroup, depth_map: DepthMap, matches: Matches, obstruction: Mask) -> DepthMap:
    """`depth_map`, as if it had been known that `obstruction`, which covers its window at any size, is in the way."""
    if not obstruction.any():
        return depth_map
    sharp = depth_map.sharp_reference.behind(obstruction)
    pair = replace(depth_map.pair, reference=sharp.resized(depth_map.pair.reference.image.size))
    if obstruction.mean() < _SLIGHT:
        return replace(depth_map, pair=pair, sharp_reference=sharp)
    # A corner near the obstruction was tracked together with it.
    spoilt = at_points(dilate(touched(obstruction, pair.reference.image.size), 2), pair.matches.moving)
    if spoilt.mean() > _FEW_MATCHES and (again := survey(group, sharp.view, matches)):
        return again
    return _measured(group, pair if spoilt.all() else replace(pair, matches=pair.matches[~spoilt]), sharp)


def _measured(group: HoleGroup, pair: CameraPair, sharp_reference: Placement) -> DepthMap:
    budget = group.budget
    swept, surface = together(
        lambda: measure(pair, budget.planes), lambda: Surface(pair.reference.image, budget.superpixel_side)
    )
    measured = _with_matches(vouched_for(swept, pair), pair)
    parallax = surface.fit(measured, budget.rounds)
    return DepthMap(pair, sharp_reference, surface, measured, parallax)


def triangulate(group: HoleGroup, depth_map: DepthMap, others: Sequence[tuple[View, Matches]]) -> DepthMap:
    """`depth_map`, with what the photo cannot see of it measured against other references, given matches to them."""
    found = []
    for view, matches in others:
        pair = pair_up(depth_map.sharp_reference, view, matches)
        if pair and np.percentile(np.abs(pair.parallax), 98) > _LEAST_BASELINE:
            pair = pair.resized(depth_map.pair.reference.image.size).swapped()
            measured, factor = _rescaled(_with_matches(measure(pair, group.budget.planes), pair), depth_map.measured)
            # A view from nearly the same spot measures little, and its noise is magnified by the factor.
            found.append(Measurement(measured.parallax, measured.weight / (1 + (factor / 2) ** 2)))
    if not found:
        return depth_map
    # With depth measured behind the hole too, the surface need not be stiff enough to guess it.
    return replace(depth_map.refitted(sum(found[1:], found[0]), group.budget.rounds, stiffness=0.2), triangulated=True)


def with_depth_prior(group: HoleGroup, depth_map: DepthMap, inverse_depth: Array) -> DepthMap:
    """`depth_map`, leaning where nothing was measured on a map of the view's relative inverse depth."""
    reference = depth_map.pair.reference
    map_from_view = Box.of_size(reference.view.size).resized_from_frame(size_of(inverse_depth))
    grid = pixel_grid(reference.image.size)
    # Laying the view on the window multiplies parallax by the homography's scale at each pixel.
    scale = homogeneous(grid) @ reference.view_from_window[2]
    guess = sample(inverse_depth, transform(map_from_view @ reference.view_from_window, grid)) * scale / scale.mean()
    prior, _ = _rescaled(
        Measurement(guess.astype(np.float32), reference.image.valid.astype(np.float32)), depth_map.measured
    )
    return depth_map.refitted(Measurement(prior.parallax, prior.weight * 0.5), group.budget.rounds)


def _with_matches(swept: Measurement, pair: CameraPair) -> Measurement:
    return corroborated(swept + measure_matches(pair))


def _rescaled(theirs: Measurement, ours: Measurement) -> tuple[Measurement, float]:
    """Parallax against another view, in the terms of ours, and the factor by which it was multiplied.

    Two parallaxes of one reference differ only by a factor and a plane, which the pixels that have both give.
    """
    both = np.minimum(theirs.weight, 1) * np.minimum(ours.weight, 1)
    shared = both > 0.02
    if shared.sum() < 100:
        return Measurement(theirs.parallax, np.zeros_like(both)), 0
    terms = np.dstack([homogeneous(pixel_grid(both.shape[::-1])), theirs.parallax])
    known, wanted, weight = terms[shared].astype(float), ours.parallax[shared], both[shared]
    for tolerance in (4, 2, 1, 0.5, 0.5):
        weighted = known.T * weight
        factors = np.linalg.solve(weighted @ known + 1e-6 * np.eye(4), weighted @ wanted)
        weight = both[shared] * cauchy((known @ factors - wanted) ** 2, tolerance) ** 2
    parallax = (terms @ factors).astype(np.float32)
    miss = ours.parallax - parallax
    # Lenses bend the relation a little.
    parallax += membrane(miss[..., None], both * cauchy(miss**2, 0.7) ** 2 * 0.1)[..., 0]
    agreement = weight.sum() / both[shared].sum()
    return Measurement(parallax, (theirs.weight * agreement).astype(np.float32)), float(factors[3])
