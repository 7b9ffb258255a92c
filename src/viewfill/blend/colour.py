"""Exposure, white balance and contrast."""

import cv2
import numpy as np

from viewfill.arrays import Array, Mask, to_float
from viewfill.boxes import fitted, size_of
from viewfill.filters import cauchy, resize, touched


def fit_colour(layer: Array, photo: Array, shared: Mask) -> Array:
    """The Cx(C+1) affine map, on values from 0 to 1, that makes `layer` most like `photo` on `shared`."""
    channels = layer.shape[2]
    size = fitted(size_of(layer), min(8e3, shared.size / 4))
    where = ~touched(~shared, size)
    if where.sum() < 16:
        return np.eye(channels, channels + 1)
    ours, theirs = (to_float(resize(picture, size)[where]) for picture in (layer, photo))
    weight = np.ones(len(ours), np.float32)
    for _ in range(4):
        weight /= weight.sum()
        our_mean, their_mean = weight @ ours, weight @ theirs
        a, b = ours - our_mean, theirs - their_mean
        # Misalignment lowers correlation but not contrast, so the gain comes from contrast.
        floor = 0.023**2
        gain = np.sqrt((weight @ b**2 + floor) / (weight @ a**2 + floor))
        misses = (a * gain - b) ** 2 @ np.full(channels, 1 / channels, np.float32)
        weight = cauchy(misses, 2.3 * float(np.sqrt(np.median(misses))) + 0.004) ** 2
    return np.c_[np.diag(gain), their_mean - our_mean * gain]


def recolour(layer: Array, colour_map: Array) -> Array:
    """Float pixels through an affine colour map."""
    return cv2.transform(layer, colour_map).reshape(layer.shape)
