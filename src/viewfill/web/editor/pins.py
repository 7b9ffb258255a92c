"""Whether matches placed by hand really line two pictures up. Any four fit a plane, so the pictures must be asked."""

import cv2
import numpy as np

from viewfill.align.photometry import agreement
from viewfill.align.view import View
from viewfill.images import Picture
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box, fitted
from viewfill.imaging.projection import homogeneous

_AREAS = 20e3, 4e3  # at which the pictures are compared; the coarser forgives parallax and an unsteady hand
_LEAST_AGREEMENT = 0.25
_LEAST_SPREAD = 0.002  # of a picture's area, that its pins must enclose


def mismatch(photo: Picture, reference: Picture, points: Array) -> str | None:
    """Why these matches (photo x, y, reference x, y) cannot be right, or None."""
    ours, theirs = points[:, :2].astype(np.float32), points[:, 2:].astype(np.float32)
    for pins, (width, height) in (ours, photo.size), (theirs, reference.size):
        if cv2.contourArea(cv2.convexHull(pins)) < _LEAST_SPREAD * width * height:
            return "the pins lie in a line or too close together"
    reference_from_photo = cv2.findHomography(ours, theirs)[0]
    if reference_from_photo is None or np.ptp(np.sign(homogeneous(ours) @ reference_from_photo[2])):
        return "the pins would fold the picture over, so some pairs are swapped"
    if likeness(View(photo), View(reference), Box.of_points(ours), reference_from_photo) < _LEAST_AGREEMENT:
        return "the pictures do not agree between the pins"
    return None


def likeness(photo: View, reference: View, box: Box, reference_from_photo: Array) -> float:
    """The correlation of the two in a box of the photo."""
    scores = []
    for area in _AREAS:
        size = fitted(box.size, area)
        photo_from_window = box.frame_from_resized(size)
        ours = photo.look_through(photo_from_window, size)
        scores.append(agreement(ours, reference.look_through(reference_from_photo @ photo_from_window, size)))
    return max(scores)
