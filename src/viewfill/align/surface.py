"""Carry measured parallax over the whole plate, the part behind the hole included.

Every facet gets a plane. Neighbours are hinged together and resist folding, less so across an edge in the picture,
and hardly yield at all along a straight line. The penalties are robust, so evidence can still buy a crease or a
break: the result is one plane where one plane fits, a few planes where those fit, and curved only where measured.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.linalg import solveh_banded
from scipy.sparse import csr_array

from viewfill.align.facets import cut_facets
from viewfill.align.projection import homogeneous, pixel_grid
from viewfill.align.stereo import Measurement
from viewfill.align.view import Sight
from viewfill.arrays import Array
from viewfill.filters import cauchy
from viewfill.tune import T


@dataclass(frozen=True)
class _Joints:
    """The borders between facets. A 3x3 matrix M costs d·M·d, where d is the difference of the two planes."""

    first: Array
    second: Array
    gap: Array  # mean squared gap along the border
    hinge: Array  # the weight of that gap
    fold: Array  # the weight of the squared change of slope
    line: Array  # a matrix: gaps and folds along the straight lines that cross the border


def fit_surface(plate: Sight, measured: Measurement) -> Array:
    """Parallax for every pixel of the plate."""
    lab = cv2.cvtColor(plate.rgb, cv2.COLOR_RGB2Lab).astype(np.float32) * np.float32([1, T("chroma", 1.5), T("chroma", 1.5)])
    labels, (columns, rows) = cut_facets(lab, int(T("side", 9)))
    count = columns * rows
    places = homogeneous(pixel_grid(plate.size))
    joints = _find_joints(plate, lab, labels, count, columns + 2)

    known = measured.weight > 0.02
    at, owner, value, certainty = places[known].astype(float), labels[known], measured.parallax[known], measured.weight[known]
    terms = np.hstack([_outer(at).reshape(-1, 9), at * value[:, None]])
    weight, planes = certainty, np.zeros((count, 3))
    stiffness = joints.gap * joints.hinge[:, None, None] + _SLOPE * joints.fold[:, None, None] + joints.line
    for softness in np.geomspace(T("soft", 6), 1, int(T("iters", 6))):
        sums = _sum_by(owner, count, weight, terms)
        own = sums[:, :9].reshape(-1, 3, 3) + _SLOPE * T("tension", 0.3) + np.diag([0, 0, 1e-6])
        planes = _solve(own, sums[:, 9:], joints, stiffness)
        misses = (np.einsum("ij,ij->i", planes[owner], at) - value) ** 2
        weight = certainty * cauchy(misses, softness * T("sd", 0.4)) ** T("pd", 1)
        apart = planes[joints.first] - planes[joints.second]
        holds = cauchy(_cost(joints.gap, apart), softness * T("sg", 0.5)) ** T("pg", 1)
        unfolded = cauchy(_cost(_SLOPE, apart), softness * T("sf", 0.02)) ** T("pf", 0.5) * holds ** T("pfg", 0.5)
        straight = cauchy(_cost(joints.line, apart), softness * T("sl", 3))
        stiffness = (
            joints.gap * (joints.hinge * holds)[:, None, None]
            + _SLOPE * (joints.fold * unfolded)[:, None, None]
            + joints.line * straight[:, None, None]
        )
    parallax = np.einsum("yxi,yxi->yx", planes.astype(np.float32)[labels], places)
    return cv2.bilateralFilter(cv2.medianBlur(parallax, 3), 5, T("bil", 1.0), 2)


_SLOPE = np.diag([1.0, 1.0, 0.0])


def _outer(vectors: Array) -> Array:
    return vectors[:, :, None] * vectors[:, None, :]


def _cost(matrices: Array, differences: Array) -> Array:
    return np.maximum((matrices * _outer(differences)).sum((1, 2)), 0)


def _sum_by(group: Array, count: int, weight: Array, values: Array) -> Array:
    return csr_array((weight, group, np.arange(len(group) + 1)), (len(group), count)).T @ values


def _find_joints(plate: Sight, lab: Array, labels: Array, count: int, band: int) -> _Joints:
    """Borders between facets whose numbers are at most `band` apart, which keeps the system banded."""
    width = labels.shape[1]
    flat = labels.ravel()
    across = np.flatnonzero(np.diff(labels, axis=1, append=labels[:, -1:]))
    down = np.flatnonzero(np.diff(labels, axis=0))
    here, there = np.concatenate([across, down]), np.concatenate([across + 1, down + width])
    near = np.abs(flat[here] - flat[there]) <= band
    here, there = here[near], there[near]
    keys = np.minimum(flat[here], flat[there]).astype(np.int64) * count + np.maximum(flat[here], flat[there])
    pairs, joint = np.unique(keys, return_inverse=True)
    first, second = np.divmod(pairs, count)

    middle = np.stack([(here % width + there % width) / 2, (here // width + there // width) / 2], 1)
    moments = _outer(homogeneous(middle)).reshape(-1, 9)
    colours = lab.reshape(-1, 3)
    step = np.linalg.norm(colours[here] - colours[there], axis=1)
    sums = _sum_by(joint, len(pairs), np.ones(len(joint)), np.c_[moments, step])
    length = sums[:, 8]
    means = _sum_by(flat, count, np.ones(len(flat), np.float32), colours) / np.maximum(np.bincount(flat, minlength=count), 1)[:, None]
    contrast = np.linalg.norm(means[first] - means[second], axis=1)
    unlike = contrast / T("cmean", 25) + sums[:, 9] / length / T("cstep", 25)
    inside = plate.valid.ravel()[here] * 0.9 + 0.1
    length_inside = np.bincount(joint, inside)
    hinge = T("hinge", 0.5) * length_inside * (np.exp(-unlike) + T("hfloor", 0.02))
    fold = T("fold", 100) * length_inside * (np.exp(-unlike * T("foldc", 1)) + T("ffloor", 0.02))

    along = _line_directions(plate).reshape(-1, 2)[here].astype(float)
    crossing = np.abs(np.where(there - here == 1, along[:, 0], along[:, 1]))
    on = crossing > 0
    slope_along = _outer(np.c_[along[on], np.zeros(on.sum())]).reshape(-1, 9)
    line = _sum_by(joint[on], len(pairs), crossing[on], T("lgap", 1) * moments[on] + T("lfold", 1000) * slope_along)
    return _Joints(first, second, (sums[:, :9] / length[:, None]).reshape(-1, 3, 3), hinge, fold, line.reshape(-1, 3, 3))


def _line_directions(plate: Sight) -> Array:
    """The direction of the straight line through each pixel, longer for longer lines; zero away from lines."""
    directions = np.zeros((*plate.valid.shape, 2), np.float32)
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE, 1).detect(plate.grey.astype(np.uint8))[0]
    for x0, y0, x1, y1 in () if found is None else found.reshape(-1, 4).tolist():
        length = np.hypot(x1 - x0, y1 - y0)
        if length > T("lmin", 12):
            strength = min(length / T("llen", 40), 1) / length
            ends = (round(x0), round(y0)), (round(x1), round(y1))
            cv2.line(directions, *ends, ((x1 - x0) * strength, (y1 - y0) * strength), int(T("lthick", 2)))
    return directions * plate.valid[..., None]


def _solve(own: Array, pull: Array, joints: _Joints, stiffness: Array) -> Array:
    """The planes that minimise the quadratic energy, by a banded Cholesky factorisation."""
    count, ones, flat = len(own), np.ones(len(stiffness)), stiffness.reshape(-1, 9)
    diagonal = own + (_sum_by(joints.first, count, ones, flat) + _sum_by(joints.second, count, ones, flat)).reshape(-1, 3, 3)
    offset = 3 * (joints.second - joints.first)
    bands = np.zeros((offset.max(initial=0) + 3, 3 * count), order="F")
    for row in range(3):
        for column in range(3):
            bands[offset + row - column, 3 * joints.first + column] = -stiffness[:, row, column]
            if row >= column:
                bands[row - column, column::3] = diagonal[:, row, column]
    return solveh_banded(bands, pull.ravel(), lower=True, overwrite_ab=True, check_finite=False).reshape(-1, 3)
