"""The picture round a hole as patches see it, at each scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.arrays import Array, Mask

FEATURES = 4  # three of colour, one of texture


@dataclass(frozen=True)
class Level:
    """One scale. A pixel that is neither known nor hole is void: nothing has to agree with it."""

    features: Array  # HxWx4 float32; the hole's part is overwritten with each new estimate
    known: Mask  # context that the fill has to agree with
    usable: Mask  # may be copied
    hole: Mask

    def sources(self, size: int) -> Mask:
        """The top left corners of all wholly usable patches."""
        box = np.ones((size, size), np.uint8)
        inside = cv2.erode(
            self.usable.view(np.uint8), box, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=0
        )
        return inside.view(bool)

    def halved(self) -> "Level":
        """The next coarser level. Both sides must be even."""
        coverage = _halve(self.known.view(np.uint8) * np.uint8(4))
        features = _halve(cv2.copyTo(self.features, self.known.view(np.uint8)))
        partial = np.nonzero((coverage > 0) & (coverage < 4))
        features[partial] *= np.float32(4) / coverage[partial][:, None]
        known = coverage >= 2
        usable = _halve(self.usable.view(np.uint8) * np.uint8(4)) >= 3
        return Level(features, known, usable, (_halve(self.hole.view(np.uint8) * np.uint8(4)) > 0) & ~known)


def colour_axes(pixels: Array, known: Mask) -> Array:
    """3xC: the directions in which colours are compared. Of more than three channels, the principal three."""
    channels = pixels.shape[2]
    if channels == 3:
        return np.eye(3, dtype=np.float32)
    if channels < 3:
        return np.eye(3, channels, dtype=np.float32) * np.float32(np.sqrt(3 / channels))
    colours = pixels[known]
    colours = colours[:: len(colours) // 4096 + 1]
    colours = colours - colours.mean(0)
    return np.linalg.eigh(colours.T @ colours)[1][:, :-4:-1].T.astype(np.float32)


def describe(colours: Array, known: Mask, texture_weight: float) -> Array:
    """Add gradient energy to three colour channels. Without it, flat patches are the best match for any texture."""
    grey = cv2.transform(colours, np.full((1, 3), 1 / 3, np.float32))
    inner = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8))
    energy = cv2.copyTo(np.abs(cv2.Laplacian(grey, cv2.CV_32F, scale=texture_weight / 2)), inner)
    count = cv2.boxFilter(inner, cv2.CV_32F, (5, 5))
    features = cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA)
    features[..., 3] = cv2.blur(energy, (5, 5)) / np.maximum(count, 1e-3, out=count)
    return features


def _halve(array: Array) -> Array:
    return cv2.resize(array, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
