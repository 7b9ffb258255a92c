"""Chosen patches, and the two ways of laying them down: averaged, or cut along seams."""

from dataclasses import dataclass

import numpy as np

from viewfill.arrays import Array
from viewfill.kernels import kernel
from viewfill.patches.lattice import Lattice

_INDEX = np.uint64


@dataclass(frozen=True)
class Mosaic:
    """A source patch for each node, and the shift that suits its colour to its new place."""

    lattice: Lattice
    sources: Array  # Nx2 (x, y) of top left corners
    shifts: Array  # NxC float32

    def doubled(self) -> "Mosaic":
        """The same patches at twice the resolution."""
        return Mosaic(self.lattice.doubled(), 2 * self.sources, self.shifts)

    def average(self, pixels: Array) -> Array:
        """Over the lattice's box, the mean of the overlapping patches, each fading towards its edges."""
        rows, columns = self.lattice.box()
        size, channels = self.lattice.size, pixels.shape[2]
        total = np.zeros((rows.stop - rows.start, columns.stop - columns.start, channels), np.float32)
        fade = np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size) ** 2
        corners = self.lattice.corners - (columns.start, rows.start)
        weight = np.zeros(total.shape[:2], np.float32)
        _accumulate(
            pixels.reshape(len(pixels), -1),
            self.sources,
            self.shifts,
            corners,
            fade,
            total.reshape(len(total), -1),
            weight,
        )
        total /= np.maximum(weight, 1e-12)[..., None]
        return total

    def cut(self, features: Array) -> Array:
        """Over the lattice's box, the node that owns each pixel, or -1. Seams run where patches agree."""
        rows, columns = self.lattice.box()
        gap = self.lattice.gap
        grid = self.lattice.grid[
            rows.start // gap : rows.stop // gap - 1, columns.start // gap : columns.stop // gap - 1
        ]
        offsets = self.sources - self.lattice.corners + (columns.start, rows.start)
        owners = np.full((rows.stop - rows.start, columns.stop - columns.start), -1, np.int32)
        _quilt(features, np.ascontiguousarray(grid), offsets, gap, owners)
        return owners


@kernel
def _accumulate(
    pixels: Array, sources: Array, shifts: Array, corners: Array, fade: Array, total: Array, weight: Array
) -> None:
    size, channels = len(fade), shifts.shape[1]
    shift, across = np.empty(size * channels, np.float32), np.empty(size * channels, np.float32)
    for node in range(len(corners)):
        for column in range(size):
            for channel in range(channels):
                shift[column * channels + channel] = shifts[node, channel]
                across[column * channels + channel] = fade[column]
        left, start = _INDEX(corners[node, 0]), _INDEX(sources[node, 0] * channels)
        for row in range(size):
            y, source_y, down = _INDEX(corners[node, 1] + row), _INDEX(sources[node, 1] + row), fade[row]
            for i in range(_INDEX(size * channels)):
                total[y, left * _INDEX(channels) + i] += down * across[i] * (pixels[source_y, start + i] + shift[i])
            for i in range(_INDEX(size)):
                weight[y, left + i] += down * fade[i]


@kernel
def _quilt(features: Array, grid: Array, offsets: Array, gap: int, owners: Array) -> None:
    """Join each row of patches into a strip along upright seams, then each strip to those above along a level one."""
    width = owners.shape[1]
    strip = np.empty((2 * gap, width), np.int32)
    cost, seam = np.empty((width + 2 * gap, gap), np.float32), np.empty(width + 2 * gap, np.int64)
    for row in range(grid.shape[0]):
        top = row * gap
        strip[:] = -1
        for column in range(grid.shape[1]):
            node, left = grid[row, column], column * gap
            if node < 0:
                continue
            previous = strip[0, left]
            for y in range(2 * gap):
                for x in range(gap):
                    cost[y, x] = _difference(features, offsets, previous, node, left + x, top + y)
            _cheapest_path(cost, 2 * gap, seam)
            for y in range(2 * gap):
                for x in range(seam[y] if previous >= 0 else 0, 2 * gap):
                    strip[y, left + x] = node
        for x in range(width):
            for y in range(gap):
                cost[x, y] = _difference(features, offsets, owners[top + y, x], strip[y, x], x, top + y)
        _cheapest_path(cost, width, seam)
        for x in range(width):
            if strip[0, x] >= 0:
                for y in range(seam[x] if owners[top, x] >= 0 else 0, 2 * gap):
                    owners[top + y, x] = strip[y, x]


@kernel
def _difference(features: Array, offsets: Array, a: np.int32, b: np.int32, x: int, y: int) -> float:
    total = 0.0
    if a >= 0 and b >= 0:
        ax, ay, bx, by = x + offsets[a, 0], y + offsets[a, 1], x + offsets[b, 0], y + offsets[b, 1]
        for channel in range(3):
            total += (features[_INDEX(ay), _INDEX(ax), channel] - features[_INDEX(by), _INDEX(bx), channel]) ** 2
    return total


@kernel
def _cheapest_path(cost: Array, length: int, path: Array) -> None:
    """Dynamic programming down the first `length` rows of `cost`, one column sideways a row at most."""
    last = cost.shape[1] - 1
    for row in range(length):
        for i in range(last + 1):
            cost[row, i] += 1e-5 * abs(2 * i - last) / (last + 1)  # all else being equal, keep to the middle
            if row:
                cost[row, i] += min(cost[row - 1, max(i - 1, 0)], cost[row - 1, i], cost[row - 1, min(i + 1, last)])
    low, high = 0, last
    for row in range(length - 1, -1, -1):
        path[row] = low
        for i in range(low + 1, high + 1):
            if cost[row, i] < cost[row, path[row]]:
                path[row] = i
        low, high = max(path[row] - 1, 0), min(path[row] + 1, last)
