"""What references do for each other: measure depth behind the hole, and lead to views that the photo misses.

Two references that are each paired with the photo need no matching of their own. Their parallaxes differ only by a
factor and a plane, and with those, one can be swept against the other.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viewfill.align import constants
from viewfill.align.camera_pair import CameraPair, Placement, pace_of
from viewfill.align.depth_map import DepthMap
from viewfill.align.epipolar import FEWEST_MATCHES
from viewfill.align.features import Matches
from viewfill.align.hole_groups import Budget
from viewfill.align.measurement import Measurement, in_terms_of, robust_factors
from viewfill.align.render import rasterise
from viewfill.align.stereo import measure
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import dilate
from viewfill.imaging.projection import displace, homogeneous, parallax_between, transform
from viewfill.imaging.sampling import at_points

_STEP = 4  # pixels between the points that relate two references
_SURE = 0.1  # the least weight of a measurement that is built on
_LEAST_BASELINE = 0.3  # pixels of parallax, among the points that have most; less is noise


def triangulate(depth_map: DepthMap, others: Sequence[DepthMap], budget: Budget) -> DepthMap:
    """`depth_map`, with what the photo cannot see of it measured against other references."""
    found = []
    for other in () if depth_map.is_flat else others:
        pair = _paired_through_photo(depth_map, other)
        if pair and np.percentile(np.abs(pair.parallax), 98) > _LEAST_BASELINE:
            measured, factor = in_terms_of(depth_map.measured, measure(pair, budget.planes))
            # A view from nearly the same spot measures little, and its noise is magnified by the factor.
            found.append(Measurement(measured.parallax, measured.weight / (1 + (factor / 2) ** 2)))
    if not found:
        return depth_map
    refitted = depth_map.refitted(sum(found[1:], found[0]), budget.rounds, constants.TRIANGULATED_STIFFNESS)
    return replace(refitted, triangulated=True)


def chained(depth_map: DepthMap, onward: Matches) -> Matches:
    """Matches from the photo to a third view, given those from the view of `depth_map` to it."""
    pair = depth_map.pair
    points = transform(np.linalg.inv(pair.reference.view_from_window), onward.fixed)
    is_measured = at_points(np.pad(dilate(depth_map.measured.weight > _SURE, 3), 1), points + 1)
    landing = displace(pair.epipole, points, at_points(depth_map.parallax, points))
    return replace(onward, fixed=transform(pair.target.view_from_window, landing))[is_measured]


def _paired_through_photo(ours: DepthMap, theirs: DepthMap) -> CameraPair | None:
    """The pair whose reference is ours and whose target is theirs; None if too little was measured in both."""
    points, parallax = _shared_points(ours, theirs)
    first, second, size = ours.pair.epipole, theirs.pair.epipole, ours.pair.reference.image.size
    # A point is at x + parallax·first in the photo, and a further step·second on in their view.
    steps = parallax_between(second, displace(first, points.moving, parallax), points.fixed) * (1 + parallax * first[2])
    factors, weight = robust_factors(np.c_[homogeneous(points.moving), parallax], steps, np.ones(len(points)))
    points, theirs_from_ours = points[weight > _SURE], np.eye(3) + np.outer(second, factors[:3])
    if len(points) < 2 * FEWEST_MATCHES or np.linalg.det(theirs_from_ours) < 0.05:
        return None
    epipole = np.linalg.solve(theirs_from_ours, first + factors[3] * second)
    target = Placement.of(theirs.view, theirs.pair.reference.view_from_window @ theirs_from_ours, size)
    matches = Matches(transform(np.linalg.inv(theirs_from_ours), points.fixed), points.moving)
    return CameraPair(target, ours.pair.reference, epipole / pace_of(epipole, size), matches)


def _shared_points(ours: DepthMap, theirs: DepthMap) -> tuple[Matches, Array]:
    """Points that were measured in their view (fixed) and in ours (moving), and our parallax at each."""
    origin, extent = rasterise(theirs.landing, theirs.parallax, *ours.pair.target.image.size)
    here = np.argwhere(ours.measured.weight[::_STEP, ::_STEP] > _SURE)[:, ::-1] * float(_STEP)
    landing = at_points(ours.landing, here)
    there = at_points(origin, landing) + landing - np.rint(landing)
    shared = (at_points(np.pad(extent, 1), landing + 1) > 0) & (at_points(theirs.measured.weight, there) > _SURE)
    return Matches(there.astype(float), here)[shared], at_points(ours.parallax, here[shared]).astype(float)
