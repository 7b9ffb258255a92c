"""Measure parallax wherever both views of a pair see the scene, by semi-global smoothing of a plane sweep."""

import cv2
import numpy as np

from viewfill.align import constants
from viewfill.align.camera_pair import CameraPair
from viewfill.align.measurement import Measurement, support
from viewfill.align.semiglobal import choose_planes
from viewfill.align.sweep import FAIR, sweep
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import blur, erode, gradients
from viewfill.imaging.projection import displace, pixel_grid

_PLANE_STEP = 0.8
_SMALLEST_ISLAND = 46


def measure(pair: CameraPair, most_planes: int) -> Measurement:
    """The parallax of every textured pixel of the reference that the target shows too."""
    reference, target, epipole = pair.reference.image, pair.target.image, pair.epipole
    planes = _planes(pair, most_planes)
    costs, target_costs = sweep(reference, target, epipole, planes)
    step_cost, jump_cost = round(constants.STEP_COST), min(round(constants.JUMP_COST), 127)
    (best, margin), (target_best, _) = (choose_planes(volume, step_cost, jump_cost) for volume in (costs, target_costs))

    # Between planes, by fitting a V to the costs round the best.
    middle = np.arange(best.size).reshape(best.shape) + best.clip(1, len(planes) - 2).astype(np.intp) * best.size
    before, at, after = (costs.ravel()[middle + step * best.size].astype(np.float32) for step in (-1, 0, 1))
    between = np.clip((before - after) / np.maximum(2 * (np.maximum(before, after) - at), 1), -0.5, 0.5)
    parallax = (planes[0] + (best + between) * (planes[1] - planes[0])).astype(np.float32)

    # Keep what the target's own choice bears out.
    grid = pixel_grid(reference.size)
    target_best[~erode(target.valid, 2)[::2, ::2]] = -9
    answer = cv2.remap(target_best, displace(epipole, grid, parallax) / 2, None, cv2.INTER_NEAREST, borderValue=-9)
    good = (np.abs(answer - best) <= 1) & erode(reference.valid, 2) & (best > 0) & (best < len(planes) - 1)
    islands = np.where(good, best, np.int16(-1))
    good = cv2.filterSpeckles(islands, -1, _SMALLEST_ISLAND, 1)[0] >= 0

    # Only texture along the direction of parallax says anything about it.
    across, down = gradients(reference.grey)
    direction = epipole[:2].astype(np.float32) - np.float32(epipole[2]) * grid
    texture = blur((across * direction[..., 0] + down * direction[..., 1]) ** 2, 0.8)
    weight = good * texture / (texture + constants.FAINT_TEXTURE) * np.clip((margin - step_cost) / jump_cost, 0, 1)
    weight *= np.exp(-((at / FAIR) ** 2))
    return Measurement(parallax, weight.astype(np.float32))


def _planes(pair: CameraPair, most: int) -> Array:
    """The parallaxes to try: those of the matches and well beyond, short of passing through the camera."""
    size, parallax = pair.reference.image.size, pair.parallax
    company = support(pair.matches.moving.clip(-50, np.add(size, 50)), parallax, np.ones(len(parallax)), max(size) / 12)
    low, high = np.percentile(parallax[company >= min(3.5, np.median(company))], (0.3, 99.7))
    pad = 0.24 * (high - low) + 3
    limit = min(0.6 / max(abs(pair.epipole[2]), 1e-9), max(size) / 2)
    low, high = np.clip(low - pad, -limit, limit - 1), np.clip(high + pad * 1.3, 1 - limit, limit)
    return np.linspace(low, high, int(np.clip(16 * np.ceil((high - low) / _PLANE_STEP / 16), 16, most)))
