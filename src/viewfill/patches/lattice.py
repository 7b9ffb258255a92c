"""The MRF's graph: patches half a patch apart, wherever they touch the hole."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box


@dataclass(frozen=True)
class Lattice:
    """Nodes are numbered in reading order."""

    gap: int
    grid: Array  # the node whose patch starts at (column * gap, row * gap), or -1
    corners: Array  # Nx2 (x, y) of each patch's top left pixel

    @classmethod
    def over(cls, hole: Mask, gap: int, width: int, height: int) -> "Lattice":
        """The lattice over a hole in a picture of this size. The array must reach to the end of the last patch."""
        down, across = max(-(-height // gap), 2), max(-(-width // gap), 2)
        cells = cv2.dilate(hole.view(np.uint8), np.ones((2 * gap, 2 * gap), np.uint8), anchor=(0, 0))
        touching = cells[::gap, ::gap][: down - 1, : across - 1]
        rows, columns = np.nonzero(touching)
        grid = np.full(touching.shape, -1)
        grid[rows, columns] = np.arange(len(rows))
        return cls(gap, grid, np.stack([columns, rows], 1) * gap)

    @property
    def size(self) -> int:
        """The side of a patch."""
        return 2 * self.gap

    def node_at(self, corners: Array) -> Array:
        """The nodes at, or just above and left of, these (x, y); -1 where there is none."""
        columns, rows = np.moveaxis(corners // self.gap, -1, 0)
        height, width = self.grid.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return np.where(inside, self.grid.ravel().take(rows * width + columns, mode="clip"), -1)

    def neighbours(self) -> Array:
        """Nx8 nodes, or -1: right, below, left, above, then the diagonals."""
        steps = np.array([(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
        return self.node_at(self.corners[:, None] + steps * self.gap)

    def edges(self) -> Array:
        """Ex2: each node with the one to its right, then each with the one below."""
        after = self.node_at(self.corners + np.eye(2, dtype=int)[:, None] * self.gap)
        return np.stack([np.nonzero(after >= 0)[1], after[after >= 0]], 1)

    @cached_property
    def box(self) -> Box:
        """What the patches cover."""
        x, y = self.corners.T
        return Box(int(x.min()), int(y.min()), int(x.max()) + self.size, int(y.max()) + self.size)

    def doubled(self) -> "Lattice":
        """The same patches at twice the resolution."""
        return Lattice(2 * self.gap, self.grid, 2 * self.corners)


def patches_at(array: Array, corners: Array, size: int) -> Array:
    """Copies of the square patches with these top left (x, y)."""
    windows = sliding_window_view(array, (size, size, *array.shape[2:]))
    return windows[corners[:, 1], corners[:, 0]].reshape(len(corners), size, size, *array.shape[2:])
