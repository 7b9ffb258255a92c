"""The MRF's graph: patches half a patch apart, wherever they touch the hole."""

from dataclasses import dataclass

import numpy as np

from viewfill.arrays import Array, Mask


@dataclass(frozen=True)
class Lattice:
    """Nodes are numbered in reading order."""

    gap: int
    grid: Array  # the node whose patch starts at (column * gap, row * gap), or -1
    corners: Array  # Nx2 (x, y) of each patch's top left pixel

    @classmethod
    def over(cls, hole: Mask, gap: int) -> "Lattice":
        """The lattice over a hole whose array holds a whole number of gaps, at least two, each way."""
        height, width = hole.shape
        cells = hole.reshape(height // gap, gap, width).any(1).reshape(height // gap, width // gap, gap).any(2)
        touching = cells[:-1, :-1] | cells[:-1, 1:] | cells[1:, :-1] | cells[1:, 1:]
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

    def box(self) -> tuple[slice, slice]:
        """The rows and columns that the patches cover."""
        (left, top), (right, bottom) = self.corners.min(0), self.corners.max(0) + self.size
        return slice(top, bottom), slice(left, right)

    def doubled(self) -> "Lattice":
        """The same patches at twice the resolution."""
        return Lattice(2 * self.gap, self.grid, 2 * self.corners)
