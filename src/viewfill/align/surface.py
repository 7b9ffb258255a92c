"""Carry measured parallax over the whole reference, the part behind the hole included.

Every superpixel gets a plane. Neighbours are hinged together and resist folding, less so across an edge in the picture,
and hardly yield at all along a straight line. The penalties are robust, so evidence can still buy a crease or a
break: the result is one plane where one plane fits, a few planes where those fit, and curved only where measured.
"""

import cv2
import numpy as np

from viewfill.align.banded import solve_banded
from viewfill.align.measurement import Measurement
from viewfill.align.superpixels import sum_by, superpixels_of
from viewfill.align.view import WindowedView
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import cauchy
from viewfill.imaging.projection import homogeneous, pixel_grid

# A plane is (a, b, c), for parallax a·x + b·y + c. A penalty is a 3x3 matrix M, held flat, that costs d·M·d.
_SLOPE = np.diag([1.0, 1.0, 0.0]).ravel()

# Weights are counted in measured pixels; docs/architecture.md says how they were fitted.
_HINGE = 1.2  # on a gap, for each pixel of a border
_FOLD = 120  # on a change of slope, likewise
_FOLD_AXES = np.diag([1.0, 0.65, 0.0]).ravel()
_LINE_GAP, _LINE_FOLD = 2, 2200  # where a straight line crosses a border
_TENSION = np.diag([1.3, 0.23, 1e-6]).ravel()  # on a slope; floors slope down the picture, little slopes across it
_LEVEL = 1e-3  # on leaving the reference's own plane
# Each penalty is at half strength here.
_MISS_SCALE, _GAP_SCALE, _FOLD_SCALE, _LINE_SCALE = 1.0, 0.53, 0.008, 3


class Surface:
    """The superpixels of a reference and the joints between them, ready to be fitted to measurements."""

    def __init__(self, reference: WindowedView, superpixel_side: int) -> None:
        self._superpixels = superpixels = superpixels_of(reference.rgb, superpixel_side)
        self._places = homogeneous(pixel_grid(reference.size))
        count, places = len(superpixels.first), self._places.reshape(-1, 3)
        centres = sum_by(superpixels.labels.ravel(), len(superpixels), np.ones(len(places), np.float32), places)
        self._prior = _TENSION + _LEVEL * _outer(centres / np.maximum(centres[:, 2:], 1).astype(float))

        moments = _outer((places.take(superpixels.here, 0) + places.take(superpixels.there, 0)).astype(float) / 2)
        gap = sum_by(superpixels.border, count, np.ones(len(moments)), moments)
        length, side_by_side = gap[:, 8], superpixels.there - superpixels.here == 1
        stacked = np.bincount(superpixels.border, ~side_by_side) / length
        contrast = np.linalg.norm(
            superpixels.colours[superpixels.first] - superpixels.colours[superpixels.second], axis=1
        )
        # An edge frees two superpixels the more if one is above the other, as where a wall meets the floor.
        edge = (contrast / 48 + np.bincount(superpixels.border, superpixels.step) / length / 20) * (1 + stacked)
        firmness = np.bincount(superpixels.border, np.where(reference.valid.ravel()[superpixels.here], 1, 0.1)) * (
            1 + 0.3 * stacked
        )

        along = _line_directions(reference).reshape(-1, 3).take(superpixels.here, 0)
        crossing = np.abs(np.where(side_by_side, along[:, 0], along[:, 1]))
        on = np.flatnonzero(crossing)
        kinks = _LINE_GAP * moments[on] + _LINE_FOLD * _outer(along[on].astype(float))
        line = sum_by(superpixels.border[on], count, crossing[on], kinks)

        near = (
            superpixels.second - superpixels.first <= superpixels.columns + 2
        )  # leaving out stray joints keeps the system banded
        self._first, self._second = superpixels.first[near], superpixels.second[near]
        self._gap, self._line = (gap / length[:, None])[near], line[near]
        self._hinge = (_HINGE * firmness * (np.exp(-edge) + 0.03))[near]
        self._fold = (_FOLD * firmness * (np.exp(-0.8 * edge) + 0.026))[near]

    def fit(self, measured: Measurement, rounds: int, stiffness: float = 1) -> Array:
        """Parallax for every pixel, by least squares reweighted `rounds` times with ever less tolerance."""
        labels, count = self._superpixels.labels, len(self._superpixels)
        known = np.flatnonzero(measured.weight > 0.02)
        at, owner = self._places.reshape(-1, 3).take(known, 0).astype(float), labels.ravel()[known]
        value, certainty = measured.parallax.ravel()[known], measured.weight.ravel()[known].astype(float)
        terms = np.hstack([_outer(at), at * value[:, None]])
        weight, hinge, fold, line = certainty, self._hinge, self._fold, self._line
        for tolerance in np.geomspace(8, 1, rounds):
            sums = sum_by(owner, count, weight, terms)
            sums /= 1 + sums[:, 8:9] / 120  # a superpixel's pixels share their errors, so many are worth little more
            joints = self._gap * hinge[:, None] + _FOLD_AXES * fold[:, None] + line
            planes = self._solve(sums[:, :9] + self._prior, sums[:, 9:], stiffness * joints)

            misses = (np.einsum("ij,ij->i", planes.take(owner, 0), at) - value) ** 2
            weight = certainty * cauchy(misses, tolerance * _MISS_SCALE)
            apart = _outer(planes[self._first] - planes[self._second])
            joined = cauchy(np.abs((self._gap * apart).sum(1)), tolerance * _GAP_SCALE)
            hinge = self._hinge * joined
            fold = self._fold * joined**0.85 * cauchy(apart @ _SLOPE, tolerance * _FOLD_SCALE) ** 0.7
            line = self._line * cauchy(np.abs((self._line * apart).sum(1)), tolerance * _LINE_SCALE)[:, None]
        parallax = np.einsum("yxi,yxi->yx", planes.astype(np.float32).take(labels, 0), self._places)
        # Close the hairline cracks between superpixels, and keep real breaks.
        return cv2.bilateralFilter(cv2.medianBlur(parallax, 3), 5, 0.9, 2)

    def _solve(self, own: Array, pull: Array, joints: Array) -> Array:
        """The planes that minimise the quadratic energy, by a banded Cholesky factorisation."""
        count, ones = len(own), np.ones(len(joints))
        diagonal = own + sum_by(self._first, count, ones, joints) + sum_by(self._second, count, ones, joints)
        offset = 3 * (self._second - self._first)
        bands = np.zeros((offset.max(initial=0) + 3, 3 * count), order="F")
        for entry, (row, column) in enumerate(np.ndindex(3, 3)):
            bands[offset + row - column, 3 * self._first + column] = -joints[:, entry]
            if row >= column:
                bands[row - column, column::3] = diagonal[:, entry]
        return solve_banded(bands.T, pull.ravel()).reshape(-1, 3)


def _outer(vectors: Array) -> Array:
    return np.einsum("ni,nj->nij", vectors, vectors).reshape(-1, 9)


def _line_directions(reference: WindowedView) -> Array:
    """The direction (x, y, 0) of the straight line through each pixel, shorter for short lines; zero off lines."""
    directions = np.zeros(reference.rgb.shape, np.float32)
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE, 1).detect(reference.grey.astype(np.uint8))[0]
    segments = np.empty((0, 4)) if found is None else found.reshape(-1, 4)
    lengths = np.hypot(*(segments[:, 2:] - segments[:, :2]).T)
    for x0, y0, x1, y1, length in np.c_[segments, lengths][lengths > 11].tolist():
        strength = 1 / max(length, 46)
        ends = (round(x0), round(y0)), (round(x1), round(y1))
        cv2.line(directions, *ends, ((x1 - x0) * strength, (y1 - y0) * strength, 0), 2)
    directions[~reference.valid] = 0
    return directions
