"""The 2D correction: a stiff mesh, fitted round the hole, takes up what the 3D projection left."""

from functools import lru_cache

import cv2
import numpy as np
from scipy.linalg import solveh_banded
from scipy.sparse import diags_array, eye_array, kron

from viewfill.align.projection import pixel_grid
from viewfill.align.view import Sight
from viewfill.arrays import Array
from viewfill.boxes import scaled
from viewfill.filters import blur, cauchy, erode, gradients, local_mean, resize
from viewfill.tune import T


def correct(photo: Sight, coarse: Sight) -> Array:
    """The shift (HxWx2) from each pixel of `photo` to its match in `coarse`, fitted where both are valid."""
    columns, rows = (max(n, 3) for n in scaled(photo.size, 1 / max(T("cell", 16), max(photo.size) / T("cells", 32))))
    stiffness = _stiffness(columns, rows, T("bend", 10), T("stretch", 1), T("anchor", 0.02))
    nodes = np.zeros((rows, columns, 2), np.float32)
    for scale, steps in ((0.25, int(T("s4", 0))), (0.5, 3), (1, int(T("s1", 2)))):
        size = scaled(photo.size, scale)
        if min(size) < max(columns, rows) or not steps:
            continue
        fixed, moving = photo.resized(size), coarse.resized(size)
        both = fixed.valid & moving.valid
        target, source = _detail(fixed.grey, both), _detail(moving.grey, both)
        source = cv2.merge([source, *gradients(source), erode(moving.valid, 1).astype(np.float32)])
        target_across, target_down = gradients(target)
        usable, grid = erode(fixed.valid, 1), pixel_grid(size)
        for _ in range(steps):
            moved, across, down, valid = cv2.split(cv2.remap(source, grid + resize(nodes * scale, size), None, cv2.INTER_LINEAR))
            across, down, error = (across + target_across) / 2, (down + target_down) / 2, moved - target
            contrast = cv2.blur(across**2 + down**2, (3, 3)) + T("mnoise", 2) ** 2
            weight = usable * valid / contrast * cauchy(cv2.blur(error**2, (5, 5)) / contrast, T("mrob", 0.7)) ** T("mpow", 1)
            along_x, along_y = across * weight, down * weight
            products = along_x * across, along_x * down, along_y * down, along_x * error / scale, along_y * error / scale
            sums = [resize(product, (columns, rows)).ravel() * T("mdata", 30) for product in products]
            nodes += _step(stiffness, nodes, *sums)
    return cv2.resize(nodes, photo.size, interpolation=cv2.INTER_LINEAR)


def _detail(grey: Array, valid: Array) -> Array:
    return grey - local_mean(grey, valid, T("mhp", 5))


@lru_cache(8)
def _stiffness(columns: int, rows: int, bend: float, stretch: float, anchor: float):
    """The mesh's energy as a sparse matrix over interleaved x and y shifts, and as its lower bands."""

    def difference(count: int, order: int):
        taps = ([1.0], [-1.0, 1.0], [1.0, -2.0, 1.0])[order]
        operator = diags_array(taps, offsets=range(order + 1), shape=(count - order, count))
        return operator.T @ operator

    weights = {(0, 0): anchor, (1, 0): stretch, (0, 1): stretch, (2, 0): bend, (0, 2): bend, (1, 1): 2 * bend}
    energy = sum(w * kron(difference(rows, down), difference(columns, across), "csr") for (across, down), w in weights.items())
    matrix = kron(energy, eye_array(2), "coo")
    lower = matrix.row >= matrix.col
    bands = np.zeros((4 * columns + 1, matrix.shape[0]), order="F")
    bands[(matrix.row - matrix.col)[lower], matrix.col[lower]] = matrix.data[lower]
    return matrix.tocsr(), bands


def _step(stiffness, nodes: Array, xx: Array, xy: Array, yy: Array, x_error: Array, y_error: Array) -> Array:
    matrix, bands = stiffness[0], stiffness[1].copy("F")
    bands[0, 0::2] += xx
    bands[0, 1::2] += yy
    bands[1, 0::2] += xy
    force = -np.stack([x_error, y_error], 1).ravel() - matrix @ nodes.ravel()
    return solveh_banded(bands, force, lower=True, overwrite_ab=True, check_finite=False).reshape(nodes.shape)
