"""PSNR and SSIM of whole uint8 RGB pictures, as the paper reports them."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array

_WINDOW = 7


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
