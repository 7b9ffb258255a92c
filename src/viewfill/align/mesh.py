"""The 2D correction: a stiff mesh, fitted round the hole, takes up what the 3D projection left."""

import cv2
import numpy as np

from viewfill.align import constants
from viewfill.align.banded import solve_banded
from viewfill.align.view import WindowedView
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import scaled, size_of
from viewfill.imaging.filters import cauchy, erode, gradients, local_mean, resize
from viewfill.imaging.projection import pixel_grid

_CELL, _MOST_CELLS = 12, 40


def correct(photo: WindowedView, coarse: WindowedView) -> Array:
    """The shift (HxWx2) from each pixel of `photo` to its match in `coarse`, fitted where both are valid."""
    cell = max(_CELL, max(photo.size) / _MOST_CELLS)
    mesh = _Mesh(*(max(side, 3) for side in scaled(photo.size, 1 / cell)))
    for scale, steps in (0.5, 3), (1, 2):
        size = scaled(photo.size, scale)
        if min(size) >= 4:
            _descend(mesh, photo.resized(size), coarse.resized(size), scale, steps)
    return cv2.resize(mesh.shifts, photo.size)


def _descend(mesh: "_Mesh", fixed: WindowedView, moving: WindowedView, scale: float, steps: int) -> None:
    """Gauss-Newton on the difference of the two pictures' detail, which exposure hardly changes."""
    both = fixed.valid & moving.valid
    target, source = (image.grey - local_mean(image.grey, both, 4) for image in (fixed, moving))
    source = cv2.merge([source, *gradients(source), erode(moving.valid, 1).astype(np.float32)])
    target_across, target_down = gradients(target)
    usable, grid, nodes = erode(fixed.valid, 1), pixel_grid(fixed.size), size_of(mesh.shifts)
    for _ in range(steps):
        shifted = grid + cv2.resize(mesh.shifts * scale, fixed.size)
        moved, across, down, valid = cv2.split(cv2.remap(source, shifted, None, cv2.INTER_LINEAR))
        across, down, error = (across + target_across) / 2, (down + target_down) / 2, moved - target
        contrast = cv2.blur(across**2 + down**2, (3, 3)) + 5
        weight = usable * valid / contrast * cauchy(cv2.blur(error**2, (5, 5)) / contrast, constants.MISMATCH_SCALE)
        x, y, error = across * weight, down * weight, error / scale
        mesh.step(
            *(
                constants.EVIDENCE * resize(term, nodes)
                for term in (x * across, x * down, y * down, x * error, y * error)
            )
        )


class _Mesh:
    """A grid of shifts that resists moving, stretching and, most of all, bending."""

    def __init__(self, columns: int, rows: int) -> None:
        anchor, stretch, bend = constants.ANCHOR, constants.STRETCH, constants.BEND
        weights = {(0, 0): anchor, (1, 0): stretch, (0, 1): stretch, (2, 0): bend, (0, 2): bend, (1, 1): 2 * bend}
        self.shifts = np.zeros((rows, columns, 2), np.float32)
        # The energy is a sum of Kronecker products, each of a matrix over rows with one over columns.
        self._terms = [
            (weight * _roughness(rows, down), _roughness(columns, across)) for (across, down), weight in weights.items()
        ]
        self._bands = np.zeros((4 * columns + 1, 2 * rows * columns), order="F")
        for down, across in ((0, 0), (0, 1), (0, 2), (1, -1), (1, 0), (1, 1), (2, 0)):
            band = sum(np.outer(_band(by_row, down), _band(by_column, across)) for by_row, by_column in self._terms)
            self._bands[2 * (down * columns + across)] += np.repeat(band, 2)

    def step(self, xx: Array, xy: Array, yy: Array, x_error: Array, y_error: Array) -> None:
        """One Gauss-Newton step, given the normal equations of the pixels round each node."""
        bands = self._bands.copy("F")
        bands[0, 0::2] += xx.ravel()
        bands[0, 1::2] += yy.ravel()
        bands[1, 0::2] += xy.ravel()
        planes = np.moveaxis(self.shifts, 2, 0).astype(float)
        force = np.stack([x_error, y_error]) + sum(by_row @ planes @ by_column for by_row, by_column in self._terms)
        self.shifts -= solve_banded(bands.T, np.moveaxis(force, 0, 2).ravel()).reshape(self.shifts.shape)


def _roughness(count: int, order: int) -> Array:
    difference = np.diff(np.eye(count), order, axis=0)
    return difference.T @ difference


def _band(matrix: Array, offset: int) -> Array:
    """matrix[i + offset, i] for each i, and 0 past the ends."""
    band = np.zeros(len(matrix))
    band[max(-offset, 0) : len(matrix) - max(offset, 0)] = np.diagonal(matrix, offset)
    return band
