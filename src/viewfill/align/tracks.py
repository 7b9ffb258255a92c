"""Many precise matches between two pictures that are roughly aligned on one window."""

import cv2
import numpy as np

from viewfill.align.features import Matches
from viewfill.align.photometry import local_contrast
from viewfill.align.view import WindowedView
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import erode
from viewfill.imaging.sampling import at_points

_WINDOW = 13
_MOST_CORNERS = 450
_WORST_MISMATCH = 22


def track(fixed: WindowedView, moving: WindowedView, seeds: Matches) -> tuple[Matches, Matches]:
    """Follow the seeds and the corners of `fixed` into `moving`. A corner starts from the shift of the nearest seeds.

    Returns the tracks that held, and the seeds that lie where nothing can be followed.
    """
    first, second = _contrast(fixed), _contrast(moving)
    inside = erode(fixed.valid, _WINDOW // 2)
    corners = cv2.goodFeaturesToTrack(first, _MOST_CORNERS, 0.01, 9, mask=inside.view(np.uint8), blockSize=5)
    if corners is None:
        return seeds[:0], seeds
    corners, shifts = corners.reshape(-1, 2), seeds.moving - seeds.fixed
    nearest = np.argpartition(np.abs((corners @ (1, 1j))[:, None] - seeds.fixed @ (1, 1j)), 2, axis=1)[:, :3]
    followed = at_points(np.pad(inside, 1), seeds.fixed + 1)
    here = np.vstack([corners, seeds.fixed[followed]], dtype=np.float32)
    shift = np.vstack([np.sort(shifts[nearest], axis=1)[:, 1], shifts[followed]], dtype=np.float32)
    there, mismatch = _follow(first, second, here, here + shift)
    back, mismatch_back = _follow(second, first, there, there - shift)
    # On a bare wall, noise follows noise with a small mismatch, but none smaller than the noise itself.
    contrast = at_points(cv2.blur(cv2.absdiff(first, 128), (_WINDOW, _WINDOW)), here)
    good = (mismatch < np.minimum(0.9 * contrast, _WORST_MISMATCH)) & np.isfinite(mismatch_back)
    good &= np.hypot(*(back - here).T) < 0.5
    return Matches(here.astype(float), there.astype(float))[good], seeds[~followed]


def _contrast(image: WindowedView) -> Array:
    """As uint8, which is what OpenCV tracks."""
    return cv2.convertScaleAbs(np.maximum(local_contrast(image.grey, image.valid, 6, noise=4) * 50 + 128, 0))


def _follow(first: Array, second: Array, points: Array, guess: Array) -> tuple[Array, Array]:
    """Where the points are in `second`, and the mean difference round each there: infinite if it was lost."""
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
    there, found, mismatch = cv2.calcOpticalFlowPyrLK(
        first, second, points, guess, winSize=(_WINDOW, _WINDOW), maxLevel=2, criteria=stop,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )  # fmt: skip
    return there.reshape(-1, 2), np.where(found, mismatch, np.inf).ravel()
