"""How likely a fill is to show what was really there, from the squared error (in 8-bit levels) to expect in it."""

from collections.abc import Sequence

import cv2
import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.photometry import lit_like
from viewfill.align.warp import Warp
from viewfill.images import to_rgb8
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, scaled, size_of
from viewfill.imaging.filters import blur, dilate, touched

_EVEN_ODDS = 20.0**2  # the error at which confidence is a half
_INVENTED = 25.0**2  # however plain its surroundings, nobody saw what was synthesised


def confidence(parts: Sequence[tuple[int, float]]) -> float:
    """From the area and the expected error of each part of a fill."""
    areas, errors = np.transpose(parts)
    return float(1 / (1 + np.average(errors, weights=areas) / _EVEN_ODDS))


def error_at(certainty: float) -> float:
    """The expected error that a confidence stands for."""
    return _EVEN_ODDS * (1 / max(certainty, 1e-3) - 1)


def copy_error(window: Window, warp: Warp, region: Mask) -> float:
    """For `region` of a warp: a power law in the error at the rim, the contrast copied and the doubt in its depth."""
    grey = lit_like(warp.image, window.photo).grey
    shared = window.photo.valid & warp.image.valid
    rim = shared & dilate(region, 8)
    rim = rim if rim.any() else shared
    misfit = np.mean((grey[rim] - window.photo.grey[rim]) ** 2) if rim.any() else 1e3
    contrast = np.mean((grey - blur(grey, 8))[region] ** 2)
    return float(0.16 * (misfit + 0.3) ** 0.76 * (contrast + 1) ** 0.57 * (warp.doubt[region].mean() + 0.3) ** 0.39)


def synthesis_error(colours: Array, region: Mask) -> float:
    """A guess is wrong by about as much as the picture round it varies."""
    reach = max(size_of(region)) / 40
    box = Box.around(region).grown(2 * reach + 1) & Box.of_size(size_of(region))
    size = scaled(box.size, min(4 / reach, 1))
    small = cv2.resize(colours[box.slices], size, interpolation=cv2.INTER_NEAREST).reshape(*size[::-1], -1)
    grey = to_rgb8(small).mean(2, dtype=np.float32)
    return _INVENTED + float(np.mean((grey - blur(grey, 4))[dilate(touched(region[box.slices], size), 4)] ** 2))
