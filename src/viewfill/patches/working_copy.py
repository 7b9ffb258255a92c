"""A job as matching sees it: in floats, reduced if it is huge, and padded so that every patch lies inside."""

from typing import Literal

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask, to_float
from viewfill.imaging.filters import resize
from viewfill.patches.job import Job

_BAND = 64  # reduced rows made at a time


def reduced(job: Job, factor: int) -> Job:
    """A reduced pixel is hole if any of it is, and known or usable only if all of it is."""
    if factor == 1:
        return job
    hole, known, usable = (
        _shrink(mask[..., None], factor, "constant")[..., 0] for mask in (job.hole, job.known, job.usable)
    )
    whole = 1 - 0.5 / factor**2
    return Job(_shrink(job.pixels, factor, "edge"), hole > 0, known > whole, usable > whole)


def padded(job: Job, gaps: list[int]) -> Job:
    """A float32 copy with void added below and to the right, for levels with these gaps. What is not known is zero."""
    height, width = job.hole.shape
    overhang, unit = max(gap << level for level, gap in enumerate(gaps)), 1 << len(gaps)
    shape = tuple(-(-(max(side, overhang) + overhang) // unit) * unit for side in (height, width))

    def pad(array: Array) -> Array:
        larger = np.zeros(shape + array.shape[2:], array.dtype)
        larger[:height, :width] = array
        return larger

    hole, known = pad(job.hole), pad(job.known)
    return Job(to_float(masked(pad(job.pixels), known)), hole, known, pad(job.usable))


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
