"""Chosen patches, and the two ways of laying them down: averaged, or cut along seams."""

from dataclasses import dataclass

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.patches.lattice import Lattice, patches_at
from viewfill.patches.recipe import Recipe
from viewfill.patches.seams import quilt
from viewfill.runtime.kernels import INDEX, kernel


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
        quilt(features, grid.astype(np.int32), np.ascontiguousarray(self.offsets + box[:2]), gap, owners)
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
