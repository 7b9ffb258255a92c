"""From the segmenter's coarse logits to a mask at the picture's own resolution."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.recognition.segmenter import Outline

_DOUBTFUL = -1.0  # a logit; taking in some background costs little, and leaving a sleeve costs much
_SPECK = 0.02  # of the largest piece
_GAP = 0.03  # of the thing's area


def traced(outline: Outline, reach: Box, picture: Array | None = None) -> Mask:
    """The part of `outline` that lies in `reach`."""
    coarse_from_frame = Box.of_size(outline.size).resized_from_frame(size_of(outline.coarse))
    coarse_from_reach = (coarse_from_frame @ reach.frame_from_resized(reach.size))[:2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    logits = cv2.warpAffine(
        _tidied(outline.coarse), coarse_from_reach, reach.size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return logits > 0


def _tidied(logits: Array) -> Array:
    """Logits that are positive on all that may be the thing, without specks around it or small gaps in it."""
    logits = logits - _DOUBTFUL
    count, pieces, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    if count == 1:
        return logits
    areas = stats[:, cv2.CC_STAT_AREA]
    is_sure = np.bincount(pieces[logits > 1 - _DOUBTFUL], minlength=count) > 0
    is_speck = (areas < _SPECK * areas[1:].max()) | (~is_sure & (areas < areas[1:].max()))
    logits[is_speck[pieces] & (pieces > 0)] = -1
    _, gaps, stats, _ = cv2.connectedComponentsWithStats(
        np.pad(logits <= 0, 1, constant_values=True).view(np.uint8), connectivity=4
    )
    gaps = gaps[1:-1, 1:-1]
    logits[(stats[:, cv2.CC_STAT_AREA] < _GAP * areas[1:].sum())[gaps] & (logits <= 0)] = 4
    return logits
