"""Features for pictures taken the same way up. They match more often than SIFT's, at a twentieth of the cost."""

import cv2
import numpy as np

from viewfill.align.features import Features
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import scaled, size_of
from viewfill.imaging.filters import blur
from viewfill.runtime.kernels import kernel

_STEP = 1.4  # between scales
_SMALLEST_AREA = 100**2  # of the coarsest one
_CELL, _CELLS, _DIRECTIONS = 4, 3, 8  # a descriptor is 3x3 cells of 4 pixels, each with its slope in 8 directions
_PIXELS_A_FEATURE, _MOST_FEATURES = 100, 900  # at one scale
_FAINT = 10  # the strength of blobs that may be noise


def detect_upright(grey: Array) -> Features:
    """Blobs at each scale, described by the slopes round them."""
    levels = [blur(grey.astype(np.float32), 0.8)]
    while levels[-1].size > _SMALLEST_AREA * _STEP**2:
        levels.append(blur(cv2.resize(levels[-1], scaled(size_of(levels[-1]), 1 / _STEP)), 0.6))
    points, descriptors = [], []
    for level in levels:
        found = _blobs(level, min(level.size // _PIXELS_A_FEATURE, _MOST_FEATURES))
        descriptors.append(_describe(level, found))
        points.append((found + 0.5) * np.divide(size_of(grey), size_of(level)) - 0.5)
    return Features(np.vstack(points), np.vstack(descriptors))


def mirrored(features: Features) -> Features:
    """The descriptors that the same points would have in the picture flipped left to right."""
    cells = features.descriptors.reshape(-1, _CELLS, _CELLS, _DIRECTIONS)
    directions = (_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS
    return Features(features.points, cells[:, :, ::-1, directions].reshape(features.descriptors.shape))


def _blobs(level: Array, most: int) -> Array:
    """The (x, y) of the strongest peaks of the Hessian's determinant, to a fraction of a pixel."""
    smooth = blur(level, 1)
    strength = cv2.Sobel(smooth, -1, 2, 0) * cv2.Sobel(smooth, -1, 0, 2) - cv2.Sobel(smooth, -1, 1, 1) ** 2
    peaks = (strength >= cv2.dilate(strength, None)) & (strength > 1e-3)
    peaks[:3] = peaks[-3:] = peaks[:, :3] = peaks[:, -3:] = False
    at, steps = np.flatnonzero(peaks), np.array([1, level.shape[1]])
    # Against the blobs near it, or a busy corner would take all of the features and leave the plain parts none.
    usual, strength = blur(np.abs(strength), 8).ravel(), strength.ravel()
    at = at[np.argsort(-strength[at] / (usual[at] + _FAINT))[:most], None]
    before, here, after = strength[at - steps], strength[at], strength[at + steps]
    return np.hstack(np.divmod(at, steps[1])[::-1]) + (after - before) / (2 * (2 * here - before - after) + 1e-9)


@kernel
def _describe(level: Array, points: Array) -> Array:
    """Unit vectors: the root of how steeply each cell rises in each direction."""
    height, width = level.shape
    angles = np.arange(_DIRECTIONS) * (2 * np.pi / _DIRECTIONS)
    across, down = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    # Summed over blocks of half a cell first, so that neighbouring features share the work.
    blocks = np.zeros((height // 2 + 1, width // 2 + 1, _DIRECTIONS), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            dx, dy = level[y, x + 1] - level[y, x - 1], level[y + 1, x] - level[y - 1, x]
            for d in range(_DIRECTIONS):
                blocks[np.uint32(y // 2), np.uint32(x // 2), d] += max(dx * across[d] + dy * down[d], np.float32(0))
    descriptors = np.zeros((len(points), _CELLS * _CELLS * _DIRECTIONS), np.float32)
    for k in range(len(points)):
        for cell in range(_CELLS * _CELLS):
            u = (points[k, 0] + _CELL * (cell % _CELLS - _CELLS // 2) - 0.5) / 2
            v = (points[k, 1] + _CELL * (cell // _CELLS - _CELLS // 2) - 0.5) / 2
            for row in range(max(int(v) - 1, 0), min(int(v) + 3, len(blocks))):
                for column in range(max(int(u) - 1, 0), min(int(u) + 3, blocks.shape[1])):
                    share = np.float32(max(2 - abs(row - v), 0) * max(2 - abs(column - u), 0))
                    for d in range(_DIRECTIONS):
                        descriptors[k, np.uint32(cell * _DIRECTIONS + d)] += (
                            share * blocks[np.uint32(row), np.uint32(column), d]
                        )
        total = np.float32(1e-9)
        for value in descriptors[k]:
            total += value
        for i in range(descriptors.shape[1]):
            descriptors[k, i] = np.sqrt(descriptors[k, i] / total)
    return descriptors
