"""Smooth interpolation of scattered values: the membrane behind gradient-domain blending."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.runtime.kernels import INDEX, kernel

_SWEEPS = 6


def membrane(values: Array, weight: Array) -> Array:
    """The nearly harmonic surface through `values` (HxWxC, float32).

    `weight` (HxW, bool or 0 to 1) says how firmly each value holds the surface: 1 pins it, 0 leaves it free.
    Solved coarse to fine, in time linear in the area. With no weight at all the surface is zero.
    """
    holds: list[Array] = [weight.astype(np.float32)]
    boosts = []
    while max(holds[-1].shape) > 2:
        coarse = _halve(holds[-1])
        # A rim one pixel wide must still pin the coarser surface, where it fills half a pixel.
        boosts.append(1 / np.maximum(coarse, np.float32(0.4)))
        holds.append(coarse * boosts[-1])
    return cv2.merge([_stretch(plane, holds, boosts) for plane in cv2.split(values)]).reshape(values.shape)


def _stretch(values: Array, holds: list[Array], boosts: list[Array]) -> Array:
    pulls = [values * holds[0]]
    for boost in boosts:
        pulls.append(_halve(pulls[-1]) * boost)
    surface = np.full(pulls[-1].shape, pulls[-1].sum() / max(holds[-1].sum(), 1e-12), np.float32)
    for pull, hold in zip(pulls[-2::-1], holds[-2::-1], strict=True):
        surface = _relax(cv2.resize(surface, None, fx=2, fy=2), pull, hold)
    return surface


def _halve(array: Array) -> Array:
    even = cv2.copyMakeBorder(array, 0, array.shape[0] % 2, 0, array.shape[1] % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@kernel
def _relax(start: Array, pull: Array, hold: Array) -> Array:
    """Move each pixel to the mean of its eight neighbours, as far as its hold lets it, a few times over."""
    height, width = pull.shape
    old, new = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    column, one, two = np.empty(width + 2, np.float32), INDEX(1), np.float32(2)
    for y in range(height):
        for x in range(INDEX(width)):
            old[y, x] = start[y, x]
    for _ in range(_SWEEPS):
        for y in range(height):
            above, below = max(y - 1, 0), min(y + 1, height - 1)
            for x in range(INDEX(width)):
                column[x + one] = old[above, x] + two * old[y, x] + old[below, x]
            column[0], column[width + 1] = column[1], column[width]
            for x in range(INDEX(width)):
                around = column[x] + two * (column[x + one] - two * old[y, x]) + column[x + one + one]
                new[y, x] = pull[y, x] + (np.float32(1) - hold[y, x]) * around * np.float32(1 / 12)
        old, new = new, old
    return old
