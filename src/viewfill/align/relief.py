"""The depth of a reference round a site: measured against the photo, and behind the hole against other references."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from viewfill.align.features import Matches
from viewfill.align.measurement import Measurement, corroborated, measure_matches, vouched_for
from viewfill.align.projection import homogeneous, pixel_grid, transform
from viewfill.align.rig import Placement, Rig, rig_up
from viewfill.align.sampling import sample
from viewfill.align.scene import find_matches
from viewfill.align.site import Site
from viewfill.align.stereo import measure
from viewfill.align.surface import Surface
from viewfill.align.view import Sight, View
from viewfill.arrays import Array, Mask
from viewfill.blend.membrane import membrane
from viewfill.boxes import Box, fitted, size_of
from viewfill.filters import cauchy, resize
from viewfill.threads import together


@dataclass(frozen=True)
class Relief:
    """A reference as the plate of a rig whose host is the photo, with a parallax for each of its pixels."""

    rig: Rig
    sharp_plate: Placement  # the plate at the size for tracking
    surface: Surface
    measured: Measurement
    parallax: Array
    blocked: Mask  # pixels of the plate that show an obstacle rather than the scene
    triangulated: bool = False

    @property
    def view(self) -> View:
        return self.rig.plate.view

    @cached_property
    def landing(self) -> Array:
        """Where each pixel of the plate is in the photo, on the rig's canvas."""
        return self.rig.landing(self.parallax)

    @cached_property
    def photo(self) -> Sight:
        """The photo as the reference would see it, were there nothing in the scene but this surface."""
        host = self.rig.host.sight
        on_canvas = cv2.inRange(self.landing, (0, 0), (host.size[0] - 1, host.size[1] - 1)) > 0
        return Sight(sample(host.rgb, self.landing), on_canvas & ~sample(~host.valid, self.landing))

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
        """The pixels of the plate that land on `mask`, which covers the rig's canvas at any size."""
        return sample(resize(mask, self.rig.host.sight.size), self.landing)

    def refitted(self, more: Measurement, rounds: int, stiffness: float = 1) -> "Relief":
        measured = self.measured + Measurement(more.parallax, more.weight * ~self.blocked)
        return replace(self, measured=measured, parallax=self.surface.fit(measured, rounds, stiffness))


def survey(site: Site, view: View, matches: Matches) -> Relief | None:
    """The relief of `view` as the photo alone tells it; None if no two cameras explain the matches."""
    sharp = rig_up(Placement(site.view, site.wide.photo_from_canvas, site.wide.photo), view, matches)
    if sharp is None:
        return None
    budget = site.budget
    rig = sharp.resized(fitted(site.wide.size, budget.depth_area))
    swept, surface = together(lambda: measure(rig, budget.planes), lambda: Surface(rig.plate.sight, budget.facet_side))
    measured = _with_matches(vouched_for(swept, rig), rig)
    parallax = surface.fit(measured, budget.rounds)
    return Relief(rig, sharp.plate, surface, measured, parallax, np.zeros(parallax.shape, bool))


def triangulate(site: Site, relief: Relief, others: Sequence[Relief]) -> Relief:
    """`relief`, with what the photo cannot see of it measured against other references."""
    host = relief.sharp_plate.without(resize(relief.blocked, relief.sharp_plate.sight.size))
    found = []
    for other in others:
        matches = find_matches(relief.view, other.view)
        rig = rig_up(host, other.view, matches) if matches else None
        if rig:
            rig = rig.resized(relief.rig.plate.sight.size).swapped()
            measured, factor = _rescaled(_with_matches(measure(rig, site.budget.planes), rig), relief.measured)
            # A view from nearly the same spot measures little, and its noise is magnified by the factor.
            found.append(Measurement(measured.parallax, measured.weight / (1 + (factor / 2) ** 2)))
    if not found:
        return relief
    # With depth measured behind the hole too, the surface need not be stiff enough to guess it.
    return replace(relief.refitted(sum(found[1:], found[0]), site.budget.rounds, stiffness=0.2), triangulated=True)


def with_depth_prior(site: Site, relief: Relief, inverse_depth: Array) -> Relief:
    """`relief`, leaning where nothing was measured on a map of the view's relative inverse depth."""
    plate = relief.rig.plate
    map_from_view = Box.of_size(plate.view.size).resized_from_frame(size_of(inverse_depth))
    grid = pixel_grid(plate.sight.size)
    # Laying the view on the canvas multiplies parallax by the homography's scale at each pixel.
    scale = homogeneous(grid) @ plate.view_from_canvas[2]
    guess = sample(inverse_depth, transform(map_from_view @ plate.view_from_canvas, grid)) * scale / scale.mean()
    prior, _ = _rescaled(Measurement(guess.astype(np.float32), plate.sight.valid.astype(np.float32)), relief.measured)
    return relief.refitted(Measurement(prior.parallax, prior.weight * 0.5), site.budget.rounds)


def _with_matches(swept: Measurement, rig: Rig) -> Measurement:
    return corroborated(swept + measure_matches(rig))


def _rescaled(theirs: Measurement, ours: Measurement) -> tuple[Measurement, float]:
    """Parallax against another view, in the terms of ours, and the factor by which it was multiplied.

    Two parallaxes of one plate differ only by a factor and a plane, which the pixels that have both give.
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
