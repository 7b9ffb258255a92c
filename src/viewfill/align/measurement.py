"""Parallax as it was measured at the pixels of a reference, and how far to believe it."""

from dataclasses import dataclass

import numpy as np

from viewfill.align import constants
from viewfill.align.camera_pair import CameraPair
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import cauchy, dilate, spread_counts
from viewfill.imaging.membrane import membrane
from viewfill.imaging.projection import homogeneous, pixel_grid

_OVER = 4


@dataclass(frozen=True)
class Measurement:
    """Parallax for each pixel of a reference, and a weight that is 0 where nothing was measured."""

    parallax: Array
    weight: Array

    def __add__(self, other: "Measurement") -> "Measurement":
        """The surer of the two at each pixel."""
        return Measurement(
            np.where(self.weight >= other.weight, self.parallax, other.parallax), np.maximum(self.weight, other.weight)
        )


def vouched_for(measured: Measurement, pair: CameraPair) -> Measurement:
    """Over the hole, measurements count for little unless a sparse match some way round has about their parallax.

    What is behind the hole can match a repeat of itself that is outside the reference, and both sides then agree.
    """
    rows, columns = np.nonzero(measured.weight * dilate(~pair.target.image.valid, _OVER))
    size = pair.reference.image.size
    points = np.vstack([np.c_[columns, rows], pair.matches.moving.clip(-50, np.add(size, 50))])
    is_match = np.arange(len(points)) >= len(rows)
    company = support(points, np.r_[measured.parallax[rows, columns], pair.parallax], is_match, max(size) / 10)
    weight = measured.weight.copy()
    weight[rows, columns] *= np.where(company[~is_match] > 0, 1, 0.1)
    return Measurement(measured.parallax, weight)


def support(points: Array, parallax: Array, weight: Array, reach: float) -> Array:
    """For each point, the weight of the points within about `reach` of it that have about its parallax."""
    cells = np.c_[points / reach, parallax.clip(-200, 200) / 3.8]
    cells = (cells - cells.min(0)).astype(np.intp)
    shape = cells.max(0) + 1
    flat = np.ravel_multi_index(cells.T, shape)
    totals = np.bincount(flat, weight, shape.prod()).astype(np.float32).reshape(shape)
    return spread_counts(totals, 1).ravel()[flat]


def measure_matches(pair: CameraPair) -> Measurement:
    """The parallax that the sparse matches give."""
    width, height = pair.reference.image.size
    parallax, weight = np.zeros((2, height, width), np.float32)
    x, y = np.rint(pair.matches.moving).astype(int).T
    on = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    parallax[y[on], x[on]], weight[y[on], x[on]] = pair.parallax[on], constants.MATCH_WEIGHT
    return Measurement(parallax, weight)


def in_terms_of(ours: Measurement, theirs: Measurement) -> tuple[Measurement, float]:
    """Parallax against another view, in the terms of ours, and the factor by which it was multiplied.

    Two parallaxes of one reference differ only by a factor and a plane, which the pixels that have both give.
    """
    both = np.minimum(theirs.weight, 1) * np.minimum(ours.weight, 1)
    shared = both > 0.02
    if shared.sum() < 100:
        return Measurement(theirs.parallax, np.zeros_like(both)), 0
    terms = np.dstack([homogeneous(pixel_grid(both.shape[::-1])), theirs.parallax])
    factors, weight = robust_factors(terms[shared].astype(float), ours.parallax[shared], both[shared])
    parallax = terms @ factors.astype(np.float32)
    miss = ours.parallax - parallax
    # Lenses bend the relation a little.
    parallax += membrane(miss[..., None], both * cauchy(miss**2, 0.7) ** 2 * 0.1)[..., 0]
    agreement = weight.sum() / both[shared].sum()
    return Measurement(parallax, (theirs.weight * agreement).astype(np.float32)), float(factors[3])


def robust_factors(terms: Array, wanted: Array, certainty: Array) -> tuple[Array, Array]:
    """The mix of the columns of `terms` that is within half a pixel of most of `wanted`, and each row's last weight."""
    weight = certainty
    for tolerance in (4, 2, 1, 0.5, 0.5):
        weighted = terms.T * weight
        factors = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(terms.shape[1]), weighted @ wanted)
        weight = certainty * cauchy((terms @ factors - wanted) ** 2, tolerance) ** 2
    return factors, weight
