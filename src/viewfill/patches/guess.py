"""A first guess at the hole: interpolation along the edges that run into it."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import distance_to
from viewfill.runtime.kernels import kernel

_FEWEST_LINES, _MOST_LINES = 8, 48  # through each pixel: the deeper the hole, the finer the angles must be
_FLAT = 1e-6  # squared gradients below this are noise, and point nowhere
_AGREEMENT = 0.005  # the squared difference in colour at which the two ends of a line begin to disagree
_ONE_ENDED = 0.03  # the difference assumed for a line that meets the rim only once
_RADIUS = 3  # of the neighbourhood that gives a rim pixel its direction
_LEVEL, _UPRIGHT = 3, 2  # how much more such lines count, since horizons and walls run that way
_MEDIAN_STEPS = 2
_SAME_COLOUR = 0.001  # below this squared difference, the median averages
_UNSEEN = 1e3  # the variance where no line meets a known pixel


def first_guess(features: Array, known: Mask, hole: Mask) -> Array:
    """HxWx5: in the hole, the four guessed features and the variance of their colour. Zero elsewhere."""
    clearance = distance_to(known)
    count = 4 * int(np.clip(clearance[hole].max() ** 2 / 3, _FEWEST_LINES, _MOST_LINES) / 4 + 0.75)
    angles = np.arange(count) * np.pi / count
    lines = np.stack([np.cos(angles), np.sin(angles)], 1)
    ys, xs = np.divmod(np.flatnonzero(hole), hole.shape[1])
    ends, lengths = _cast(clearance, xs, ys, lines)

    # Far fewer pixels end a ray than there are rays, so the ends are numbered and described once.
    is_end = np.zeros(hole.size + 1, bool)
    is_end[ends] = True
    rim = np.flatnonzero(is_end[:-1])
    rim_number = np.empty(hole.size + 1, np.int32)
    rim_number[rim], rim_number[-1] = np.arange(len(rim)), -1
    inner = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=0)
    saliency = _saliency(features, inner, rim, lines)
    saliency *= (1 + _LEVEL * lines[:, 0] ** 16 + _UPRIGHT * lines[:, 1] ** 16).astype(np.float32)
    guess = np.zeros((*hole.shape, 5), np.float32)
    guess[ys, xs] = _weigh(features.reshape(-1, 4)[rim], saliency, rim_number[ends], lengths)
    return guess


@kernel
def _cast(clearance: Array, xs: Array, ys: Array, lines: Array) -> tuple[Array, Array]:
    """For each pixel and each way along each line: the first known pixel (its flat index, or -1), and how far."""
    height, width = clearance.shape
    ends = np.empty((len(xs), 2 * len(lines)), np.int32)
    lengths = np.empty((len(xs), 2 * len(lines)), np.float32)
    flying = np.empty(2 * len(lines), np.uint64)
    for pixel in range(len(xs)):
        count = len(flying)
        for ray in range(count):
            flying[ray], lengths[pixel, ray] = ray, max(clearance[ys[pixel], xs[pixel]] - 0.5, 1.0)
        # Rays take their steps in turn and without branches, so that the processor can overlap them.
        while count:
            still = 0
            for k in range(count):
                ray = flying[k]
                length = lengths[pixel, ray] * (1 - 2 * np.int64(ray & np.uint64(1)))
                x = xs[pixel] + 0.5 + length * lines[ray >> np.uint64(1), 0]
                y = ys[pixel] + 0.5 + length * lines[ray >> np.uint64(1), 1]
                inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
                row, column = int(y) * inside, int(x) * inside
                step = clearance[np.uint64(row), np.uint64(column)] * inside
                ends[pixel, ray] = (row * width + column + 1) * inside - 1
                lengths[pixel, ray] += max(step - 0.5, 1.0) * (step > 0)
                flying[np.uint64(still)] = ray
                still += step > 0
            count = still
    return ends, lengths


@kernel
def _saliency(features: Array, inner: Array, rim: Array, lines: Array) -> Array:
    """For each rim pixel and line: the structure tensor's energy across the line, over that along it."""
    height, width = inner.shape
    saliency = np.empty((len(rim), len(lines)), np.float32)
    for pixel in range(len(rim)):
        row, column = divmod(rim[pixel], width)
        xx = xy = yy = 0.0
        for y in range(max(row - _RADIUS, 0), min(row + _RADIUS + 1, height)):
            for x in range(max(column - _RADIUS, 0), min(column + _RADIUS + 1, width)):
                if inner[y, x]:
                    weight = 0.1 / (1 + ((x - column) ** 2 + (y - row) ** 2) / (_RADIUS**2 / 2)) ** 2
                    up, down, left, right = np.uint64(y - 1), np.uint64(y + 1), np.uint64(x - 1), np.uint64(x + 1)
                    for c in range(3):
                        rising = features[up, right, c] - features[down, left, c]
                        falling = features[down, right, c] - features[up, left, c]
                        # Scharr's weights: with plain differences, slanted edges point the wrong way.
                        dx = (3 * (falling + rising) + 10 * (features[y, right, c] - features[y, left, c])) / 32
                        dy = (3 * (falling - rising) + 10 * (features[down, x, c] - features[up, x, c])) / 32
                        xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
        for line in range(len(lines)):
            u, v = lines[line, 0], lines[line, 1]
            along = xx * u * u + 2 * xy * u * v + yy * v * v
            saliency[pixel, line] = (xx + yy - along + _FLAT) / (along + _FLAT)
    return saliency


@kernel
def _weigh(rim_features: Array, saliency: Array, ends: Array, lengths: Array) -> Array:
    """Combine what each pixel sees, favouring what is near, lies along an edge, and is seen at both ends of a line."""
    count, rays = ends.shape
    guess = np.zeros((count, 5), np.float32)
    seen, trust, weight = np.empty((4, rays), np.float32), np.empty(rays, np.float32), np.empty(rays, np.float32)
    for pixel in range(count):
        for ray in range(rays):
            end = ends[pixel, ray]
            trust[ray] = saliency[end, ray // 2] / lengths[pixel, ray] ** 2 if end >= 0 else 0
            for c in range(4):
                seen[c, ray] = rim_features[end, c] if end >= 0 else 0
        total = 0.0
        for ray in range(0, rays, 2):
            discord = _ONE_ENDED
            if ends[pixel, ray] >= 0 and ends[pixel, ray + 1] >= 0:
                discord = 0.0
                for c in range(3):
                    discord += (seen[c, ray] - seen[c, ray + 1]) ** 2
            trust[ray] /= discord + _AGREEMENT
            trust[ray + 1] /= discord + _AGREEMENT
            total += trust[ray] + trust[ray + 1]
        if total > 0:
            _median(seen, trust, weight, guess[pixel])
        else:
            guess[pixel, 4] = _UNSEEN
    return guess


@kernel
def _median(seen: Array, trust: Array, weight: Array, out: Array) -> None:
    """The weighted mean, then Weiszfeld's steps towards the median, because a mean of sky and sea is neither.

    The four features and the variance round them go into `out`. `weight` is scratch space.
    """
    total = spread = np.float32(0)
    for ray in range(len(trust)):
        weight[ray] = trust[ray]
        total += trust[ray]
    mass = total
    for _ in range(1 + _MEDIAN_STEPS):
        for c in range(4):
            value = np.float32(0)
            for ray in range(len(trust)):
                value += weight[ray] * seen[c, ray]
            out[c] = value / mass
        red, green, blue = out[0], out[1], out[2]
        mass = spread = np.float32(0)
        for ray in range(len(trust)):
            distance = (seen[0, ray] - red) ** 2 + (seen[1, ray] - green) ** 2 + (seen[2, ray] - blue) ** 2
            weight[ray] = trust[ray] / np.sqrt(distance + np.float32(_SAME_COLOUR))
            mass += weight[ray]
            spread += trust[ray] * distance
    out[4] = spread / total
