"""Find a real surface to lay the reference on.

The plane that best fits the matches may run from a bush to a roof, through nothing. A wall seen at a slant then looks
too different in the two pictures for stereo to match it.
"""

import cv2
import numpy as np

from viewfill.align.camera_pair import CameraPair, Placement
from viewfill.align.photometry import local_contrast
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box, fitted
from viewfill.imaging.filters import cauchy, distance_to
from viewfill.imaging.projection import homogeneous

_AREA = 7e3  # pixels on which planes are compared
_MOST_STRETCH = 3


def on_better_plane(pair: CameraPair, trials: int) -> CameraPair | None:
    """The pair on the plane through three matches that lines up most round the hole, if that is better."""
    small = pair.resized(fitted(pair.target.image.size, _AREA))
    target, reference = small.target.image, small.reference.image
    ours, theirs = (local_contrast(image.grey, image.valid, 3) for image in (target, reference))
    nearness = cauchy(distance_to(~target.valid).clip(max=max(target.size)) ** 2, max(target.size) / 4)

    def lined_up(homography: Array) -> float:
        alike = cv2.blur(ours * cv2.warpPerspective(theirs, homography, target.size), (7, 7))
        return float((np.maximum(alike, 0) ** 2 * nearness).sum())

    best = max(_homographies(small, trials), key=lined_up, default=np.eye(3))
    if lined_up(best) <= lined_up(np.eye(3)):
        return None
    size = pair.target.image.size
    window_from_small = Box.of_size(size).frame_from_resized(target.size)
    homography = window_from_small @ best @ np.linalg.inv(window_from_small)
    placed = Placement.of(pair.reference.view, pair.reference.view_from_window @ np.linalg.inv(homography), size)
    return CameraPair(pair.target, placed, pair.epipole, pair.matches.moved_by(homography))


def _homographies(pair: CameraPair, trials: int) -> Array:
    """Target from reference, for planes through three matches. A lone match is drawn as often as a crowd of them."""
    size, places = np.array(pair.target.image.size), pair.matches.fixed @ (1, 1j)
    crowding = cauchy(np.abs(places[:, None] - places) ** 2, size.max() / 20).sum(1)
    chance = cauchy(np.abs(places - size @ (0.5, 0.5j)) ** 2, size.max() / 2) ** 3 / crowding
    triples = np.random.default_rng(0).choice(len(places), (trials, 3), p=chance / chance.sum())
    points = homogeneous(pair.matches.moving)[triples]
    is_triangle = np.abs(np.linalg.det(points)) > 0.01 * size.prod()
    planes = np.linalg.solve(points[is_triangle], pair.parallax[triples[is_triangle], None])[..., 0]
    homographies = np.eye(3) + pair.epipole[:, None] * planes[:, None]
    stretch = 1 + planes @ pair.epipole
    homographies = homographies[(stretch > 1 / _MOST_STRETCH) & (stretch < _MOST_STRETCH)]
    depths = np.linalg.inv(homographies)[:, 2] @ homogeneous(Box.of_size(pair.target.image.size).corners).T
    return homographies[depths.min(1) > 0.2 * depths.max(1)]
