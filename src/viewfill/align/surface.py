"""Carry measured parallax over the whole reference, the part behind the hole included.

Every superpixel gets a plane. Neighbours are hinged together and resist folding, less so across an edge in the picture,
and hardly yield at all along a straight line. The penalties are robust, so evidence can still buy a crease or a
break: the result is one plane where one plane fits, a few planes where those fit, and curved only where measured.
"""

import cv2
import numpy as np

from viewfill.align import constants
from viewfill.align.banded import solve_banded
from viewfill.align.measurement import Measurement
from viewfill.align.superpixels import sum_by, superpixels_of
from viewfill.align.view import WindowedView
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import cauchy
from viewfill.imaging.projection import homogeneous, pixel_grid
from viewfill.runtime.kernels import kernel

# A plane is (a, b, c), for parallax a·x + b·y + c. A penalty is a 3x3 matrix M, held flat, that costs d·M·d.
_SLOPE = np.diag([1.0, 1.0, 0.0]).ravel()


class Surface:
    """The superpixels of a reference and the joints between them, ready to be fitted to measurements."""

    def __init__(self, reference: WindowedView, superpixel_side: int) -> None:
        self._superpixels = superpixels = superpixels_of(reference.rgb, superpixel_side)
        self._places = homogeneous(pixel_grid(reference.size))
        count, places = len(superpixels.first), self._places.reshape(-1, 3)
        centres = sum_by(superpixels.labels.ravel(), len(superpixels), np.ones(len(places), np.float32), places)
        tension = np.diag([constants.TENSION_ACROSS, constants.TENSION_DOWN, 1e-6]).ravel()
        self._prior = tension + constants.LEVEL * _outer(centres / np.maximum(centres[:, 2:], 1))

        moments = _outer((places.take(superpixels.here, 0) + places.take(superpixels.there, 0)).astype(float) / 2)
        gap = sum_by(superpixels.border, count, np.ones(len(moments)), moments)
        length, side_by_side = gap[:, 8], superpixels.there - superpixels.here == 1
        stacked = np.bincount(superpixels.border, ~side_by_side) / length
        contrast = np.linalg.norm(
            superpixels.colours[superpixels.first] - superpixels.colours[superpixels.second], axis=1
        )
        # An edge frees two superpixels the more if one is above the other, as where a wall meets the floor.
        step = np.bincount(superpixels.border, superpixels.step) / length
        edge = (contrast / constants.COLOUR_EDGE + step / constants.STEP_EDGE) * (1 + stacked)
        firmness = np.bincount(superpixels.border, np.where(reference.valid.ravel()[superpixels.here], 1, 0.1)) * (
            1 + 0.3 * stacked
        )

        along = _line_directions(reference).reshape(-1, 3).take(superpixels.here, 0)
        # A line that runs along a border may be the outline of something nearer, and must not join its two sides.
        labels = superpixels.labels.ravel()
        outwards = np.sign(labels[superpixels.there] - labels[superpixels.here])
        normals = sum_by(superpixels.border, count, outwards, np.c_[side_by_side, ~side_by_side]) / length[:, None]
        crossing = np.abs(np.einsum("ij,ij->i", along[:, :2], normals.take(superpixels.border, 0)))
        crossing *= np.exp(-constants.LINE_EDGE * edge)[superpixels.border]
        on = np.flatnonzero(crossing)
        kinks = constants.LINE_GAP * moments[on] + constants.LINE_FOLD * _outer(along[on].astype(float))
        line = sum_by(superpixels.border[on], count, crossing[on], kinks)

        # Leaving out stray joints keeps the system banded.
        near = superpixels.second - superpixels.first <= superpixels.columns + 2
        self._first, self._second = superpixels.first[near], superpixels.second[near]
        self._gap, self._line = (gap / length[:, None])[near], line[near]
        self._hinge = (constants.HINGE * firmness * (np.exp(-edge) + 0.03))[near]
        self._fold = (constants.FOLD * firmness * (np.exp(-0.8 * edge) + 0.026))[near]

    def fit(self, measured: Measurement, rounds: int, stiffness: float = 1) -> Array:
        """Parallax for every pixel, by least squares reweighted `rounds` times with ever less tolerance."""
        labels, count = self._superpixels.labels, len(self._superpixels)
        rows, columns = np.nonzero(measured.weight > 0.02)
        points = np.stack([columns, rows, measured.parallax[rows, columns], measured.weight[rows, columns]], 1)
        owners = labels[rows, columns]
        planes, miss_scale = np.zeros((count, 3)), 1e9
        hinge, fold, line = self._hinge, self._fold, self._line
        fold_axes = np.diag([1, constants.FOLD_DOWN, 0]).ravel()
        for tolerance in np.geomspace(8, 1, rounds):
            sums = _normal_equations(points, owners, planes, miss_scale)
            sums /= 1 + sums[:, 8:9] / 120  # a superpixel's pixels share their errors, so many are worth little more
            joints = self._gap * hinge[:, None] + fold_axes * fold[:, None] + line
            planes = self._solve(sums[:, :9] + self._prior, sums[:, 9:], stiffness * joints)

            miss_scale = tolerance * constants.MISS_SCALE
            apart = _outer(planes[self._first] - planes[self._second])
            joined = cauchy(np.abs((self._gap * apart).sum(1)), tolerance * constants.GAP_SCALE)
            hinge = self._hinge * joined
            fold = self._fold * joined**0.85 * cauchy(apart @ _SLOPE, tolerance * constants.FOLD_SCALE) ** 0.7
            line = self._line * cauchy(np.abs((self._line * apart).sum(1)), tolerance * constants.LINE_SCALE)[:, None]
        parallax = np.einsum("yxi,yxi->yx", planes.astype(np.float32).take(labels, 0), self._places)
        # Close the hairline cracks between superpixels, and keep real breaks.
        return cv2.bilateralFilter(cv2.medianBlur(parallax, 3), 5, 0.9, 2)

    def _solve(self, own: Array, pull: Array, joints: Array) -> Array:
        """The planes that minimise the quadratic energy, by a banded Cholesky factorisation."""
        return solve_banded(_bands(own, joints, self._first, self._second), pull.ravel()).reshape(-1, 3)


@kernel
def _normal_equations(points: Array, owners: Array, planes: Array, scale: float) -> Array:
    """For each superpixel, the 3x3 matrix and the right side of a robust plane fit to its (x, y, parallax, weight)."""
    sums = np.zeros((len(planes), 12))
    for point in range(len(points)):
        owner = np.uint32(owners[point])
        place, parallax = (points[point, 0], points[point, 1], 1.0), points[point, 2]
        miss = planes[owner, 0] * place[0] + planes[owner, 1] * place[1] + planes[owner, 2] - parallax
        weight = points[point, 3] / (1 + (miss / scale) ** 2)
        for row in range(3):
            for column in range(3):
                sums[owner, 3 * row + column] += weight * place[row] * place[column]
            sums[owner, 9 + row] += weight * place[row] * parallax
    return sums


@kernel
def _bands(own: Array, joints: Array, first: Array, second: Array) -> Array:
    """The energy's matrix as `solve_banded` takes it, from each superpixel's own penalty and those of the joints."""
    reach = 0
    for joint in range(len(joints)):
        reach = max(reach, second[joint] - first[joint])
    bands = np.zeros((3 * len(own), 3 * reach + 3))
    for row in range(3):
        for column in range(3):
            for joint in range(len(joints)):
                a, b, entry = 3 * first[joint], 3 * second[joint], joints[joint, 3 * row + column]
                bands[a + column, b - a + row - column] = -entry
                if row >= column:
                    bands[a + column, row - column] += entry
                    bands[b + column, row - column] += entry
            if row >= column:
                for superpixel in range(len(own)):
                    bands[3 * superpixel + column, row - column] += own[superpixel, 3 * row + column]
    return bands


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
