"""Measure parallax wherever both views of a rig see the scene: a plane sweep with semi-global smoothing."""

import cv2
import numpy as np

from viewfill.align.measurement import Measurement, support
from viewfill.align.projection import displace, pixel_grid
from viewfill.align.rig import Rig
from viewfill.align.view import Sight
from viewfill.arrays import Array
from viewfill.filters import blur, erode, gradients, local_mean
from viewfill.kernels import kernel
from viewfill.threads import each

_PLANE_STEP = 0.8
# Matching costs: of a fair match, of the worst, and of a step and a jump in parallax between neighbours.
_FAIR, _WORST, _STEP, _JUMP = 24, 83, 11, 77
_SMALLEST_ISLAND = 46


def measure(rig: Rig, most_planes: int) -> Measurement:
    """The parallax of every textured pixel of the plate that the host shows too."""
    plate, host, epipole = rig.plate.sight, rig.host.sight, rig.epipole
    planes = _planes(rig, most_planes)
    (costs, best, margin), (_, host_best, _) = each(_choose, _sweep(plate, host, epipole, planes), plate.valid.size)

    # Between planes, by fitting a V to the costs round the best.
    first = np.arange(0, costs.size, len(planes)).reshape(best.shape) + best.clip(1, len(planes) - 2) - 1
    before, at, after = (costs.ravel()[first + step].astype(np.float32) for step in range(3))
    between = np.clip((before - after) / np.maximum(2 * (np.maximum(before, after) - at), 1), -0.5, 0.5)
    parallax = (planes[0] + (best + between) * (planes[1] - planes[0])).astype(np.float32)

    # Keep what the host's own choice bears out.
    grid = pixel_grid(plate.size)
    host_best[~erode(host.valid, 2)] = -9
    answer = cv2.remap(host_best, displace(epipole, grid, parallax), None, cv2.INTER_NEAREST, borderValue=-9)
    good = (np.abs(answer - best) <= 1) & erode(plate.valid, 2) & (best > 0) & (best < len(planes) - 1)
    islands = np.where(good, best, np.int16(-1))
    good = cv2.filterSpeckles(islands, -1, _SMALLEST_ISLAND, 1)[0] >= 0

    # Only texture along the direction of parallax says anything about it.
    across, down = gradients(plate.grey)
    direction = epipole[:2].astype(np.float32) - np.float32(epipole[2]) * grid
    texture = blur((across * direction[..., 0] + down * direction[..., 1]) ** 2, 0.8)
    weight = good * texture / (texture + 6) * np.clip((margin - _STEP) / _JUMP, 0, 1)
    weight *= np.exp(-((at / _FAIR) ** 2))
    return Measurement(parallax, weight.astype(np.float32))


def _planes(rig: Rig, most: int) -> Array:
    """The parallaxes to try: those of the matches and well beyond, short of passing through the camera."""
    size, parallax = rig.plate.sight.size, rig.parallax
    company = support(rig.matches.moving.clip(-50, np.add(size, 50)), parallax, np.ones(len(parallax)), max(size) / 12)
    low, high = np.percentile(parallax[company >= min(3.5, np.median(company))], (0.3, 99.7))
    pad = 0.24 * (high - low) + 3
    limit = min(0.6 / max(abs(rig.epipole[2]), 1e-9), max(size) / 2)
    low, high = np.clip(low - pad, -limit, limit - 1), np.clip(high + pad * 1.3, 1 - limit, limit)
    return np.linspace(low, high, int(np.clip(16 * np.ceil((high - low) / _PLANE_STEP / 16), 16, most)))


def _describe(sight: Sight) -> Array:
    """Four uint8 channels that compare well across exposures: two gradients and two colour contrasts."""
    across, down = gradients(sight.grey)
    gain = 20 / np.sqrt(blur(across**2 + down**2, 2) + 11)
    axes = np.array([[0.13, 0.22, 0.09], [0.48, 0, -0.48]])
    opponents = cv2.transform(sight.rgb.astype(np.float32), axes)
    opponents -= local_mean(opponents, sight.valid, 14)
    return np.clip(cv2.merge([across * gain, down * gain, opponents]) + 128.5, 0, 255).astype(np.uint8)


def _sweep(plate: Sight, host: Sight, epipole: Array, planes: Array) -> Array:
    """2xDxHxW: matching costs for the plate's pixels, and the same costs as the host's pixels see them.

    Landing where either picture shows nothing costs about as much as a fair match.
    """
    size, ours, theirs = plate.size, _describe(plate), _describe(host)
    volumes = np.empty((2, len(planes), size[1], size[0]), np.uint8)
    our_blind, their_blind = ((~erode(sight.valid, 1)).view(np.uint8) for sight in (plate, host))

    def try_plane(index: int) -> None:
        (cost, host_cost), parallax = volumes[:, index], planes[index]
        shift = np.c_[np.eye(2), parallax * epipole[:2]] / (1 + parallax * epipole[2])
        moved = cv2.warpAffine(theirs, shift, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        unseen = cv2.warpAffine(their_blind, shift, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=1)
        _compare(cv2.absdiff(ours, moved).view(np.uint32).ravel(), (unseen | our_blind).ravel(), unseen.ravel())
        cv2.blur(unseen, (3, 3), cost)
        cv2.warpAffine(cost, shift, size, host_cost, borderValue=_FAIR)

    each(try_plane, range(len(planes)), plate.valid.size)
    return volumes


def _choose(volume: Array) -> tuple[Array, Array, Array]:
    """The costs as HxWxD, and what `_smooth_and_choose` makes of them."""
    costs = cv2.transpose(volume.reshape(len(volume), -1)).reshape(*volume.shape[1:], -1)
    return costs, *_smooth_and_choose(costs, _STEP, _JUMP)


@kernel
def _compare(differences: Array, blind: Array, costs: Array) -> None:
    """Each pixel's cost, from the differences of its four channels, which are packed in one word."""
    for i in range(len(costs)):
        word = differences[i]
        total = np.uint16((word & 255) + (word >> 8 & 255) + (word >> 16 & 255) + (word >> 24))
        costs[i] = _FAIR if blind[i] else min(total, np.uint16(_WORST))


@kernel
def _smooth_and_choose(costs: Array, step_penalty: int, jump_penalty: int) -> tuple[Array, Array]:
    """Semi-global matching along four paths. Returns each pixel's plane, and its lead over distant planes."""
    height, width, count = costs.shape
    totals = np.zeros((height, width, count), np.int16)
    step, jump, never = np.int16(step_penalty), np.int16(jump_penalty), np.int16(9999)
    fresh = np.empty(count, np.int16)
    for backward in range(2):
        # One row for each column's path and a last one for the row's path. The two end planes are guards.
        paths = np.zeros((width + 1, count + 2), np.int16)
        paths[:, 0] = paths[:, -1] = never
        for row in range(height):
            paths[width, 1:-1] = 0
            for column in range(width):
                y, x = (height - 1 - row, width - 1 - column) if backward else (row, column)
                for path in (x, width):
                    lowest = never
                    for d in range(count):
                        beside = np.int16(min(paths[path, d], paths[path, d + 2]) + step)
                        fresh[d] = np.int16(min(paths[path, d + 1], beside) + costs[y, x, d])
                        lowest = min(lowest, fresh[d])
                    for d in range(count):
                        paths[path, d + 1] = min(np.int16(fresh[d] - lowest), jump)
                        totals[y, x, d] += fresh[d]
    best, margin = np.empty((height, width), np.int16), np.empty((height, width), np.int16)
    for y in range(height):
        for x in range(width):
            key = np.int32(2**30)
            for d in range(count):
                key = min(key, np.int32(totals[y, x, d] * 256 + d))
            best[y, x] = key & 255
            for d in range(max(best[y, x] - 2, 0), min(best[y, x] + 3, count)):
                totals[y, x, d] = never
            rival = never
            for d in range(count):
                rival = min(rival, totals[y, x, d])
            margin[y, x] = rival - (key >> 8)
    return best, margin
