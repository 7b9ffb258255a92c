"""A first guess at the hole: interpolation along the edges that run into it."""

import cv2
import numpy as np

from viewfill.arrays import Array, Mask
from viewfill.filters import distance_to
from viewfill.kernels import kernel

_FEWEST_LINES, _MOST_LINES = 8, 24  # through each pixel: the deeper the hole, the finer the angles must be
_FLAT = 1e-6  # squared gradients below this are noise, and point nowhere
_AGREEMENT = 0.005  # the squared difference in colour at which two sightings begin to disagree
_RADIUS = 3  # of the neighbourhood that gives a rim pixel its direction
_MEDIAN_STEPS = 2
_UNSEEN = 1e3  # the variance where no line meets a known pixel


def first_guess(features: Array, known: Mask, hole: Mask) -> Array:
    """HxWx5: in the hole, the four guessed features and the variance of their colour. Zero elsewhere."""
    clearance = distance_to(known)
    count = 4 * int(np.clip(clearance[hole].max(), _FEWEST_LINES, _MOST_LINES) / 4 + 0.75)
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
    seen, trust = np.empty((4, rays), np.float32), np.empty(rays, np.float32)
    one, agreement, softening = np.float32(1), np.float32(_AGREEMENT), np.float32(_AGREEMENT / 5)
    for pixel in range(count):
        for ray in range(rays):
            end = ends[pixel, ray]
            trust[ray] = saliency[end, ray // 2] if end >= 0 else 0
            for c in range(4):
                seen[c, ray] = rim_features[end, c] if end >= 0 else 0
        total = np.float32(0)
        for ray in range(rays):
            discord = 6 * agreement
            if ends[pixel, ray ^ 1] >= 0:
                discord = (
                    (seen[0, ray] - seen[0, ray ^ 1]) ** 2
                    + (seen[1, ray] - seen[1, ray ^ 1]) ** 2
                    + (seen[2, ray] - seen[2, ray ^ 1]) ** 2
                )
            trust[ray] /= lengths[pixel, ray] ** 2 * (np.float32(discord) + agreement)
            total += trust[ray]
        if total == 0:
            guess[pixel, 4] = _UNSEEN
            continue
        # The mean, then Weiszfeld's steps towards the median: a mean of sky and sea is neither.
        red = green = blue = rough = spread = np.float32(0)
        for step in range(1 + _MEDIAN_STEPS):
            mass = r = g = b = e = spread = np.float32(0)
            for ray in range(rays):
                distance = (seen[0, ray] - red) ** 2 + (seen[1, ray] - green) ** 2 + (seen[2, ray] - blue) ** 2
                weight = trust[ray] * (one / np.sqrt(distance + softening) if step else one)
                mass, spread = mass + weight, spread + trust[ray] * distance
                r, g, b, e = (
                    r + weight * seen[0, ray],
                    g + weight * seen[1, ray],
                    b + weight * seen[2, ray],
                    e + weight * seen[3, ray],
                )
            red, green, blue, rough = r / mass, g / mass, b / mass, e / mass
        guess[pixel, 0], guess[pixel, 1], guess[pixel, 2], guess[pixel, 3] = red, green, blue, rough
        guess[pixel, 4] = spread / total
    return guess
