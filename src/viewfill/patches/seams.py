"""Cut overlapping patches along the paths where they differ least, as in image quilting."""

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.runtime.kernels import INDEX, kernel

_CENTRING = 1e-5  # all else being equal, a seam keeps to the middle of its overlap


@kernel
def quilt(features: Array, grid: Array, offsets: Array, gap: int, owners: Array) -> None:
    """Join each row of patches into a strip along upright seams, then each strip to those above along level ones.

    Pixel (x, y) of node n's patch is `features` at (x, y) + `offsets[n]`. The winning nodes go into `owners`.
    """
    width = owners.shape[1]
    strip = np.empty((2 * gap, width), np.int32)
    cost, seam = np.empty((width, gap), np.float32), np.empty(width, np.int64)
    for row in range(grid.shape[0]):
        top, start = row * gap, -1
        for column in range(grid.shape[1]):
            node, left = grid[row, column], column * gap
            if node < 0:
                continue
            joined = start >= 0
            if joined:
                for y in range(2 * gap):
                    for x in range(gap):
                        cost[y, x] = _difference(features, offsets, grid[row, column - 1], node, left + x, top + y)
                _cheapest_path(cost, 2 * gap, seam)
            else:
                start = left
            for y in range(2 * gap):
                for x in range(seam[y] if joined else 0, 2 * gap):
                    strip[y, left + x] = node
            if column + 1 < grid.shape[1] and grid[row, column + 1] >= 0:
                continue

            # The strip ends here.
            stop = left + 2 * gap
            for x in range(start, stop):
                for y in range(gap):
                    cost[x - start, y] = _difference(features, offsets, owners[top + y, x], strip[y, x], x, top + y)
            _cheapest_path(cost, stop - start, seam)
            for x in range(start, stop):
                for y in range(seam[x - start] if owners[top, x] >= 0 else 0, 2 * gap):
                    owners[top + y, x] = strip[y, x]
            start = -1


@kernel
def _difference(features: Array, offsets: Array, a: int, b: int, x: int, y: int) -> float:
    total = 0.0
    if a >= 0 and b >= 0:
        ax, ay, bx, by = x + offsets[a, 0], y + offsets[a, 1], x + offsets[b, 0], y + offsets[b, 1]
        for channel in range(3):
            total += (features[INDEX(ay), INDEX(ax), channel] - features[INDEX(by), INDEX(bx), channel]) ** 2
    return total


@kernel
def _cheapest_path(cost: Array, length: int, path: Array) -> None:
    """Dynamic programming down the first `length` rows of `cost`, one column sideways a row at most."""
    last = cost.shape[1] - 1
    for row in range(length):
        for i in range(last + 1):
            cost[row, i] += _CENTRING * abs(2 * i - last) / (last + 1)
            if row:
                cost[row, i] += min(cost[row - 1, max(i - 1, 0)], cost[row - 1, i], cost[row - 1, min(i + 1, last)])
    low, high = 0, last
    for row in range(length - 1, -1, -1):
        path[row] = low
        for i in range(low + 1, high + 1):
            if cost[row, i] < cost[row, path[row]]:
                path[row] = i
        low, high = max(path[row] - 1, 0), min(path[row] + 1, last)
