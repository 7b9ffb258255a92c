"""Chosen patches, and the two ways of laying them down: averaged, or cut along seams as in image quilting."""

from dataclasses import dataclass

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.patches.pyramid import Lattice, patches_at
from viewfill.patches.recipe import Recipe
from viewfill.runtime.kernels import INDEX, kernel

_CENTRING = 1e-5  # all else being equal, a seam keeps to the middle of its overlap


@dataclass(frozen=True)
class Mosaic:
    """A source patch for each node, and the shift that suits its colour to its new place."""

    lattice: Lattice
    sources: Array  # Nx2 (x, y) of top left corners
    shifts: Array  # NxC float32

    @classmethod
    def fitted(cls, features: Array, weights: Array, lattice: Lattice, sources: Array, recipe: Recipe) -> "Mosaic":
        """Shift each source's mean colour towards that of the pixels it lands on."""
        count, corners, size = len(sources), lattice.corners, lattice.size
        if not recipe.max_shift:
            return cls(lattice, sources, np.zeros((count, 4), np.float32))
        weight = patches_at(weights, corners, size).reshape(count, 1, -1)
        weight /= weight.sum(2, keepdims=True) + np.float32(1e-2)
        difference = (patches_at(features, corners, size) - patches_at(features, sources, size)).reshape(count, -1, 4)
        shifts = (weight @ difference)[:, 0]
        shifts[:, 3] = 0
        unexplained = ((weight @ np.square(difference))[:, 0] - np.square(shifts))[:, :3].sum(1, keepdims=True)
        return cls(
            lattice, sources, np.clip(shifts / (1 + unexplained / recipe.misfit), -recipe.max_shift, recipe.max_shift)
        )

    @property
    def offsets(self) -> Array:
        """Nx2: from each node to its source."""
        return self.sources - self.lattice.corners

    def recoloured(self, axes: Array) -> "Mosaic":
        """With its shifts taken from features back to the picture's channels, given `pyramid.colour_axes`."""
        return Mosaic(self.lattice, self.sources, np.ascontiguousarray(self.shifts[:, :3] @ np.linalg.pinv(axes).T))

    def doubled(self) -> "Mosaic":
        """The same patches at twice the resolution."""
        return Mosaic(self.lattice.doubled(), 2 * self.sources, self.shifts)

    def average(self, pixels: Array) -> tuple[Array, Mask]:
        """Over the lattice's box: the mean of the patches, each fading towards its edges, and where there are any."""
        box, size, channels = self.lattice.box, self.lattice.size, pixels.shape[2]
        total, weight = np.zeros((*box.size[::-1], channels), np.float32), np.zeros(box.size[::-1], np.float32)
        fade = np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size) ** 2
        sources, corners = (np.ascontiguousarray(array) for array in (self.sources, self.lattice.corners - box[:2]))
        runs = total.reshape(len(total), -1)
        _accumulate(pixels.reshape(len(pixels), -1), sources, corners, self.shifts, fade, runs, weight)
        # Where four patches overlap, their fades add up to one already.
        partial = np.flatnonzero((weight > 0) & (weight < 0.9999))
        total.reshape(-1, channels)[partial] /= weight.ravel()[partial, None]
        return total, weight > 0

    def cut(self, features: Array) -> Array:
        """Over the lattice's box, the node that owns each pixel, or -1. Seams run where patches agree."""
        box, gap = self.lattice.box, self.lattice.gap
        grid = self.lattice.grid[box.top // gap : box.bottom // gap - 1, box.left // gap : box.right // gap - 1]
        owners = np.full(box.size[::-1], -1, np.int32)
        _quilt(features, grid.astype(np.int32), np.ascontiguousarray(self.offsets + box[:2]), gap, owners)
        return owners


@kernel
def _accumulate(
    pixels: Array, sources: Array, corners: Array, shifts: Array, fade: Array, total: Array, weight: Array
) -> None:
    size, channels = len(fade), shifts.shape[1]
    shift, across = np.empty(size * channels, np.float32), np.empty(size * channels, np.float32)
    for node in range(len(corners)):
        for column in range(size):
            for channel in range(channels):
                shift[column * channels + channel] = shifts[node, channel]
                across[column * channels + channel] = fade[column]
        left, start = INDEX(corners[node, 0]), INDEX(sources[node, 0] * channels)
        for row in range(size):
            y, source_y, down = INDEX(corners[node, 1] + row), INDEX(sources[node, 1] + row), fade[row]
            for i in range(INDEX(size * channels)):
                total[y, left * INDEX(channels) + i] += down * across[i] * (pixels[source_y, start + i] + shift[i])
            for i in range(INDEX(size)):
                weight[y, left + i] += down * fade[i]


@kernel
def _quilt(features: Array, grid: Array, offsets: Array, gap: int, owners: Array) -> None:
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
