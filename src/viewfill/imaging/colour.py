"""Exposure, white balance and contrast."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.boxes import fitted, size_of
from viewfill.imaging.filters import cauchy, median, resize, touched


def fit_colour(layer: Array, photo: Array, shared: Mask) -> Array:
    """The Cx(C+1) affine map, on values from 0 to 1, that makes `layer` most like `photo` on `shared`."""
    channels = layer.shape[2]
    size = fitted(size_of(layer), min(6e3, shared.size / 4))
    where = np.flatnonzero(~touched(~shared, size))
    if len(where) < 16:
        return np.eye(channels, channels + 1)
    # A row for each channel, because NumPy is slow along a short inner axis.
    ours, theirs = (
        to_float(resize(picture, size).reshape(-1, channels).T.take(where, 1)) for picture in (layer, photo)
    )
    weight = np.ones(len(where), np.float32)
    for _ in range(4):
        weight /= weight.sum()
        our_mean, their_mean = ours @ weight, theirs @ weight
        a, b = ours - our_mean[:, None], theirs - their_mean[:, None]
        # Misalignment lowers correlation but not contrast, so the gain comes from contrast.
        floor = 0.023**2
        gain = np.sqrt((b**2 @ weight + floor) / (a**2 @ weight + floor))
        misses = ((a * gain[:, None] - b) ** 2).sum(0) / channels
        weight = cauchy(misses, 2.3 * median(misses) ** 0.5 + 0.004) ** 2
    return np.c_[np.diag(gain), their_mean - our_mean * gain]


def recolour(layer: Array, colour_map: Array) -> Array:
    """Float pixels through an affine colour map."""
    return cv2.transform(layer, colour_map).reshape(layer.shape)
