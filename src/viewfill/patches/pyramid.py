"""The picture round a hole as patches see it: how many scales, their features, and the lattice of nodes on each."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import grey_of
from viewfill.patches.crop import Crop, masked
from viewfill.patches.recipe import Recipe

_FEWEST_SOURCES = 16
_SOURCE_SHARE = 0.05  # patches are too large if fewer than this many fit for each usable pixel

_COARSE_GAP, _FINE_GAP, _THIN_GAP = 2, 4, 3
_SHALLOW = 11  # in pixels of depth: a level sees across such a hole, and needs no coarser one,
_SHALLOWEST = 4  # but a long hole is reduced further, down to this,
_COARSE_NODES = 500  # until it has no more than this many nodes
_NARROW = 32  # a shallower hole may have more nodes, lest its patches be as wide as it is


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


@dataclass(frozen=True)
class Level:
    """The picture at one scale, and the nodes to be solved there."""

    scale: int  # the finest level's pixels to one of these
    features: Array  # HxWx4 float32: three of colour, one of texture. The hole holds the latest estimate.
    known: Mask
    usable: Mask
    hole: Mask
    lattice: Lattice
    sources: Mask  # the top left corners of the patches that may be copied

    @property
    def grey(self) -> Array:
        return cv2.transform(self.features, np.array([[1, 1, 1, 0]], np.float32) / 3)

    @property
    def runs(self) -> Array:
        """The features as H x 4W, which is how the kernels take them."""
        return self.features.reshape(len(self.features), -1)


def build(work: Crop, axes: Array, gaps: list[int], extent: tuple[int, ...], texture_weight: float) -> list[Level]:
    """A level for each gap, finest first, as far as there are patches to copy. `extent` is the unpadded shape."""
    known, usable, hole = work.known, work.usable, work.hole
    colours = work.pixels if work.pixels.shape[2] == 3 else work.pixels @ axes.T
    features = _describe(colours, known, texture_weight)
    levels: list[Level] = []
    for index, gap in enumerate(gaps):
        if index:
            features, coverage = halve_within(features, known)
            known, usable = coverage >= 3, _halve_usable(usable, 2 * gap)
            features = masked(features, known)
            hole = (_quarters(hole) > 0) & ~known
        sources = _whole_patches(usable, 2 * gap)
        while gap > 1 and np.count_nonzero(sources) <= _SOURCE_SHARE * np.count_nonzero(usable):
            gap //= 2
            sources = _whole_patches(usable, 2 * gap)
        if not hole.any() or np.count_nonzero(sources) < (_FEWEST_SOURCES if index else 1):
            break
        lattice = Lattice.over(hole, gap, -(-extent[1] >> index), -(-extent[0] >> index))
        levels.append(Level(1 << index, features, known, usable, hole, lattice, sources))
    return levels


def colour_axes(work: Crop) -> Array:
    """3xC: the directions in which colours are compared. Of more than three channels, the principal three."""
    channels = work.pixels.shape[2]
    if channels <= 3:
        return np.eye(3, channels, dtype=np.float32) * np.float32(np.sqrt(3 / channels))
    known = np.flatnonzero(work.known)
    colours = work.pixels.reshape(-1, channels)[known[:: len(known) // 4096 + 1]]
    colours -= colours.sum(0) / max(len(colours), 1)
    return np.linalg.eigh(colours.T @ colours)[1][:, :-4:-1].T.astype(np.float32)


def halve_within(values: Array, mask: Mask) -> tuple[Array, Array]:
    """The mean of each 2x2 block's pixels within the mask, and their number. `values` must be zero outside it."""
    means, count = _halve(values), _quarters(mask)
    partial = np.flatnonzero((count > 0) & (count < 4))
    means.reshape(count.size, -1)[partial] *= np.float32(4) / count.ravel()[partial, None]
    return means, count


def _describe(colours: Array, known: Mask, texture_weight: float) -> Array:
    """Add gradient energy to three colour channels. Without it, a flat patch is the best match for any texture."""
    grey = grey_of(colours)
    inner = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8))
    energy = masked(np.abs(cv2.Laplacian(grey, cv2.CV_32F, scale=texture_weight / 2)), inner)
    count = np.maximum(cv2.boxFilter(inner, -1, (5, 5), normalize=False), 1)
    features = cv2.cvtColor(colours, cv2.COLOR_RGB2RGBA)
    features[..., 3] = masked(cv2.boxFilter(energy, -1, (5, 5), normalize=False) / count, known)
    return features


def _halve_usable(usable: Mask, size: int) -> Mask:
    """Wholly usable blocks, so that a coarse source is a fine one too. Among dense specks, mostly usable ones."""
    quarters = _quarters(usable)
    wholly, mostly = quarters == 4, quarters >= 3
    strict, lenient = (np.count_nonzero(_whole_patches(mask, size)) for mask in (wholly, mostly))
    return wholly if 2 * strict >= lenient else mostly


def _whole_patches(usable: Mask, size: int) -> Mask:
    box = np.ones((size, size), np.uint8)
    return cv2.erode(usable.view(np.uint8), box, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=0).view(
        bool
    )


def _quarters(mask: Mask) -> Array:
    return _halve(mask.view(np.uint8) * np.uint8(4))


def _halve(array: Array) -> Array:
    return cv2.resize(array, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def reduction(shape: tuple[int, ...], depth: float, recipe: Recipe) -> int:
    """By what power of two to shrink a window before matching. Thin holes and small patches need their pixels."""
    smallest = min(depth, recipe.patch_size or depth)
    factor = 1
    wanted = max(math.sqrt(shape[0] * shape[1] / recipe.working_pixels), recipe.reduction)
    while factor < wanted and smallest >= 2 * factor * recipe.least_reduced:
        factor *= 2
    return factor


def lattice_gaps(hole: Mask, depth: float, factor: int, recipe: Recipe) -> list[int]:
    """The gap at each level, finest first, in that level's pixels. `hole` and `depth` are reduced by `factor`."""
    if recipe.patch_size is not None:
        gap = max(min(recipe.patch_size / factor, *hole.shape) / 2, 1)
        return [round(gap / 2**level) for level in range(max(int(math.log2(gap / 3)), 0) + 1)]
    if depth <= _SHALLOW:
        return [_THIN_GAP]
    area = np.count_nonzero(hole)

    def nodes(level: int, gap: int) -> float:
        step = gap << level
        return area / step**2 * (1 + 1.5 * step / depth)  # the second term is for those astride the rim

    top = 1
    while depth / 2**top > (_SHALLOW if nodes(top, _COARSE_GAP) <= _COARSE_NODES else _SHALLOWEST):
        top += 1
    gaps, most = [_COARSE_GAP], recipe.max_nodes * (4 if depth < _NARROW else 1)
    for level in reversed(range(top)):
        gaps.insert(0, _FINE_GAP if nodes(level, _FINE_GAP) <= most else 2 * gaps[0])
    return gaps
