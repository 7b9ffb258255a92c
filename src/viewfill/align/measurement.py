"""Parallax as it was measured at the pixels of a reference, and how far to believe it."""

from dataclasses import dataclass

import numpy as np

from viewfill.align.camera_pair import CameraPair
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import cauchy, dilate, spread_counts

_MATCH_WEIGHT = 10  # a tracked corner is worth so many pixels of stereo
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


def corroborated(measured: Measurement) -> Measurement:
    """Measurements weighted by how much evidence near them gives the same parallax.

    Repeated patterns match in small islands at a wrong depth, and an island in the hole has nothing to overrule it.
    """
    rows, columns = np.nonzero(measured.weight > 0.02)
    weight = np.zeros_like(measured.weight)
    if len(rows):
        own = measured.weight[rows, columns]
        company = support(np.c_[columns, rows], measured.parallax[rows, columns], own, 8.5)
        weight[rows, columns] = own * (1 - cauchy(company**2, 0.06 * np.median(company) + 3))
    return Measurement(measured.parallax, weight)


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
    parallax[y[on], x[on]], weight[y[on], x[on]] = pair.parallax[on], _MATCH_WEIGHT
    return Measurement(parallax, weight)
