"""Give copied pixels the photo's grain: add its own where they are smoother, and calm theirs where they are noisier."""

from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.blend.probes import BLOCK, SIDE, Probes
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import blur, grey_of, mean_square, quantile, weighted

_PLAINEST = 0.35  # the share of the rim that is taken to show nothing but grain
_ALIKE, _UNSEEN = 2, (0.6 / 255) ** 2  # two grains whose energies differ by less than this factor and term pass
_TILE, _SAMPLES = 192, 6


@dataclass(frozen=True)
class Grain:
    lack: Array  # a coarse map over the window of the energy that the layer lacks; negative where it has too much
    wanted: float  # the photo's typical energy
    tile: Array | None  # seamless noise like the photo's, with an energy of 1

    def applied(self, pixels: Array, lack: Array, box: Box) -> Array:
        """The float `pixels` of `box`, given the lack at each."""
        if lack.min() < 0:
            fine = _fine(pixels)
            energy = blur(mean_square(fine), 2) + np.float32(1e-9)
            # An edge has far more energy than the surplus, and keeps nearly all of it.
            kept = np.maximum(energy + 1.3 * np.minimum(lack, 0), np.minimum(energy, self.wanted))
            pixels = pixels + weighted(fine, np.sqrt(kept / energy) - 1)
        if self.tile is not None:
            noise = self.tile.take(range(box.top, box.bottom), 0, mode="wrap")
            noise = noise.take(range(box.left, box.right), 1, mode="wrap")
            unclipped = np.minimum(np.abs(1 - grey_of(pixels)) * 30, 1)
            pixels = pixels + weighted(noise, np.sqrt(np.maximum(lack, 0)) * unclipped)
        return pixels


def fit_grain(probes: Probes) -> Grain | None:
    """How the grain of the layer differs from the photo's, if it does."""
    ours, theirs = (probes.blocks(mean_square(_fine(pixels))) for pixels in (probes.ours, probes.theirs))
    brightness = probes.blocks(grey_of(probes.theirs))
    usable = probes.usable & (np.abs(1 - brightness) > 0.02)  # a burnt-out sky has no grain
    if usable.sum() < 4:
        return None
    busy = np.where(usable, ours + theirs, np.inf)
    plain = busy <= quantile(busy[usable], _PLAINEST)
    our_level, their_level = ours[plain].mean(), theirs[plain].mean()
    # Each probe's own plainest blocks, unless they are so busy that they must be texture.
    own = (busy <= 1.5 * busy.min(1, keepdims=True)) & (busy < 4 * (our_level + their_level) + _UNSEEN)
    counts = own.sum(1)
    ours_here, theirs_here = ((energy * own).sum(1) / np.maximum(counts, 1) for energy in (ours, theirs))
    differs = np.maximum(ours_here, theirs_here) > _ALIKE * np.minimum(ours_here, theirs_here) + _UNSEEN
    lack = blur(probes.field((theirs_here - ours_here) * differs, counts / (counts + 2)), 0.8)
    if np.abs(lack).max() < _UNSEEN:
        return None
    tile = _noise_like(probes.theirs, np.argsort(busy, None)[: usable.sum()]) if lack.max() > 0 else None
    return Grain(lack, float(their_level), tile)


def _fine(pixels: Array) -> Array:
    return pixels - blur(pixels, 1.5)


def _noise_like(probed: Array, plainest_first: Array) -> Array:
    """White noise filtered by plain blocks of the photo has their size of grain, and their colour."""
    fine, rng, channels = probed - blur(probed, 2.5), np.random.default_rng(0), probed.shape[2]
    tile = np.zeros((_TILE + 2 * BLOCK, _TILE + 2 * BLOCK, channels), np.float32)
    for block in plainest_first[len(plainest_first) // 8 :][:_SAMPLES]:
        row, column = divmod(int(block), SIDE // BLOCK)
        sample = fine[row * BLOCK : (row + 1) * BLOCK, column * BLOCK : (column + 1) * BLOCK]
        white = np.pad(rng.standard_normal((_TILE, _TILE), np.float32), BLOCK, "wrap")
        tile += np.dstack([cv2.filter2D(white, -1, plane - plane.mean()) for plane in np.moveaxis(sample, 2, 0)])
    tile = tile[BLOCK:-BLOCK, BLOCK:-BLOCK]
    return tile / (np.sqrt(mean_square(_fine(tile)).mean()) + np.float32(1e-9))
