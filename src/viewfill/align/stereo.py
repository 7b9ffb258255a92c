"""Measure parallax wherever both views of a rig see the scene: a plane sweep with semi-global smoothing."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import uniform_filter

from viewfill.align.projection import displace, pixel_grid
from viewfill.align.rig import Rig
from viewfill.align.view import Sight
from viewfill.arrays import Array
from viewfill.filters import blur, cauchy, erode, gradients, local_mean
from viewfill.kernels import kernel
from viewfill.tune import T

_MOST_PLANES = 96


@dataclass(frozen=True)
class Measurement:
    """Parallax for each pixel of a plate, and a weight that is 0 where nothing was measured."""

    parallax: Array
    weight: Array

    def __add__(self, other: "Measurement") -> "Measurement":
        """The surer of the two at each pixel."""
        return Measurement(np.where(self.weight >= other.weight, self.parallax, other.parallax), np.maximum(self.weight, other.weight))


def corroborated(measured: Measurement) -> Measurement:
    """Measurements weighted by how much evidence near them gives the same parallax.

    Repeated patterns match in small islands at a wrong depth, and an island in the hole has nothing to overrule it.
    """
    rows, columns = np.nonzero(measured.weight > 0.02)
    weight = np.zeros_like(measured.weight)
    if len(rows):
        own = measured.weight[rows, columns]
        support = _support(np.c_[columns, rows], measured.parallax[rows, columns], own, T("scell", 8.5))
        weight[rows, columns] = own * (1 - cauchy(support**2, T("sup", 0.059) * np.median(support) + T("sup0", 3.2)))
    return Measurement(measured.parallax, weight)


def _support(points: Array, parallax: Array, weight: Array, reach: float) -> Array:
    """For each point, the weight of the points within about `reach` of it that have about its parallax."""
    cells = np.c_[points / reach, parallax.clip(-200, 200) / T("sbin", 3.8)]
    cells = (cells - cells.min(0)).astype(np.intp)
    shape = cells.max(0) + 1
    flat = np.ravel_multi_index(cells.T, shape)
    totals = np.bincount(flat, weight, shape.prod()).astype(np.float32).reshape(shape)
    return 27 * uniform_filter(totals, 3, mode="constant").ravel()[flat]


def measure_matches(rig: Rig) -> Measurement:
    """The parallax that the sparse matches give."""
    width, height = rig.plate.sight.size
    parallax, weight = np.zeros((2, height, width), np.float32)
    x, y = np.rint(rig.matches.moving).astype(int).T
    on = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    parallax[y[on], x[on]], weight[y[on], x[on]] = rig.parallax[on], T("mweight", 9.8)
    return Measurement(parallax, weight)


def measure(rig: Rig) -> Measurement:
    """The parallax of every textured pixel of the plate that the host shows too."""
    plate, host, epipole = rig.plate.sight, rig.host.sight, rig.epipole
    planes = _planes(rig)
    costs, host_costs = _sweep(plate, host, epipole, planes)
    penalties = int(T("p1", 11)), int(T("p2", 77))
    best, margin = _smooth_and_choose(costs, *penalties)
    host_best, _ = _smooth_and_choose(host_costs, *penalties)

    first = np.arange(0, costs.size, len(planes)).reshape(best.shape) + best.clip(1, len(planes) - 2) - 1
    before, at, after = (costs.ravel()[first + step].astype(np.float32) for step in range(3))
    between = np.clip((before - after) / np.maximum(2 * (np.maximum(before, after) - at), 1), -0.5, 0.5)
    parallax = (planes[0] + (best + between) * (planes[1] - planes[0])).astype(np.float32)

    grid = pixel_grid(plate.size)
    host_best[~erode(host.valid, T("rim", 2))] = -9
    answer = cv2.remap(host_best, displace(epipole, grid, parallax), None, cv2.INTER_NEAREST, borderValue=-9)
    good = (np.abs(answer - best) <= 1) & erode(plate.valid, 2) & (best > 0) & (best < len(planes) - 1)
    islands = np.where(good, best, np.int16(-1))
    good = cv2.filterSpeckles(islands, -1, int(T("speckle", 46)), 1)[0] >= 0

    across, down = gradients(plate.grey)
    direction = epipole[:2].astype(np.float32) - np.float32(epipole[2]) * grid
    texture = blur((across * direction[..., 0] + down * direction[..., 1]) ** 2, 0.8)
    weight = good * texture / (texture + T("tex", 2.4) ** 2) * np.clip((margin - T("m0", 11)) / T("m1", 78), 0, 1)
    weight *= np.exp(-((at / T("atmax", 24)) ** 2))
    return Measurement(parallax, weight.astype(np.float32))


def _planes(rig: Rig) -> Array:
    """The parallaxes to try: those of the matches and well beyond, short of passing through the camera."""
    size, parallax = rig.plate.sight.size, rig.parallax
    company = _support(rig.matches.moving.clip(-50, np.add(size, 50)), parallax, np.ones(len(parallax)), max(size) / 12)
    low, high = np.percentile(parallax[company >= min(T("company", 4) - 0.5, np.median(company))], (T("pct", 1), 100 - T("pct", 1)))
    pad = T("pad", 0.24) * (high - low) + T("pad0", 3)
    limit = min(0.6 / max(abs(rig.epipole[2]), 1e-9), max(size) / 2)
    low, high = np.clip(low - pad, -limit, limit - 1), np.clip(high + pad * T("padn", 1.3), 1 - limit, limit)
    return np.linspace(low, high, int(np.clip(16 * np.ceil((high - low) / T("step", 0.8) / 16), 16, _MOST_PLANES)))


def _describe(sight: Sight) -> Array:
    """Four uint8 channels that compare well across exposures: two gradients and two colour contrasts."""
    across, down = gradients(sight.grey)
    gain = T("gg", 20) / np.sqrt(blur(across**2 + down**2, 2) + T("g0", 3.3) ** 2)
    axes = np.float32([[0.3, 0.5, 0.2], [1, 0, -1]]) * np.float32([[T("cg", 0.44)], [T("cg2", 0.48)]])
    opponents = cv2.transform(sight.rgb.astype(np.float32), axes)
    opponents -= local_mean(opponents, sight.valid, T("cs", 14))
    return np.clip(cv2.merge([across * gain, down * gain, opponents]) + 128.5, 0, 255).astype(np.uint8)


def _sweep(plate: Sight, host: Sight, epipole: Array, planes: Array) -> tuple[Array, Array]:
    """HxWxD matching costs for the plate's pixels, and the same costs as the host's pixels see them.

    Landing where either picture shows nothing costs about as much as a fair match.
    """
    size, ours, theirs = plate.size, _describe(plate), _describe(host)
    volumes = np.empty((2, len(planes), size[1], size[0]), np.uint8)
    our_blind, their_blind = ((~erode(sight.valid, 1)).view(np.uint8) for sight in (plate, host))
    blind_cost, add_channels = int(T("unk", 24)), np.ones((1, 4), np.float32)
    unknown = np.full_like(our_blind, blind_cost)
    for cost, host_cost, parallax in zip(*volumes, planes, strict=True):
        shift = np.c_[np.eye(2), parallax * epipole[:2]] / (1 + parallax * epipole[2])
        moved = cv2.warpAffine(theirs, shift, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        unseen = cv2.warpAffine(their_blind, shift, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=1)
        difference = cv2.transform(cv2.absdiff(ours, moved), add_channels)
        difference = cv2.threshold(difference, T("trunc", 83), 0, cv2.THRESH_TRUNC)[1]
        cv2.blur(cv2.copyTo(unknown, unseen | our_blind, difference), (int(T("win", 3)),) * 2, cost)
        cv2.warpAffine(cost, shift, size, host_cost, borderValue=blind_cost)
    costs, host_costs = (cv2.transpose(volume.reshape(len(planes), -1)).reshape(*size[::-1], -1) for volume in volumes)
    return costs, host_costs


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
