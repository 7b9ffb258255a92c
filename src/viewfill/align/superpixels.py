"""Cut a picture into small superpixels that follow its edges (SLIC superpixels)."""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.runtime.kernels import kernel

_ROUNDS = 3


@dataclass(frozen=True)
class Superpixels:
    """A picture's superpixels, numbered row by row on a grid, and the borders between them."""

    labels: Array  # each pixel's superpixel
    columns: int  # of the grid
    colours: Array  # each superpixel's mean, in Lab
    first: Array  # the two superpixels of each border; first < second
    second: Array
    # Every pair of neighbouring pixels in different superpixels: their flat indices, their border, their Lab distance.
    here: Array
    there: Array
    border: Array
    step: Array

    def __len__(self) -> int:
        return len(self.colours)


def superpixels_of(rgb: Array, side: int) -> Superpixels:
    """Superpixels about `side` pixels across."""
    height, width = rgb.shape[:2]
    lab = cv2.transform(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32), np.diag([1, 1.3, 1.3]))
    grid = max(round(width / side), 1), max(round(height / side), 1)
    features = np.empty((5, height, width), np.float32)
    features[:3] = np.moveaxis(lab, 2, 0) * (weight := side / 20)
    features[3], features[4] = np.arange(width), np.arange(height)[:, None]
    centres = np.stack([cv2.resize(plane, grid, interpolation=cv2.INTER_AREA).ravel() for plane in features], 1)
    labels = _cluster(features, centres, side)

    flat, colours = labels.ravel(), lab.reshape(-1, 3)
    across = np.flatnonzero(np.diff(labels, axis=1, append=labels[:, -1:]) != 0)
    down = np.flatnonzero(labels[1:] != labels[:-1])
    here, there = np.concatenate([across, down]), np.concatenate([across + 1, down + width])
    ours, theirs = flat[here], flat[there]
    keys = np.minimum(ours, theirs).astype(np.int64) * len(centres) + np.maximum(ours, theirs)
    pairs, border = np.unique(keys, return_inverse=True)
    change = colours.take(here, 0) - colours.take(there, 0)
    step = np.sqrt(np.einsum("ij,ij->i", change, change))
    return Superpixels(
        labels, grid[0], centres[:, :3] / weight, *np.divmod(pairs, len(centres)), here, there, border, step
    )


def sum_by(group: Array, count: int, weight: Array, values: Array) -> Array:
    """The weighted sum of the rows of `values` in each of `count` groups."""
    return _sum_by(np.asarray(group, np.int32), count, np.asarray(weight, float), np.ascontiguousarray(values, float))


@kernel
def _sum_by(group: Array, count: int, weight: Array, values: Array) -> Array:
    sums = np.zeros((count, values.shape[1]))
    for row in range(len(group)):
        for column in range(values.shape[1]):
            sums[np.uint32(group[row]), column] += weight[row] * values[row, column]
    return sums


@kernel
def _cluster(features: Array, centres: Array, reach: int) -> Array:
    """K-means in which a centre only competes for pixels within `reach`. Moves `centres` to the final means."""
    _, height, width = features.shape
    labels = np.zeros((height, width), np.int32)
    nearest = np.empty((height, width), np.float32)
    for _ in range(_ROUNDS):
        nearest[:] = 1e30
        for label in range(len(centres)):
            c0, c1, c2, cx, cy = centres[label]
            left, right = max(int(cx) - reach, 0), min(int(cx) + reach + 1, width)
            for y in range(max(int(cy) - reach, 0), min(int(cy) + reach + 1, height)):
                for x in range(np.uint32(left), np.uint32(right)):  # unsigned, so that the loop is vectorised
                    distance = (features[0, y, x] - c0) ** 2 + (features[1, y, x] - c1) ** 2
                    distance += (features[2, y, x] - c2) ** 2
                    distance += (features[3, y, x] - cx) ** 2 + (features[4, y, x] - cy) ** 2
                    labels[y, x] = label if distance < nearest[y, x] else labels[y, x]
                    nearest[y, x] = min(distance, nearest[y, x])
        sums = np.zeros((len(centres), 6), np.float32)
        for y in range(height):
            for x in range(width):
                for channel in range(5):
                    sums[labels[y, x], channel] += features[channel, y, x]
                sums[labels[y, x], 5] += 1
        for label in range(len(centres)):
            if sums[label, 5]:
                for channel in range(5):
                    centres[label, channel] = sums[label, channel] / sums[label, 5]
    return labels
