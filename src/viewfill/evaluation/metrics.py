"""Measures of uint8 RGB pictures: PSNR and SSIM of the whole, as the paper reports them, and the hole's faults."""

from itertools import chain

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import blur, gradients
from viewfill.imaging.sampling import sample

_WINDOW = 7
_WRONG_LEVELS, _FOREIGN_LEVELS = 40, 25
_LEAST_INSIDE = 0.4  # of an edge, for it to count as going through the hole


def psnr(result: Array, truth: Array) -> float:
    """In decibels. A perfect result counts as 68 dB, so that it does not make a mean infinite."""
    return float(10 * np.log10(255**2 / max(np.square(result.astype(np.float32) - truth).mean(), 0.01)))


def ssim(result: Array, truth: Array) -> float:
    """Structural similarity with a flat 7x7 window and sample covariances, which are scikit-image's defaults."""

    def mean(plane: Array) -> Array:
        return cv2.blur(plane, (_WINDOW, _WINDOW))

    a, b, unbiased = result / 255, truth / 255, _WINDOW**2 / (_WINDOW**2 - 1)
    mean_a, mean_b = mean(a), mean(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * unbiased * (mean(a * b) - product) + 0.03**2) / (
        unbiased * (mean(a * a + b * b) - squares) + 0.03**2
    )
    edge = _WINDOW // 2
    return float((brightness * structure)[edge:-edge, edge:-edge].mean())


def wrong(result: Array, truth: Array, hole: Mask) -> float:
    """The percentage of the hole whose local colour is far off: ghosts, and things out of place."""
    error = blur(result.astype(np.float32) - truth, 2)[hole]
    return 100 * float(np.mean(np.abs(error).max(1) > _WRONG_LEVELS))


def foreign(result: Array, truth: Array, hole: Mask) -> float:
    """The percentage of the hole in colours that the truth has nowhere near, as a shifted background's never are."""
    window, colours = np.ones((2 * _reach(hole) + 1,) * 2), blur(result.astype(np.float32), 0.8)[hole]
    nearest = colours.clip(cv2.erode(truth, window)[hole], cv2.dilate(truth, window)[hole])
    return 100 * float(np.mean(np.abs(colours - nearest).max(1) > _FOREIGN_LEVELS))


def detail(result: Array, truth: Array, hole: Mask) -> float:
    """The hole's fine detail over the truth's. Below 1 is blur."""
    ours, theirs = (np.abs(cv2.Laplacian(_grey(picture), cv2.CV_32F))[hole].mean() for picture in (result, truth))
    return float((ours + 0.1) / (theirs + 0.1))


def lines(result: Array, truth: Array, hole: Mask) -> float | None:
    """The percentage of the straight edges through the hole, by length and contrast, that are still straight and sharp.

    An edge may have shifted or tilted a little. None if the truth has no such edge.
    """
    reach, segments = _reach(hole), cv2.createLineSegmentDetector().detect(_grey(truth))[0]
    slopes = (gradients(blur(_grey(picture).astype(np.float32), 1)) for picture in (result, truth))
    planes = np.dstack([*chain(*slopes), hole]).astype(np.float32)
    kept = total = 0.0
    for start, end in () if segments is None else segments.reshape(-1, 2, 2):
        if (length := int(np.linalg.norm(end - start))) < 3 * reach:
            continue
        normal = (end - start)[::-1] * (1, -1) / length
        points = np.linspace(start, end, length) + np.arange(-reach, reach + 1)[:, None, None] * normal
        strip = sample(planes, points.astype(np.float32))  # its middle row is the edge
        if strip[reach, :, 4].mean() >= _LEAST_INSIDE:
            contrast = float((strip[reach, :, 2:4] @ normal).mean())
            kept += length * np.clip(_best_line(strip[..., :2] @ normal * np.sign(contrast)), 0, abs(contrast))
            total += length * abs(contrast)
    return float(100 * kept / total) if total else None


def _best_line(strip: Array) -> float:
    """The highest mean along any straight line from the strip's left side to its right."""
    rows, columns = map(np.arange, strip.shape)
    paths = (np.linspace(first, rows, len(columns)).T.round().astype(int) for first in rows)
    return max(strip[path, columns].mean(1).max() for path in paths)


def _reach(hole: Mask) -> int:
    """How far a thing may be out of place before that counts as a fault."""
    return max(round(max(hole.shape) / 64), 1)


def _grey(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
