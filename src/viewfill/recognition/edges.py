"""From the segmenter's coarse logits to a mask at the picture's own resolution."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, scaled, size_of
from viewfill.imaging.filters import distance_to, local_mean, mean_square
from viewfill.recognition.segmenter import Outline

_SPECK = 0.005  # of the largest piece
_GAP = 0.1  # of the thing's area
_UNLIKE = 2.5  # deviations of the background
_NOISE = 4.0  # levels; the least deviation


def traced(outline: Outline, reach: Box, floor: float) -> Mask:
    """Where in `reach` the logits are above `floor`, without specks around it or small gaps in it."""
    coarse_from_frame = Box.of_size(outline.size).resized_from_frame(size_of(outline.coarse))
    coarse_from_reach = (coarse_from_frame @ reach.frame_from_resized(reach.size))[:2]
    logits = _without_gaps(_without_specks(outline.coarse, floor) - floor)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(logits, coarse_from_reach, reach.size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0


def solid(outline: Outline) -> Mask:
    """The coarse mask, without specks."""
    return _without_specks(outline.coarse, -1) > 0


def with_fringe(mask: Mask, picture: Array, width: float) -> Mask:
    """Add what hangs on to `mask`, within `width` of it, and is unlike the background beyond: hair, fur, a cuff."""
    distance = distance_to(mask)
    # The background's mean and variance are smooth, so they are estimated on a few samples for each `width`.
    size = scaled(size_of(mask), min(1, 6 / width))
    samples, distances = (cv2.resize(each, size, interpolation=cv2.INTER_NEAREST_EXACT) for each in (picture, distance))
    colours, is_beyond, sigma = samples.astype(np.float32), distances > width, min(width, 6)
    mean = local_mean(colours, is_beyond, sigma)
    variance = local_mean(mean_square(colours), is_beyond, sigma) - mean_square(mean)

    rows, columns = np.nonzero((distance <= width) & ~mask)
    near = rows * size[1] // mask.shape[0], columns * size[0] // mask.shape[1]
    unlike = mask.copy()
    unlike[rows, columns] = np.mean((picture[rows, columns] - mean[near]) ** 2, axis=1) > _UNLIKE**2 * (
        variance[near] + _NOISE**2
    )
    count, pieces = cv2.connectedComponents(unlike.view(np.uint8))
    is_attached = np.zeros(count, bool)
    is_attached[pieces[mask]] = True
    unlike[rows, columns] = is_attached[pieces[rows, columns]]
    return unlike


def _without_specks(logits: Array, floor: float) -> Array:
    count, pieces, stats, _ = cv2.connectedComponentsWithStats((logits > floor).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    largest = areas[1:].max(initial=0)
    is_sure = np.bincount(pieces[logits > 0], minlength=count) > 0
    is_speck = (areas < _SPECK * largest) | (~is_sure & (areas < largest))
    return np.where(is_speck[pieces] & (logits > floor), np.float32(floor - 1), logits)


def _without_gaps(logits: Array) -> Array:
    around = np.pad(logits <= 0, 1, constant_values=True)
    _, gaps, stats, _ = cv2.connectedComponentsWithStats(around.view(np.uint8), connectivity=4)
    is_small = stats[:, cv2.CC_STAT_AREA] < _GAP * np.count_nonzero(logits > 0)
    return np.where(is_small[gaps[1:-1, 1:-1]] & (logits <= 0), np.float32(4), logits)
