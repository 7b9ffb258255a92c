"""Colour histograms, to tell a thing from its surroundings by its look."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import spread_counts

_SHAPE = (12, 24, 24)  # lightness counts for less, because it changes most between views
_TO_BINS = np.array([[12 / 256, 0, 0, -0.5], [0, 1 / 6, 0, 12 - 128 / 6], [0, 0, 1 / 6, 12 - 128 / 6]])


def colour_bins(rgb: Array) -> Array:
    """Each pixel's place in a palette."""
    bins = cv2.min(cv2.transform(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), _TO_BINS), (*np.subtract(_SHAPE, 1.0), 0))
    return cv2.transform(bins.astype(np.uint16), np.array([[_SHAPE[1] * _SHAPE[2], _SHAPE[2], 1]], np.float32))


def palette(bins: Array, where: Mask) -> Array:
    """How many pixels of `where` have each colour, spread a little to the colours beside it."""
    counts = np.bincount(bins[where], minlength=np.prod(_SHAPE)).astype(np.float32)
    return spread_counts(counts.reshape(_SHAPE), 0.2).ravel() / 1.4**3


def strangeness(counts: Array) -> Array:
    """For each colour, minus the log of its share of a palette."""
    return -np.log(counts / max(counts.sum(), 1) + 2e-4)


def odds(thing: Array, scene: Array) -> Array:
    """For each colour, the log of how much likelier it is in the first palette than in the second."""
    return strangeness(scene) - strangeness(thing)
