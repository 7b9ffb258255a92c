"""What the default method's own geometry says of a real pair: how far it overlaps, and its stereo depth."""

import cv2
import numpy as np

from viewfill.align import Scene
from viewfill.align.camera_pair import Placement, pair_up
from viewfill.align.features import Matches
from viewfill.align.hole_groups import BUDGETS
from viewfill.align.stereo import measure
from viewfill.datasets.truth import TRUTH_SIDE, Truth
from viewfill.images import Reference, load_picture
from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import resize
from viewfill.imaging.projection import displace, pixel_grid, transform

_CANVAS = (2 * TRUTH_SIDE, 2 * TRUTH_SIDE)


class TwoViews:
    """A square photo and references of its size."""

    def __init__(self, photo: Array, references: list[Array]) -> None:
        self._scene = Scene(load_picture(photo), [Reference("", (load_picture(view),)) for view in references])
        self._matches = [self._scene.matches(index, frames[0]) for index, frames in enumerate(self._scene.frames)]

    def overlap(self, index: int) -> float:
        """The share of the photo that falls within that reference: the area of the paper's M_valid."""
        matches, size = self._matches[index], self._scene.view.size
        homography = None if matches is None else _rough_plane(matches, size[0] / 40)
        if homography is None:
            return 0.0
        landing = transform(homography, (pixel_grid((32, 32)) + 0.5) * size[0] / 32)
        return float(self._scene.frames[index][0].shows(landing).mean())

    def truth(self, index: int) -> Truth | None:
        """Stereo in the photo's frame, where the pair allows it."""
        view, matches = self._scene.view, self._matches[index]
        photo_from_window = Box.of_size(view.size).frame_from_resized(_CANVAS)
        target = Placement(view, photo_from_window, view.look_through(photo_from_window, _CANVAS))
        try:
            pair = None if matches is None else pair_up(target, self._scene.frames[index][0], matches)
        except cv2.error:  # OpenCV's robust estimators assert on some degenerate matches
            pair = None
        if pair is None:
            return None
        found = measure(pair.swapped(), BUDGETS["best"].planes)
        landing = transform(
            pair.reference.view_from_window, displace(pair.epipole, pixel_grid(_CANVAS), found.parallax)
        )
        values = np.dstack([-found.parallax, np.clip((2 * landing + 1) / view.size[0] - 1, -9, 9)]).astype(np.float32)
        weight = resize(found.weight, (TRUTH_SIDE, TRUTH_SIDE))
        means = resize(values * found.weight[..., None], (TRUTH_SIDE, TRUTH_SIDE)) / np.maximum(weight, 1e-6)[..., None]
        return Truth(means[..., 0], means[..., 1:], weight) if weight.mean() > 0.02 else None


def _rough_plane(matches: Matches, tolerance: float) -> Array | None:
    return cv2.findHomography(matches.fixed, matches.moving, cv2.USAC_MAGSAC, tolerance)[0]
