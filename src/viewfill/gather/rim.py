"""What the rim of the hole, where both pictures show the scene, says of a warp."""

import numpy as np

from viewfill.align.view import WindowedView
from viewfill.gather.comparison import difference
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import fitted
from viewfill.imaging.filters import blur, dilate, distance_to, local_mean, resize, weighted
from viewfill.imaging.membrane import membrane

_AREA = 20e3


def contradicted(image: WindowedView, photo: WindowedView, hole: Mask) -> Mask:
    """The parts of the hole whose nearest rim the warp gets so wrong that a guess is nearer the truth."""
    depth, full_size = distance_to(~hole).max(), image.size
    size = fitted(full_size, max(hole.size * (4 / depth) ** 2, _AREA))
    # A guess is only good where the photo is plain or the hole thin, and a shifted edge is better than an invented one.
    guess_factor = 4 * min(depth * size[0] / full_size[0] / 12, 1) ** 2
    # The first pixels outside a tight mask still show the thing.
    photo, image = photo.resized(size).without(dilate(resize(hole, size), 1)), image.resized(size)
    shared = photo.valid & image.valid
    # A shadow in the photo is no fault of the warp's.
    light = (local_mean(photo.grey, shared, 2) + 1) / (local_mean(image.grey, shared, 2) + 1)
    shaded = weighted(image.rgb, light.clip(0.3, 1)).astype(np.uint8)
    miss = np.minimum(difference(photo.rgb, image.rgb), difference(photo.rgb, shaded)).astype(np.float32)
    misfit = local_mean(miss**2, shared, 2)
    variance = local_mean((photo.grey - local_mean(photo.grey, photo.valid, 4)) ** 2, photo.valid, 3)
    contradiction = misfit / (misfit + guess_factor * variance + 15**2)
    if not (contradiction[shared] > 0.5).any():
        return np.zeros_like(hole)
    return resize(membrane(contradiction[..., None], shared)[..., 0] > 0.5, full_size) & hole


def rim_error(image: WindowedView, photo: WindowedView) -> Array:
    """The error in levels at the rim nearest each pixel, or far from any, the usual one."""
    shared, misfit = photo.valid & image.valid, photo.grey - image.grey
    error = np.minimum(np.abs(misfit - local_mean(misfit, shared, 8)), 40) * shared
    usual = error.sum() / shared.sum() if shared.any() else 20
    return (blur(error, 15) + 0.1 * usual) / (blur(shared.astype(np.float32), 15) + 0.1)
