"""Match copied pixels to the photo: exposure, white balance and contrast, sharpness, and the seam."""

import cv2
import numpy as np

from viewfill.arrays import Array, Mask
from viewfill.blend.membrane import membrane
from viewfill.boxes import scaled, size_of
from viewfill.filters import blur, cauchy, distance_to, erode, resize
from viewfill.tune import T


def match_colour(layer: Array, photo: Array, shared: Mask) -> Array:
    """`layer` through the affine colour map that makes it most like `photo` on `shared`."""
    channels = layer.shape[2]
    size = scaled(size_of(layer), min(0.5, np.sqrt(12e3 / shared.size)))
    where = resize(shared.astype(np.float32), size) > 0.99
    if where.sum() < 16:
        return layer
    ours, theirs = resize(layer, size)[where].astype(float), resize(photo, size)[where].astype(float)
    weight = np.ones(len(ours))
    for _ in range(4):
        weight /= weight.sum()
        our_mean, their_mean = weight @ ours, weight @ theirs
        a, b = ours - our_mean, theirs - their_mean
        # Misalignment lowers correlation but not contrast, so the gain comes from contrast.
        floor = T("gfloor", 0.03) ** 2
        gain = np.sqrt((weight @ b**2 + floor) / (weight @ a**2 + floor))
        matrix = np.diag(gain)
        misses = ((a @ matrix - b) ** 2).mean(1)
        weight = cauchy(misses, T("crob", 2) * np.sqrt(np.median(misses)) + 0.004) ** 2
    return cv2.transform(layer, np.c_[matrix.T, their_mean - our_mean @ matrix]).reshape(-1, layer.shape[1], channels)


def match_sharpness(layer: Array, photo: Array, shared: Mask) -> Array:
    """`layer`, sharpened or softened until its fine detail on `shared` is as strong as the photo's."""
    where = erode(shared, 2)
    if where.sum() < 64:
        return layer
    fine = layer - blur(layer, 1)
    ours, theirs = (
        cv2.mean(np.abs(cv2.Laplacian(np.ascontiguousarray(picture[..., picture.shape[2] // 2]), -1)), where.view(np.uint8))[0]
        for picture in (layer, photo)
    )
    amount = np.clip((T("aim", 0.95) * (theirs + 1e-4) / (ours + 1e-4) - 1) * 1.2, -1, T("smax", 0.8))
    return layer + np.float32(amount) * fine


def hide_seam(layer: Array, photo: Array, shared: Mask, region: Mask) -> Array:
    """`layer`, shaded smoothly over `region` so that it meets `photo` on the `shared` pixels round it."""
    size = scaled(size_of(layer), min(1, np.sqrt(300e3 / shared.size)))
    difference = resize(photo, size) - resize(layer, size)
    known = resize(shared.view(np.uint8) * np.uint8(255), size) == 255
    if not known.any():
        return layer
    channels = layer.shape[2]
    mean = np.full((1, channels), 1 / channels, np.float32)
    weight = known * cauchy(cv2.blur(cv2.transform(difference**2, mean), (3, 3)), T("b1", 0.06)) ** T("b1p", 1) * T("b1w", 0.5)
    shade = membrane(difference, weight)
    if T("b2w", 1):
        rest = difference - shade
        weight = known * cauchy(cv2.transform(rest**2, mean), T("b2", 0.15))
        sigma = T("b2s", 2.0)
        shade += T("b2w", 1) * blur(rest * weight[..., None], sigma) / (blur(weight.astype(np.float32), sigma)[..., None] + T("b2e", 0.1))
    return layer + resize(shade, size_of(layer))
