"""Projective geometry on points. A transform is named for its frames: `photo_from_reference`."""

from typing import Any

import cv2
import numpy as np

from viewfill.imaging.arrays import Array

IDENTITY = ((1, 0, 0), (0, 1, 0), (0, 0, 1))


def project(homography: Any, epipole: Any, x: Any, y: Any, parallax: Any) -> tuple[Any, Any, Any]:
    """Where another camera sees a point: `x' ≃ H·x + rho·e`, on NumPy or torch arrays that broadcast.

    This is 3DFill's Eq. 1 when H = K·R·K⁻¹, e = K·t and the parallax rho is inverse depth. `homography[i][j]` and
    `epipole[i]` are numbers or arrays. Returns x', y' and the homogeneous scale, which is positive in front of the
    camera.
    """
    u, v, scale = (h[0] * x + h[1] * y + h[2] + parallax * e for h, e in zip(homography, epipole, strict=True))
    return u / scale, v / scale, scale


def transform(matrix: Array, points: Array) -> Array:
    """Points (..., 2) through a homography."""
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), matrix).reshape(points.shape) if points.size else points


def displace(epipole: Array, points: Array, parallax: Array | float) -> Array:
    """Points (..., 2) moved by their parallax, between two views that already agree on one plane."""
    x, y, _ = project(IDENTITY, epipole.tolist(), points[..., 0], points[..., 1], parallax)
    return np.stack([x, y], -1)


def parallax_between(epipole: Array, start: Array, end: Array) -> Array:
    """The parallax that displaces `start` nearest to `end`."""
    direction = epipole[:2] - epipole[2] * end
    return ((end - start) * direction).sum(-1) / np.maximum((direction**2).sum(-1), 1e-9)


def homogeneous(points: Array) -> Array:
    return np.concatenate([points, np.ones_like(points[..., :1])], -1)


def pixel_grid(size: tuple[int, int]) -> Array:
    """The (x, y) of every pixel, HxWx2."""
    grid = np.empty((size[1], size[0], 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(size[0]), np.arange(size[1])[:, None]
    return grid


def magnification(matrix: Array, point: Array) -> float:
    """How many output pixels one input pixel spans near `point`."""
    return float(np.sqrt(abs(np.linalg.det(matrix) / (matrix[2] @ homogeneous(point)) ** 3)))
