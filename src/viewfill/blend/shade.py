"""What to add to a layer so that its light and its plain parts are the photo's."""

import cv2
import numpy as np

from viewfill.blend import constants
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import fitted, size_of
from viewfill.imaging.filters import (
    blur,
    cauchy,
    dilate,
    erode,
    grey_of,
    local_mean,
    mean_square,
    resize,
    touched,
    weighted,
)
from viewfill.imaging.membrane import membrane

_AREA = 30e3  # pixels on which plain parts are looked for
_PLAIN, _SOFT = 0.012, 0.045  # the most that a plain sky, and a cloud, changes within three of those pixels
_CHANGED = 0.04
_LEAST_RIM = 0.005  # of the window


def shade(layer: Array, photo: Array, shared: Mask, backdrop: Mask | None) -> Array:
    """For float pictures on one window, which may be compared on `shared`. The layer's `backdrop` is replaced."""
    if backdrop is None:
        return _carried_in(photo - layer, shared)
    cover = _matte(layer, backdrop)
    light = _carried_in(photo - layer, shared & ~dilate(cover > 0.1, 2))
    # The photo's own sky is carried in, and the reference's is taken out as far as it can be seen.
    theirs = membrane(blur(photo, 1), erode(shared & backdrop, 3))
    ours = membrane(local_mean(layer, backdrop, 1.2), backdrop)
    return light + weighted(theirs - ours - light, cover)


def _carried_in(shortfall: Array, shared: Mask) -> Array:
    """What the layer lacks at the rim, carried smoothly over the hole. A large lack is other content, not light."""
    detail = shortfall - cv2.blur(shortfall, (7, 7)).reshape(shortfall.shape)
    small = cauchy(cv2.blur(mean_square(shortfall), (3, 3)), constants.LIGHT_SCALE) ** 0.7
    smooth = cauchy(cv2.blur(mean_square(detail), (7, 7)), constants.DETAIL_SCALE) ** 2
    return membrane(shortfall, shared * small * smooth * constants.RIM_HOLD)


def changed_backdrop(layer: Array, photo: Array, shared: Mask) -> Mask | None:
    """The parts of the layer without edges, such as a sky, whose rim is plain in the photo but unlike theirs."""
    window, size = size_of(layer), fitted(size_of(layer), _AREA)
    layer, photo, shared = resize(layer, size), resize(photo, size), ~touched(~shared, size)
    lack = photo - layer
    plain = erode(shared, 1) & (_change(photo) < _PLAIN)
    differs = plain & (mean_square(lack) > _CHANGED**2)
    if differs.mean() < _LEAST_RIM:
        return None
    count, parts = cv2.connectedComponents(erode(_change(layer) < _SOFT, 1).view(np.uint8), connectivity=4)

    def total(values: Array) -> Array:
        return np.bincount(parts.ravel(), values.ravel(), count)

    rim = total(plain)
    # A lamp that was turned up changes both pictures' shading together. Clouds are in the layer alone.
    ours, theirs = (
        total(plain * mean_square(picture - local_mean(picture, plain & (parts > 0), 6))) for picture in (layer, photo)
    )
    is_clouded = ours > 3 * theirs + rim * (_PLAIN / 2) ** 2
    is_recoloured = total(plain * mean_square(lack)) > rim * (2.5 * _CHANGED) ** 2
    chosen = (rim > 0.75 * total(shared)) & (total(differs) >= _LEAST_RIM * parts.size) & (is_clouded | is_recoloured)
    chosen[0] = False
    return resize(chosen[parts], window) if chosen.any() else None


def _change(picture: Array) -> Array:
    """How far the colour ranges round each pixel."""
    smooth = blur(picture, 0.7)
    return grey_of(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))).reshape(picture.shape))


def _matte(layer: Array, backdrop: Mask) -> Array:
    """How much of each pixel is the backdrop, from where its colour lies between that and what stands before it."""
    reach = max(backdrop.shape) / 30
    behind = membrane(layer, backdrop)
    apart = mean_square(layer - behind)
    front = local_mean(layer, dilate(backdrop, 2 * reach) * apart * 100, reach / 2) - behind
    share = 1 - grey_of((layer - behind) * front) / (mean_square(front) + np.float32(0.03**2))
    near = np.minimum(3 * blur(dilate(backdrop, reach / 2).astype(np.float32), reach / 3), 1)
    return np.maximum(np.clip(share, 0, 1) * near * cauchy(apart, 0.3), backdrop).astype(np.float32)
