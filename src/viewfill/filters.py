"""Small image filters that several steps share."""

import cv2
import numpy as np

from viewfill.arrays import Array, Mask


def distance_to(mask: Mask) -> Array:
    """Each pixel's distance from the nearest pixel of `mask`; a million if it has none."""
    return np.minimum(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3), 1e6)


def dilate(mask: Mask, radius: float) -> Mask:
    if radius > 4:
        return distance_to(mask) <= radius
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)
    return cv2.dilate(np.ascontiguousarray(mask).view(np.uint8), disc).view(bool)


def erode(mask: Mask, radius: float) -> Mask:
    return ~dilate(~mask, radius)


def resize(array: Array, size: tuple[int, int]) -> Array:
    """Averaged when shrinking, linear when growing. A mask is resized by majority. Keeps a lone channel axis."""
    if array.dtype == bool:
        return resize(array.view(np.uint8) * np.uint8(255), size) > 127
    method = cv2.INTER_AREA if size[0] < array.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(array, size, interpolation=method).reshape(size[1], size[0], *array.shape[2:])


def touched(mask: Mask, size: tuple[int, int]) -> Mask:
    """A mask at a smaller size, true wherever any of it falls."""
    return resize(mask.view(np.uint8) * np.uint8(255), size) > 0


def blur(array: Array, sigma: float) -> Array:
    """A Gaussian blur of floats, whose cost does not grow with `sigma`."""
    height, width = array.shape[:2]
    if sigma < 4:
        return cv2.GaussianBlur(array, (2 * round(2.5 * sigma) + 1,) * 2, sigma).reshape(array.shape)
    small = resize(array, (max(round(width * 2 / sigma), 1), max(round(height * 2 / sigma), 1)))
    return resize(blur(small, 1.9), (width, height))


def spread_counts(counts: Array, beside: float) -> Array:
    """A histogram in which each bin also holds `beside` times its neighbours, along every axis in turn."""
    for axis in range(counts.ndim):
        before = np.moveaxis(counts, axis, 0)
        after = before.copy()
        after[1:] += beside * before[:-1]
        after[:-1] += beside * before[1:]
        counts = np.moveaxis(after, 0, axis)
    return counts


def local_mean(values: Array, weight: Array, sigma: float) -> Array:
    """The weighted mean round each pixel; zero where nothing near has weight."""
    weight = weight.astype(np.float32).reshape(weight.shape + (1,) * (values.ndim - 2))
    return blur(values * weight, sigma) / (blur(weight, sigma) + np.float32(1e-4))


def gradients(grey: Array) -> tuple[Array, Array]:
    """The change per pixel across and down."""
    return cv2.Sobel(grey, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(grey, cv2.CV_32F, 0, 1, scale=1 / 8)


def cauchy(squared_error: Array, scale: float) -> Array:
    """The weight that makes least squares robust: 1 for no error, a half at `scale`."""
    return 1 / (1 + squared_error * (1 / scale**2))
