"""The pixels of one synthesis and the role of each, and the working copy of them that is matched."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.filters import dilate, resize

OnProgress: TypeAlias = Callable[[float], None]  # takes the fraction done, and may raise to cancel

_BAND = 64  # reduced rows made at a time


@dataclass(frozen=True)
class Crop:
    """A pixel that is neither known nor hole is void: nothing has to agree with it."""

    pixels: Array  # HxWxC in the picture's own type, filled in place
    hole: Mask
    known: Mask  # context that the fill has to agree with
    usable: Mask  # may be copied; all of it is known
    layout: Callable[[Array], Array] | None = None  # where these (x, y) should be copied from, if not from nearby


def rim_of(hole: Mask, known: Mask) -> Mask:
    """The known pixels next to the hole."""
    return dilate(hole, 1) & known


def share_of(progress: OnProgress | None, index: int, count: int) -> OnProgress:
    """Progress within one of `count` equal steps, reported as progress of the whole."""
    return lambda fraction: progress((index + fraction) / count) if progress else None


def reduced(job: Crop, factor: int) -> Crop:
    """A reduced pixel is hole if any of it is, and known or usable only if all of it is."""
    if factor == 1:
        return job
    hole, known, usable = (
        _shrink(mask[..., None], factor, "constant")[..., 0] for mask in (job.hole, job.known, job.usable)
    )
    whole = 1 - 0.5 / factor**2
    return Crop(_shrink(job.pixels, factor, "edge"), hole > 0, known > whole, usable > whole)


def padded(job: Crop, gaps: list[int]) -> Crop:
    """A float32 copy with void added below and to the right, for levels with these gaps. What is not known is zero."""
    height, width = job.hole.shape
    overhang, unit = max(gap << level for level, gap in enumerate(gaps)), 1 << len(gaps)
    shape = tuple(-(-(max(side, overhang) + overhang) // unit) * unit for side in (height, width))

    def pad(array: Array) -> Array:
        larger = np.zeros(shape + array.shape[2:], array.dtype)
        larger[:height, :width] = array
        return larger

    hole, known = pad(job.hole), pad(job.known)
    return Crop(to_float(masked(pad(job.pixels), known)), hole, known, pad(job.usable))


def masked(array: Array, mask: Mask) -> Array:
    """A copy that is zero outside the mask."""
    return cv2.copyTo(array, mask.view(np.uint8)).reshape(array.shape)


def _shrink(array: Array, factor: int, padding: Literal["constant", "edge"]) -> Array:
    """The float32 mean of each block, a band at a time so that the whole is never held in floats."""
    bands = []
    for top in range(0, len(array), _BAND * factor):
        band = array[top : top + _BAND * factor]
        band = np.pad(band, [(0, -band.shape[0] % factor), (0, -band.shape[1] % factor), (0, 0)], padding)
        values = band.astype(np.float32) if band.dtype == bool else to_float(band)
        bands.append(resize(values, (band.shape[1] // factor, band.shape[0] // factor)))
    return np.concatenate(bands)
