"""Smooth interpolation of scattered values: the membrane behind gradient-domain blending."""

import cv2
import numpy as np

from viewfill.arrays import Array

_SWEEPS = 6
_NEIGHBOURS = np.array([[1, 2, 1], [2, 0, 2], [1, 2, 1]], np.float32) / 12


def membrane(values: Array, weight: Array) -> Array:
    """The nearly harmonic surface through `values` (HxWxC float32, C up to 4).

    `weight` (HxW, bool or 0 to 1) says how firmly each value holds the surface: 1 pins it, 0 leaves it free.
    Solved coarse to fine, in time linear in the area. With no weight at all the surface is zero.
    """
    hold = np.repeat(weight.astype(np.float32)[..., None], values.shape[2], 2)
    return _relax(values * hold, hold).reshape(values.shape)


def _relax(pull: Array, hold: Array) -> Array:
    height, width = pull.shape[:2]
    if max(height, width) <= 2:
        return np.broadcast_to(pull.sum((0, 1)) / np.maximum(hold.sum((0, 1)), 1e-12), pull.shape).astype(np.float32)
    coarse_pull, coarse_hold = _halve(pull), _halve(hold)
    # A rim one pixel wide must still pin the coarser surface, where it fills half a pixel.
    boost = cv2.divide(1.0, cv2.max(coarse_hold, np.full_like(coarse_hold, 0.4)))
    surface = cv2.resize(_relax(coarse_pull * boost, coarse_hold * boost), None, fx=2, fy=2)[:height, :width]
    pull, slack = pull.reshape(surface.shape), 1 - hold.reshape(surface.shape)
    for _ in range(_SWEEPS):
        surface = cv2.filter2D(surface, -1, _NEIGHBOURS, borderType=cv2.BORDER_REPLICATE)
        surface *= slack
        surface += pull
    return surface


def _halve(array: Array) -> Array:
    even = cv2.copyMakeBorder(array, 0, array.shape[0] % 2, 0, array.shape[1] % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
