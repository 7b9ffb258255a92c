"""Shifts under which the hole's surroundings repeat, as tiles, bricks and windows do.

Patches see too little to find a period that is longer than they are, or finer than the coarsest level.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import dilate, local_mean
from viewfill.imaging.sampling import at_points
from viewfill.patches.pyramid import Level

_RING = 6  # the width of the surroundings that must repeat, in the level's pixels
_SHADING = 5  # the sigma above which a change is light, and not pattern
_SHIFTS, _SAMPLES = 6, 1500
_LEAST_OVERLAP = 0.25  # the share of the ring, and of the hole, that a shift must take to usable pixels
_PROMISING = 0.5  # the correlation at which a shift is looked at closely
_CHANCE, _EXACT = 0.4, 0.15  # shares of the pattern's energy left unexplained: at no trust, and at full
_NUDGES = np.array([(x, y) for y in (0, -1, 1) for x in (0, -1, 1)])


@dataclass(frozen=True)
class Repeats:
    """Offsets from a pixel to its repeats, best first."""

    offsets: Array  # Kx2
    energy: float  # the pattern's mean square, round the hole
    trust: Array  # for each offset, 0 to 1

    @classmethod
    def on(cls, level: Level) -> "Repeats | None":
        """The peaks of the ring's correlation with the picture."""
        grey = level.grey
        pattern, ring = (grey - local_mean(grey, level.known, _SHADING)) * level.known, _ring(level)
        shape = [cv2.getOptimalDFTSize(side) for side in grey.shape]

        def spectrum(array: Array) -> Array:
            margins = shape[0] - array.shape[0], shape[1] - array.shape[1]
            return cv2.dft(cv2.copyMakeBorder(array.astype(np.float32), 0, margins[0], 0, margins[1], 0))

        def correlation(fixed: Array, shifted: Array) -> Array:
            return cv2.idft(cv2.mulSpectrums(shifted, fixed, 0, conjB=True), flags=cv2.DFT_SCALE)

        wanted, offered = pattern * ring, pattern * level.usable
        energy, usable = float(np.square(wanted).sum()), spectrum(level.usable)
        squares = correlation(spectrum(wanted**2), usable) + correlation(spectrum(ring), spectrum(offered**2))
        scores = 2 * correlation(spectrum(wanted), spectrum(offered)) / (squares + 0.2 * energy + 1e-4)
        scores *= correlation(spectrum(level.hole), usable) > _LEAST_OVERLAP * np.count_nonzero(level.hole)
        y, x = np.nonzero((scores > _PROMISING) & (scores == cv2.dilate(scores, np.ones((5, 5), np.uint8))))
        if not len(x):
            return None
        # The correlation wraps round. Of the shifts that a peak may stand for, this one stays in the picture.
        centre = np.array(level.lattice.box).reshape(2, 2).mean(0).astype(int)
        offsets = (np.stack([x, y], 1)[np.argsort(-scores[y, x])[:_SHIFTS]] + centre) % shape[::-1] - centre
        return cls(offsets, 3 * energy / np.count_nonzero(ring), np.zeros(len(offsets)))._checked(level)

    def finer(self, level: Level) -> "Repeats":
        """The same on the next level, to the nearest of its pixels."""
        return Repeats(2 * self.offsets, self.energy, self.trust)._checked(level)

    def guide(self, level: Level, weights: Array) -> None:
        """Put the repeats into the level's estimate, and make it count more there, as far as they are trusted."""
        points = np.argwhere(level.hole)[:, ::-1]
        for offset, trust in zip(self.offsets, self.trust, strict=True):
            if trust:
                found = _usable_at(level, points + offset)
                (x, y), points = points[found].T, points[~found]
                level.features[y, x] += trust * (level.features[y + offset[1], x + offset[0]] - level.features[y, x])
                weights[y, x] += trust

    def _checked(self, level: Level) -> "Repeats":
        ring = np.argwhere(_ring(level))[:, ::-1]
        ring = ring[:: len(ring) // _SAMPLES + 1]
        tried = self.offsets[:, None] + _NUDGES
        sources = ring + tried[:, :, None]
        found = _usable_at(level, sources)
        there = at_points(level.features, sources.reshape(-1, 2)).reshape(*found.shape, 4)
        difference = (there - at_points(level.features, ring))[..., :3] * found[..., None]
        count = found.sum(2) + 1e-6
        variance = (
            np.einsum("knic,knic->kn", difference, difference) / count - np.square(difference.sum(2)).sum(2) / count**2
        )
        unexplained = np.where(count > _LEAST_OVERLAP * len(ring), variance / (2 * self.energy + 1e-9), 1)
        order = np.argsort(unexplained.min(1))
        trust = np.clip((_CHANCE - unexplained.min(1)) / (_CHANCE - _EXACT), 0, 1)
        return Repeats(tried[order, unexplained.argmin(1)[order]], self.energy, trust[order].astype(np.float32))


def _ring(level: Level) -> Mask:
    return dilate(level.hole, _RING) & level.known


def _usable_at(level: Level, points: Array) -> Mask:
    x, y = np.moveaxis(points, -1, 0)
    height, width = level.usable.shape
    return (x >= 0) & (x < width) & (y >= 0) & (y < height) & level.usable.ravel().take(y * width + x, mode="clip")
