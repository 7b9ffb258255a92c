"""The baseline: the OpenCV script that people write for this job. It shares nothing with our methods."""

import cv2
import numpy as np

from viewfill.evaluation.cases import Job
from viewfill.imaging.arrays import Array, Mask

_RATIO = 0.8  # Lowe's
_TOLERANCE = 0.006  # of the long side
_RIM = 4  # seamlessClone takes its boundary three pixels inside the mask


def fill_by_homography(job: Job) -> Array:
    """Warp the first reference by one homography, clone it in, and diffuse into what it does not show."""
    filled, unseen, reference, size = job.photo, job.hole, job.references[0], job.hole.shape[::-1]
    if (homography := _registered(job.photo, job.hole, reference)) is not None:
        warped = cv2.warpPerspective(reference, homography, size, borderMode=cv2.BORDER_REPLICATE)
        unseen = job.hole & (cv2.warpPerspective(np.ones_like(reference[..., 0]), homography, size) == 0)
        filled = _cloned(job.photo, job.hole, warped)
    return cv2.inpaint(filled, unseen.astype(np.uint8), 3, cv2.INPAINT_TELEA)


def _registered(photo: Array, hole: Mask, reference: Array) -> Array | None:
    sift = cv2.SIFT_create(8000)
    ours, our_descriptors = sift.detectAndCompute(photo, (~hole).astype(np.uint8))
    theirs, their_descriptors = sift.detectAndCompute(reference, None)
    if min(len(ours), len(theirs)) < 2:
        return None
    matches = [
        (theirs[best.queryIdx].pt, ours[best.trainIdx].pt)
        for best, second in cv2.BFMatcher().knnMatch(their_descriptors, our_descriptors, 2)
        if best.distance < _RATIO * second.distance
    ]
    if len(matches) < 8:
        return None
    return cv2.findHomography(*np.array(matches).swapaxes(0, 1), cv2.USAC_MAGSAC, _TOLERANCE * max(hole.shape))[0]


def _cloned(photo: Array, hole: Mask, warped: Array) -> Array:
    """Poisson cloning, on a canvas with room for the rim of a hole at the picture's edge."""
    inside, margin = hole[..., None], 2 * _RIM
    source, target = (
        cv2.copyMakeBorder(picture, *[margin] * 4, cv2.BORDER_REPLICATE)
        for picture in (warped, np.where(inside, warped, photo))
    )
    mask = cv2.dilate(np.pad(hole * np.uint8(255), margin), None, iterations=_RIM)
    left, top, width, height = cv2.boundingRect(mask)
    cloned = cv2.seamlessClone(source, target, mask, (left + width // 2, top + height // 2), cv2.NORMAL_CLONE)
    return np.where(inside, cloned[margin:-margin, margin:-margin], photo)
