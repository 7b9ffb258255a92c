"""Bring a second view onto a canvas, so that only parallax is left between the two."""

from dataclasses import dataclass

import numpy as np

from viewfill.align.epipolar import FEWEST_MATCHES, Cameras, fit_cameras, nearer_sign
from viewfill.align.features import Matches
from viewfill.align.projection import homogeneous, magnification, parallax_between, transform
from viewfill.align.tracks import track
from viewfill.align.view import Sight, View
from viewfill.arrays import Array
from viewfill.boxes import Box
from viewfill.filters import cauchy


@dataclass(frozen=True)
class Rig:
    """A view laid on a canvas through one plane of the scene.

    A point of the plate with parallax rho is where `displace(epipole, point, rho)` says in the canvas's own picture.
    Parallax is about a pixel of displacement per unit, and grows towards the camera.
    """

    view: View
    view_from_plate: Array
    plate: Sight
    epipole: Array
    matches: Matches  # from the plate (moving) to the canvas's own picture (fixed), on the canvas or beyond it

    @property
    def parallax(self) -> Array:
        """The parallax of each match."""
        return parallax_between(self.epipole, self.matches.moving, self.matches.fixed)


def rig_up(fixed: Sight, host: View, host_from_canvas: Array, view: View, matches: Matches) -> Rig | None:
    """Lay `view` on the canvas on which `host` shows as `fixed`. `matches` join the two in their full-size frames."""
    canvas_from_host = np.linalg.inv(host_from_canvas)
    seeds = Matches(transform(canvas_from_host, matches.fixed), matches.moving)
    tolerance = max(max(host.size) / 600 / magnification(host_from_canvas, np.array(fixed.size) / 2), 0.7)
    rough = _lay(seeds, tolerance, fixed.size)
    if rough is None:
        return None
    cameras, seeds = rough
    view_from_plate = np.linalg.inv(cameras.homography)
    on_plate = Matches(seeds.fixed, transform(cameras.homography, seeds.moving))
    tracks = track(fixed, view.look_through(view_from_plate, fixed.size), on_plate)
    everything = seeds + Matches(tracks.fixed, transform(view_from_plate, tracks.moving))
    cameras, kept = _lay(everything, 0.7 if len(tracks) > 60 else tolerance, fixed.size) or rough

    pace = np.hypot(*(cameras.epipole[:2] - cameras.epipole[2] * Box.of_size(fixed.size).corners).T).mean()
    sign = nearer_sign(cameras, kept, canvas_from_host @ _usual_lens(host.size), _usual_lens(view.size))
    view_from_plate = np.linalg.inv(cameras.homography)
    on_plate = Matches(kept.fixed, transform(cameras.homography, kept.moving))
    return Rig(view, view_from_plate, view.look_through(view_from_plate, fixed.size), cameras.epipole * sign / pace, on_plate)


def _lay(matches: Matches, tolerance: float, size: tuple[int, int]) -> tuple[Cameras, Matches] | None:
    """The cameras, on the plane through the matches near the canvas, and the matches that obey them."""
    cameras = fit_cameras(matches, tolerance)
    if cameras is None:
        return None
    kept = matches[np.abs(cameras.errors(matches)) < 2 * tolerance]
    if len(kept) < FEWEST_MATCHES:
        return None
    centre, reach = np.array(size) / 2, max(size) / 2
    nearness = weights = cauchy(((kept.fixed - centre) ** 2).sum(1), reach) ** 2
    for _ in range(3):
        cameras = cameras.on_plane(kept, weights)
        misses = ((transform(cameras.homography, kept.moving) - kept.fixed) ** 2).sum(1)
        weights = nearness * cauchy(misses, 3 * np.sqrt(np.median(misses)) + tolerance)
    depth = np.linalg.inv(cameras.homography + 1e-12 * np.eye(3))[2] @ homogeneous(Box.of_size(size).corners).T
    if not (depth.min() > 0.1 * depth.max() and np.linalg.det(cameras.homography) > 0):
        return None  # a mirror image, or a plane whose horizon crosses the canvas
    return cameras, kept


def _usual_lens(size: tuple[int, int]) -> Array:
    return np.array([[0.85 * max(size), 0, size[0] / 2], [0, 0.85 * max(size), size[1] / 2], [0, 0, 1]])
