"""Compare aligned pictures whose light differs."""

import cv2
import numpy as np

from viewfill.align.view import WindowedView
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import fitted
from viewfill.imaging.colour import fit_colour
from viewfill.imaging.filters import blur, cauchy, local_mean, mean_square, resize, weighted


def lit_like(image: WindowedView, model: WindowedView) -> WindowedView:
    """`image` with the exposure and white balance of `model`."""
    colour_map = fit_colour(image.rgb, model.rgb, image.valid & model.valid)
    return WindowedView(cv2.transform(image.rgb, colour_map * (1, 1, 1, 255)), image.valid)


def shaded_like(image: WindowedView, model: WindowedView) -> WindowedView:
    """`image` with the light of `model`, also where that changes slowly across the picture."""
    image = lit_like(image, model)
    size = fitted(image.size, 10e3)
    ours, theirs = image.resized(size), model.resized(size)
    lack = theirs.rgb.astype(np.float32) - ours.rgb
    weight = (ours.valid & theirs.valid) * cauchy(mean_square(lack), 20) ** 2
    # Fades where few pixels agree, or a large thing that only one picture shows would be recoloured.
    light = weighted(blur(weighted(lack, weight), 8), 1 / (blur(weight, 8) + np.float32(0.08)))
    return WindowedView(cv2.add(image.rgb, resize(light, image.size), dtype=cv2.CV_8U), image.valid)


def alike(first: Array, second: Array, levels: int = 10) -> Mask:
    """Where each of two uint8 pictures has a colour that the other has within a pixel, give or take `levels`."""
    beyond = [
        cv2.max(cv2.subtract(ours, cv2.dilate(theirs, None)), cv2.subtract(cv2.erode(theirs, None), ours))
        for ours, theirs in ((first, second), (second, first))
    ]
    return cv2.inRange(cv2.max(*beyond), (0, 0, 0), (levels,) * 3) > 0


def local_contrast(grey: Array, valid: Mask, sigma: float, noise: float = 5) -> Array:
    """Detail over its own strength nearby, which is the same at any exposure; 0 where not `valid`."""
    detail = (grey - local_mean(grey, valid, sigma)) * valid
    return detail / np.sqrt(local_mean(detail**2, valid, sigma) + noise**2)


def agreement(photo: WindowedView, image: WindowedView, most_pixels: float = 20e3) -> float:
    """The correlation of two pictures' local contrast. Near 0, they do not show the same place."""
    size = fitted(photo.size, most_pixels)
    photo, image = photo.resized(size), image.resized(size)
    shared = photo.valid & image.valid
    a, b = (local_contrast(grey, shared, 4) for grey in (photo.grey, image.grey))
    # Bare walls on both sides neither prove nor disprove anything, and pass.
    bare = 0.01 * shared.sum() + 1
    return float(((a * b).sum() + bare) / (np.sqrt((a * a).sum() * (b * b).sum()) + bare))
