"""Give copied pixels as much fine detail as the photo has."""

import cv2
import numpy as np

from viewfill.blend.layer import Layer
from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import blur, dilate, erode

_MOST_PROBES, _PROBE_RADIUS = 8, 24
_RIM_A_PROBE = 1200  # pixels of the window


def fit_sharpening(layer: Layer, photo: Array, shared: Mask) -> float:
    """The amount for `sharpen`, negative to soften, from full-size probes along the rim."""
    window = layer.window
    rows, columns = np.nonzero(shared & dilate(window.hole, 12))
    count = min(-(-len(rows) // _RIM_A_PROBE), _MOST_PROBES)
    chosen = [len(rows) * (2 * index + 1) // (2 * count) for index in range(count)]
    ours = theirs = 1e-2
    for x, y in (np.c_[columns[chosen], rows[chosen]] * window.box.size // window.size).tolist():
        probe = Box(x, y, x + 1, y + 1).grown(_PROBE_RADIUS) & Box.of_size(window.box.size)
        inside = erode(~layer.enlarged(~shared, probe), 2)
        ours += _detail(layer.pixels(probe), inside)
        theirs += _detail(to_float(photo[probe.slices]), inside)
    # Aim a little short: the last of the photo's detail is its own noise.
    return float(np.clip((0.9 * theirs / ours - 1) * 1.2, -1, 0.8))


def sharpen(pixels: Array, amount: float) -> Array:
    return cv2.addWeighted(pixels, 1 + amount, blur(pixels, 1), -amount, 0).reshape(pixels.shape)


def _detail(pixels: Array, where: Mask) -> float:
    return float(np.abs(cv2.Laplacian(pixels[..., pixels.shape[2] // 2].copy(), -1))[where].sum())
