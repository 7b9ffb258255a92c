"""How likely a fill is to show what was really there, from the error to expect in it."""

from collections.abc import Sequence

import cv2
import numpy as np

from viewfill.align.site import Canvas
from viewfill.arrays import Array, Mask
from viewfill.filters import blur, gradients, local_mean
from viewfill.gather.sources import Source

LOG = []
def copy_error(canvas: Canvas, source: Source, region: Mask) -> float:
    """The mean squared error, in levels, to expect in `region` of the canvas."""
    warp = source.warp
    grey = warp.sight.grey
    across, down = gradients(grey)
    slope = blur(across**2 + down**2, 2)[region]
    contrast = blur((grey - blur(grey, 8)) ** 2, 4)[region] + 1
    from viewfill.filters import distance_to
    from viewfill.gather.difference import lit_like
    sh = canvas.photo.valid & warp.sight.valid
    e = (lit_like(warp.sight, canvas.photo).grey - canvas.photo.grey) ** 2
    near = sh & (distance_to(canvas.hole) < 8)
    full = blur(across**2 + down**2, 2)
    LOG.append(dict(n=int(region.sum()), rim=source.rim_error, near=float(e[near].mean()) if near.any() else 1e3, rimslope=float(full[sh].mean()) if sh.any() else 1, slope=float(slope.mean()), contrast=float(contrast.mean()), doubt=float(warp.doubt[region].mean()), **{f"mis{k}": float((1 / (1 / (slope * (k * warp.doubt[region]) ** 2 + 1e-3) + 1 / contrast)).mean()) for k in (0.3, 1)}))
    return source.rim_error**2


def confidence(copied: Sequence[tuple[int, float]], synthesised: int) -> float:
    """From the (area, expected squared error) of each copied part, and the synthesised area."""
    parts = [*copied, (synthesised, 45.0**2)]
    error = sum(area * squared for area, squared in parts) / sum(area for area, _ in parts)
    return 1 / (1 + error / 20.0**2)


def squared_error(certainty: float) -> float:
    """The inverse of `confidence`, for one part."""
    return 20.0**2 * (1 / max(certainty, 1e-3) - 1)
