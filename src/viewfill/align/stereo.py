"""Measure parallax wherever two pictures on one canvas both see the scene: a plane sweep with semi-global smoothing."""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.align.projection import displace, pixel_grid
from viewfill.align.view import Sight
from viewfill.arrays import Array
from viewfill.filters import blur, erode, gradients, local_mean
from viewfill.kernels import kernel
from viewfill.tune import T

_MOST_PLANES = 96


@dataclass(frozen=True)
class Measurement:
    """Parallax for each pixel, and a weight that is 0 where nothing was measured."""

    parallax: Array
    weight: Array


def measure(base: Sight, other: Sight, epipole: Array, span: tuple[float, float]) -> Measurement:
    """The parallax, within `span`, that displaces each pixel of `base` onto its match in `other`."""
    count = int(np.clip(16 * np.ceil((span[1] - span[0]) / T("step", 0.8) / 16), 16, _MOST_PLANES))
    planes = np.linspace(*span, count)
    ours, theirs = _describe(base), _describe(other)
    costs = _sweep(ours, theirs, erode(other.valid, 1), epipole, planes)
    best, total, margin = _smooth_and_choose(costs, int(T("p1", 10)), int(T("p2", 70)))

    around = np.take_along_axis(costs, np.clip(best[..., None] + np.arange(-1, 2), 0, count - 1), 2).astype(np.float32)
    before, at, after = np.moveaxis(around, 2, 0)
    between = np.clip((before - after) / np.maximum(2 * (np.maximum(before, after) - at), 1), -0.5, 0.5)
    parallax = (span[0] + (best + between) * (planes[1] - planes[0])).astype(np.float32)

    grid = pixel_grid(base.size)
    landing = np.rint(displace(epipole, grid, parallax))
    seen = cv2.remap(erode(other.valid, T("rim", 2)).view(np.uint8), landing, None, cv2.INTER_NEAREST) > 0
    good = seen & erode(base.valid, 2) & (best > 0) & (best < count - 1) & (at < T("atmax", 45))
    good &= _is_best_claim(landing, parallax, total, good)

    across, down = gradients(base.grey)
    direction = (epipole[:2] - epipole[2] * grid).astype(np.float32)
    texture = blur((across * direction[..., 0] + down * direction[..., 1]) ** 2, 0.8)
    weight = good * texture / (texture + T("tex", 4) ** 2) * np.clip((margin - T("m0", 10)) / T("m1", 60), 0, 1)
    return Measurement(parallax, weight.astype(np.float32))


def _describe(sight: Sight) -> Array:
    """Four uint8 channels that compare well across exposures: two gradients and two colour contrasts."""
    across, down = gradients(sight.grey)
    gain = T("gg", 30) / np.sqrt(blur(across**2 + down**2, 2) + T("g0", 4) ** 2)
    rgb = sight.rgb.astype(np.float32)
    opponents = cv2.transform(rgb, np.array([[0.3, 0.5, 0.2], [1, 0, -1]], np.float32) * T("cg", 0.5))
    opponents -= local_mean(opponents, sight.valid, T("cs", 12))
    return np.clip(cv2.merge([across * gain, down * gain, opponents]) + 128.5, 0, 255).astype(np.uint8)


def _sweep(ours: Array, theirs: Array, their_valid: Array, epipole: Array, planes: Array) -> Array:
    """HxWxD matching costs. Landing where the other picture shows nothing costs about as much as a fair match."""
    height, width = their_valid.shape
    costs = np.empty((len(planes), height, width), np.uint8)
    blind, add_channels = (~their_valid).view(np.uint8), np.ones((1, 4), np.float32)
    unknown = np.full((height, width), T("unk", 22), np.uint8)
    for cost, parallax in zip(costs, planes, strict=True):
        shift = np.c_[np.eye(2), parallax * epipole[:2]] / (1 + parallax * epipole[2])
        moved = cv2.warpAffine(theirs, shift, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        unseen = cv2.warpAffine(blind, shift, (width, height), flags=cv2.WARP_INVERSE_MAP, borderValue=1)
        difference = cv2.threshold(cv2.transform(cv2.absdiff(ours, moved), add_channels), T("trunc", 80), 0, cv2.THRESH_TRUNC)[1]
        cv2.blur(cv2.copyTo(unknown, unseen, difference), (int(T("win", 3)),) * 2, cost)
    return cv2.transpose(costs.reshape(len(planes), -1)).reshape(height, width, -1)


def _is_best_claim(landing: Array, parallax: Array, total: Array, claims: Array) -> Array:
    """A left-right check: of the pixels that land on one spot, keep those that agree with the cheapest."""
    spots = (landing[claims] @ (1, landing.shape[1])).astype(np.intp)
    keys = total[claims].astype(np.int64) << 32 | np.arange(len(spots))
    winners = np.full(claims.size, np.iinfo(np.int64).max)
    np.minimum.at(winners, spots, keys)
    claimed = parallax[claims]
    agrees = np.zeros_like(claims)
    agrees[claims] = np.abs(claimed - claimed[winners[spots] & 0xFFFFFFFF]) < 2
    return agrees


@kernel
def _smooth_and_choose(costs: Array, step_penalty: int, jump_penalty: int) -> tuple[Array, Array, Array]:
    """Semi-global matching along four paths. Returns each pixel's plane, its cost, and its lead over other planes."""
    height, width, count = costs.shape
    totals = np.zeros((height, width, count), np.int16)
    step = np.int16(step_penalty)
    for direction in (1, -1):
        # Rows 0 to width - 1 hold the vertical paths and the last row the horizontal one; the ends are guards.
        paths = np.zeros((width + 1, count + 2), np.int16)
        paths[:, 0] = paths[:, -1] = 9999
        fresh = np.empty(count, np.int16)
        for y in range(0 if direction > 0 else height - 1, height if direction > 0 else -1, direction):
            paths[width, 1:-1] = 0
            for x in range(0 if direction > 0 else width - 1, width if direction > 0 else -1, direction):
                for path in (x, width):
                    lowest = np.int16(9999)
                    for d in range(count):
                        beside = np.int16(min(paths[path, d], paths[path, d + 2]) + step)
                        fresh[d] = np.int16(min(paths[path, d + 1], beside) + costs[y, x, d])
                        lowest = min(lowest, fresh[d])
                    for d in range(count):
                        paths[path, d + 1] = min(np.int16(fresh[d] - lowest), np.int16(jump_penalty))
                        totals[y, x, d] += fresh[d]
    best = np.empty((height, width), np.int32)
    total, margin = np.empty((height, width), np.int16), np.empty((height, width), np.int16)
    for y in range(height):
        for x in range(width):
            key = np.int32(2**30)
            for d in range(count):
                key = min(key, np.int32(totals[y, x, d] * 256 + d))
            best[y, x], total[y, x] = key & 255, key >> 8
            for d in range(max(best[y, x] - 2, 0), min(best[y, x] + 3, count)):
                totals[y, x, d] = 9999
            rival = np.int16(9999)
            for d in range(count):
                rival = min(rival, totals[y, x, d])
            margin[y, x] = rival - total[y, x]
    return best, total, margin
