"""Sparse matches between two pictures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import cv2
import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.imaging.projection import transform

_MOST_FEATURES = 3000
_RATIO = 0.85


@dataclass(frozen=True, eq=False)
class Features:
    points: Array  # Nx2
    descriptors: Array  # one row each, of unit length

    def __getitem__(self, which: Array) -> "Features":
        return Features(self.points[which], self.descriptors[which])


Detector: TypeAlias = Callable[[Array], Features]  # of a grey uint8 picture


@dataclass(frozen=True)
class Matches:
    """The same scene points in two frames, Nx2 each."""

    fixed: Array
    moving: Array
    mirrored: bool = False  # one picture is flipped left to right, as a front camera's often is

    def __len__(self) -> int:
        return len(self.fixed)

    def __getitem__(self, which: Array | slice) -> "Matches":
        return replace(self, fixed=self.fixed[which], moving=self.moving[which])

    def __add__(self, other: "Matches") -> "Matches":
        return Matches(np.vstack([self.fixed, other.fixed]), np.vstack([self.moving, other.moving]))

    def swapped(self) -> "Matches":
        return replace(self, fixed=self.moving, moving=self.fixed)

    def moved_by(self, matrix: Array) -> "Matches":
        """These matches with the moving points in another frame."""
        return Matches(self.fixed, transform(matrix, self.moving))


def detect(grey: Array) -> Features:
    """RootSIFT, which matches at any turn of the camera."""
    # A quarter of the usual contrast threshold, because rooms are mostly bare walls.
    sift = cv2.SIFT_create(_MOST_FEATURES, contrastThreshold=0.01, edgeThreshold=15, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute(grey, None)
    if not keypoints:
        return Features(np.empty((0, 2)), np.empty((0, 128), np.float32))
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(1, keepdims=True), 1))
    return Features(cv2.KeyPoint_convert(keypoints).astype(float), roots)


def match(fixed: Features, moving: Features) -> Matches:
    """Mutual nearest neighbours that are clearly nearer than the runner-up, one for each place."""
    if min(len(fixed.points), len(moving.points)) < 2:
        return Matches(np.empty((0, 2)), np.empty((0, 2)))
    likeness = fixed.descriptors @ moving.descriptors.T
    rows, nearest = np.arange(len(likeness)), likeness.argmax(1)
    best = likeness[rows, nearest]
    mutual = best >= likeness.max(0)[nearest]
    likeness[rows, nearest] = 0
    distinct = 1 - best < _RATIO**2 * (1 - likeness.max(1))
    found = Matches(fixed.points, moving.points[nearest])[mutual & distinct]
    # SIFT repeats a point for each of its orientations, which would count as independent evidence.
    return found[np.unique(found.fixed @ (1, 1j), return_index=True)[1]]
