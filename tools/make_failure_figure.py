"""Draw docs/images/failures.jpg, from the Middlebury motorcycle pair: each job's input, result and truth."""

from pathlib import Path

import cv2
import numpy as np
from skimage.data import stereo_motorcycle

import viewfill

SIDE = 220
# The corner of the part shown, and whether the right-hand view may be used.
JOBS = [((300, 20), True), ((290, 210), False)]


def panels(corner, with_reference):
    truth, reference, _ = stereo_motorcycle()
    shown = np.s_[corner[1] : corner[1] + SIDE, corner[0] : corner[0] + SIDE]
    hole = np.zeros(truth.shape[:2], bool)
    hole[shown][40:-30, 30:-30] = True
    photo = np.where(hole[..., None], np.uint8(128), truth)
    result = viewfill.fill(photo, hole, [reference] if with_reference else [])
    return np.hstack([np.pad(picture[shown], ((2, 2), (2, 2), (0, 0))) for picture in (photo, result.image, truth)])


if __name__ == "__main__":
    figure = np.vstack([panels(*job) for job in JOBS])
    cv2.imwrite(str(Path(__file__).parent.parent / "docs/images/failures.jpg"), figure[..., ::-1])
