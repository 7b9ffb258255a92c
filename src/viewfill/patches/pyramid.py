"""The picture round a hole as patches see it, at each scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.patches.job import Job
from viewfill.patches.lattice import Lattice
from viewfill.patches.working_copy import masked

_FEWEST_SOURCES = 16
_SOURCE_SHARE = 0.05  # patches are too large if fewer than this many fit for each usable pixel


@dataclass(frozen=True)
class Level:
    """The picture at one scale, and the nodes to be solved there."""

    scale: int  # the finest level's pixels to one of these
    features: Array  # HxWx4 float32: three of colour, one of texture. The hole holds the latest estimate.
    known: Mask
    hole: Mask
    lattice: Lattice
    sources: Mask  # the top left corners of the patches that may be copied

    @property
    def runs(self) -> Array:
        """The features as H x 4W, which is how the kernels take them."""
        return self.features.reshape(len(self.features), -1)


def build(work: Job, axes: Array, gaps: list[int], extent: tuple[int, ...], texture_weight: float) -> list[Level]:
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
        levels.append(Level(1 << index, features, known, hole, lattice, sources))
    return levels


def colour_axes(work: Job) -> Array:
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
    grey = cv2.transform(colours, np.full((1, 3), 1 / 3, np.float32))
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
