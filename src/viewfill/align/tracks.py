"""Many precise matches between two pictures that are roughly aligned on one canvas."""

import cv2
import numpy as np

from viewfill.align.features import Matches
from viewfill.align.view import Sight
from viewfill.arrays import Array
from viewfill.filters import erode, local_mean

_WINDOW = 13
_MOST_CORNERS = 700


def track(fixed: Sight, moving: Sight, seeds: Matches) -> Matches:
    """Follow the corners of `fixed` into `moving`, starting each from the shift of the nearest `seeds`."""
    first, second = _contrast(fixed), _contrast(moving)
    inside = erode(fixed.valid, _WINDOW // 2).view(np.uint8)
    corners = cv2.goodFeaturesToTrack(first, _MOST_CORNERS, 0.01, 9, mask=inside, blockSize=5)
    if corners is None:
        return seeds[:0]
    corners = corners.reshape(-1, 2)
    distances = np.abs((corners @ (1, 1j))[:, None] - seeds.fixed @ (1, 1j))
    nearest = np.argpartition(distances, 2, axis=1)[:, :3]
    shift = np.median((seeds.moving - seeds.fixed)[nearest], axis=1).astype(np.float32)
    there, found, mismatch = _follow(first, second, corners, corners + shift)
    back, found_back, _ = _follow(second, first, there, there - shift)
    good = found & found_back & (np.hypot(*(back - corners).T) < 0.5) & (mismatch < 22)
    return Matches(corners.astype(float), there.astype(float))[good]


def _contrast(sight: Sight) -> Array:
    """Local contrast as uint8, which is the same at any exposure, and flat where the picture is not valid."""
    detail = sight.grey - local_mean(sight.grey, sight.valid, 6)
    detail /= np.sqrt(local_mean(detail**2, sight.valid, 6) + 16)
    return cv2.convertScaleAbs(np.maximum(detail * sight.valid * 50 + 128, 0))


def _follow(first: Array, second: Array, points: Array, guess: Array) -> tuple[Array, Array, Array]:
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
    there, found, mismatch = cv2.calcOpticalFlowPyrLK(
        first, second, points, guess, winSize=(_WINDOW, _WINDOW), maxLevel=2, criteria=stop,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )  # fmt: skip
    return there.reshape(-1, 2), found.ravel() > 0, mismatch.ravel()
