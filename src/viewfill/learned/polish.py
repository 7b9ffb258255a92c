"""Polish a network's pose on the pair at hand: lower Eq. 2 or Eq. 4 on the known pixels, coarse to fine."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import cv2
import numpy as np
import torch
from torch import Tensor

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import scaled
from viewfill.imaging.filters import blur, erode, gradients, local_mean
from viewfill.learned.fitting import Warp, gauss_newton_step, linearised
from viewfill.learned.geometry import grid, in_frame, look
from viewfill.learned.tensors import resized, resized_mask, to_array, to_tensor

Masked: TypeAlias = tuple[Tensor, Tensor]  # a picture, and where it is valid

_MOST_POINTS = 4000
_FEWEST_POINTS = 30
_STEPS = 4  # at each size
_STRIDE = 1.5  # reweighted steps fall short
_DAMPING = 0.1
_NOISE = 0.15  # in local contrasts
_SMOOTHING = 0.5  # pixels
_LEAST_CONTRAST = 0.08  # so that noise on a plain wall is not taken for detail
_PLAIN_PERCENT = 60  # of the pixels, left out
_NEIGHBOURHOOD = 3  # pixels over which exposure is taken as even


def polished(
    fixed: Masked,
    moving: Masked,
    region: Tensor,
    warp_of: Callable[[Tensor], Warp],
    start: Tensor,
    sides: Sequence[int],
) -> Tensor:
    """Better parameters than `start`. `warp_of(points)` takes points of `fixed` into `moving`; `region` weighs them."""
    parameters = start
    for side in sides:
        (ours, known), (theirs, usable) = detail(*fixed, side), detail(*moving, side)
        emphasis = to_array(resized(region, *known.shape))[..., 0] * known
        chosen = _textured(ours, emphasis > 0)
        if len(chosen) < _FEWEST_POINTS:
            continue
        warp = warp_of(grid(to_tensor(known))[:, chosen])
        wanted, weight = torch.from_numpy(ours.ravel()[chosen]), torch.from_numpy(emphasis.ravel()[chosen])
        planes = to_tensor(np.dstack([theirs, usable, *gradients(theirs)]))
        pixels_per_unit = torch.tensor(theirs.shape[::-1]) / 2
        for _ in range(_STEPS):
            landing, slopes = linearised(warp, parameters)
            found = look(planes, landing)
            misses, valid = found[:, 0] - wanted, (found[:, 1] > 0.99) * in_frame(landing)
            if valid.sum() < _FEWEST_POINTS:
                break
            slopes = (slopes * found[:, 2:].mT * pixels_per_unit).sum(-1)
            # Reweighting turns least squares into the L1 of the paper's losses.
            weights = weight * valid / (misses**2 + _NOISE**2).sqrt()
            parameters = parameters + _STRIDE * gauss_newton_step(slopes, misses, weights / weights.sum(), _DAMPING)
    return parameters if parameters.isfinite().all() else start


def detail(picture: Tensor, valid: Tensor, side: int) -> tuple[Array, Mask]:
    """Grey with at most this side, less its local mean and over its local contrast, so that exposure drops out."""
    rows, columns = picture.shape[2:]
    columns, rows = scaled((columns, rows), min(side / max(rows, columns), 1))
    grey = cv2.cvtColor(to_array(resized(picture, rows, columns)), cv2.COLOR_RGB2GRAY)
    known = to_array(resized_mask(valid, rows, columns))[..., 0] > 0
    grey = blur(grey, _SMOOTHING) - local_mean(grey, known, _NEIGHBOURHOOD)
    return grey / (local_mean(np.abs(grey), known, _NEIGHBOURHOOD) + _LEAST_CONTRAST), erode(known, 1)


def _textured(grey: Array, allowed: Mask) -> Array:
    """The flat indices of pixels that constrain a warp, thinned evenly."""
    strength = np.hypot(*gradients(grey)).ravel()
    candidates = np.flatnonzero(allowed)
    if len(candidates) > _MOST_POINTS:
        candidates = candidates[strength[candidates] >= np.percentile(strength[candidates], _PLAIN_PERCENT)]
    return candidates[:: len(candidates) // _MOST_POINTS + 1]
