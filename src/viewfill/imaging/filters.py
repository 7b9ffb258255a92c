"""Small image filters that several steps share."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask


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
    # Steps of two at most leave out no pixel, and are ten times as quick as INTER_AREA at an odd ratio.
    step = _next_side(array.shape[1], size[0]), _next_side(array.shape[0], size[1])
    resized = cv2.resize(array, step).reshape(step[1], step[0], *array.shape[2:])
    return resized if step == tuple(size) else resize(resized, size)


def _next_side(side: int, wanted: int) -> int:
    """Half of `side` while that is exact, else the nearest length from which halving will reach `wanted`."""
    if side % 2 == 0 and side >= 2 * wanted:
        return side // 2
    return wanted << max((-(-side // wanted) - 1).bit_length() - 1, 0)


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
        before = counts.swapaxes(axis, 0)
        after = before.copy()
        after[1:] += beside * before[:-1]
        after[:-1] += beside * before[1:]
        counts = after.swapaxes(axis, 0)
    return counts


def local_mean(values: Array, weight: Array, sigma: float) -> Array:
    """The weighted mean round each pixel; zero where nothing near has weight."""
    weight = weight.astype(np.float32)
    return weighted(blur(weighted(values, weight), sigma), 1 / (blur(weight, sigma) + np.float32(1e-4)))


def weighted(values: Array, weight: Array) -> Array:
    """HxW or HxWxC values times an HxW float32 weight. Broadcasting over a few channels is several times slower."""
    return values * cv2.merge([weight] * (values.size // weight.size)).reshape(values.shape)


def grey_of(colours: Array) -> Array:
    """The mean of the channels of each pixel."""
    channels = colours.shape[2]
    return cv2.transform(colours, np.full((1, channels), 1 / channels, np.float32))


def mean_square(colours: Array) -> Array:
    """Over the channels of each pixel."""
    return grey_of(colours**2)


def gradients(grey: Array) -> tuple[Array, Array]:
    """The change per pixel across and down."""
    return cv2.Sobel(grey, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(grey, cv2.CV_32F, 0, 1, scale=1 / 8)


def median(values: Array) -> float:
    return quantile(values, 0.5)


def quantile(values: Array, share: float) -> float:
    """The one of a row of values that has this share below it. NumPy's takes ten times as long."""
    place = int(len(values) * share)
    return float(np.partition(values, place)[place])


def cauchy(squared_error: Array, scale: float) -> Array:
    """The weight that makes least squares robust: 1 for no error, a half at `scale`."""
    return 1 / (1 + squared_error * (1 / scale**2))
