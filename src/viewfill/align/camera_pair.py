"""Bring a second view onto a window, so that only parallax is left between the two."""

from dataclasses import dataclass

import numpy as np

from viewfill.align.epipolar import FEWEST_MATCHES, Cameras, fit_cameras, nearer_sign
from viewfill.align.features import Matches
from viewfill.align.tracks import track
from viewfill.align.view import Obstruction, View, WindowedView
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, size_of
from viewfill.imaging.filters import cauchy, median, touched
from viewfill.imaging.projection import displace, homogeneous, magnification, parallax_between, pixel_grid, transform

_PLENTY = 50  # tracks
_NO_PARALLAX = 0.4  # pixels; the mesh takes up so much
_UNMOVED = 1.5  # pixels


@dataclass(frozen=True)
class Placement:
    """A view on a window."""

    view: View
    view_from_window: Array
    image: WindowedView

    @classmethod
    def of(cls, view: View, view_from_window: Array, size: tuple[int, int]) -> "Placement":
        return cls(view, view_from_window, view.look_through(view_from_window, size))

    def resized(self, size: tuple[int, int]) -> "Placement":
        old_from_new = Box.of_size(self.image.size).frame_from_resized(size)
        return Placement(self.view, self.view_from_window @ old_from_new, self.image.resized(size))

    def behind(self, mask: Mask) -> "Placement":
        """With an obstruction, whose `mask` covers the window at any size."""
        size = self.image.size
        mask_from_view = Box.of_size(size).resized_from_frame(size_of(mask)) @ np.linalg.inv(self.view_from_window)
        view = self.view.behind(Obstruction(mask, mask_from_view))
        return Placement(view, self.view_from_window, self.image.without(touched(mask, size)))


@dataclass(frozen=True)
class CameraPair:
    """Two views on one window: the target, and the reference, which is laid over it through one plane of the scene.

    A point of the reference with parallax rho is at `displace(epipole, point, rho)` in the target. A unit of
    parallax is about a pixel of displacement, and parallax grows towards the camera.
    """

    target: Placement
    reference: Placement
    epipole: Array
    matches: Matches  # between the target (fixed) and the reference (moving), on the window or beyond it

    @property
    def parallax(self) -> Array:
        """The parallax of each match."""
        return parallax_between(self.epipole, self.matches.moving, self.matches.fixed)

    @property
    def has_parallax(self) -> bool:
        """Whether there is any depth to measure. From a tripod, matches off the plane are on things that moved."""
        corners = Box.of_size(self.target.image.size).corners
        reference_from_target = np.linalg.solve(self.reference.view_from_window, self.target.view_from_window)
        is_fixed = np.abs(transform(reference_from_target, corners) - corners).max() < _UNMOVED
        return bool(np.percentile(np.abs(self.parallax), 60 if is_fixed else 97) > _NO_PARALLAX)

    def resized(self, size: tuple[int, int]) -> "CameraPair":
        new_from_old = Box.of_size(self.target.image.size).resized_from_frame(size)
        matches = Matches(transform(new_from_old, self.matches.fixed), transform(new_from_old, self.matches.moving))
        epipole = new_from_old @ self.epipole / new_from_old[0, 0]
        return CameraPair(self.target.resized(size), self.reference.resized(size), epipole, matches)

    def landing(self, parallax: Array) -> Array:
        """Where each pixel of the reference is in the target, given its parallax."""
        # A point that came too near would pass through the target's camera.
        ahead = np.where(parallax * self.epipole[2] > -0.8, parallax, -0.8 / (self.epipole[2] or 1)).astype(np.float32)
        return displace(self.epipole, pixel_grid(self.reference.image.size), ahead)

    def swapped(self) -> "CameraPair":
        """The same two views in each other's roles. Parallax changes sign, so it then grows with distance."""
        return CameraPair(self.reference, self.target, self.epipole, self.matches.swapped())


def pair_up(target: Placement, view: View, matches: Matches) -> CameraPair | None:
    """Lay `view` over `target`. `matches` join the two views in their full-size frames.

    Corners are tracked between the two, and the cameras are fitted again to those.
    """
    size, window_from_target = target.image.size, np.linalg.inv(target.view_from_window)
    matches = matches[~(target.view.hides(matches.fixed) | view.hides(matches.moving))]
    flip = np.array([[-1.0, 0, view.size[0] - 1], [0, 1, 0], [0, 0, 1]]) if matches.mirrored else np.eye(3)
    seeds = Matches(transform(window_from_target, matches.fixed), transform(flip, matches.moving))
    tolerance = max(max(target.view.size) / 600 / magnification(target.view_from_window, np.array(size) / 2), 0.7)
    rough = _lay(seeds, tolerance, size)
    if rough is None:
        return None
    cameras, seeds = rough
    reference = Placement.of(view, flip @ np.linalg.inv(cameras.homography), size)
    seeds = seeds.moved_by(cameras.homography)
    tracks, beyond = track(target.image, reference.image, seeds)
    # Tracks are the more exact, and false seeds give none.
    everything, tolerance = (tracks + beyond, 0.7) if len(tracks) > _PLENTY else (tracks + seeds, tolerance)
    cameras, kept = _lay(everything.moved_by(flip @ reference.view_from_window), tolerance, size) or rough
    reference = Placement.of(view, flip @ np.linalg.inv(cameras.homography), size)

    sign = nearer_sign(cameras, kept, window_from_target @ _usual_lens(target.view.size), _usual_lens(view.size))
    return CameraPair(
        target, reference, cameras.epipole * sign / pace_of(cameras.epipole, size), kept.moved_by(cameras.homography)
    )


def pace_of(epipole: Array, size: tuple[int, int]) -> float:
    """How many pixels a unit of parallax moves the corners of a window."""
    return float(np.hypot(*(epipole[:2] - epipole[2] * Box.of_size(size).corners).T).mean())


def _lay(matches: Matches, tolerance: float, size: tuple[int, int]) -> tuple[Cameras, Matches] | None:
    """The cameras, on a plane through the matches near the window, and the matches that obey them."""
    cameras = fit_cameras(matches, tolerance)
    if cameras is None:
        return None
    kept = matches[np.abs(cameras.errors(matches)) < 2 * tolerance]
    if len(kept) < FEWEST_MATCHES:
        return None
    nearness = weights = cauchy(((kept.fixed - np.array(size) / 2) ** 2).sum(1), max(size) / 2) ** 2
    for _ in range(3):
        cameras = cameras.on_plane(kept, weights)
        misses = ((transform(cameras.homography, kept.moving) - kept.fixed) ** 2).sum(1)
        weights = nearness * cauchy(misses, 3 * median(misses) ** 0.5 + tolerance)

    # Matches on the ground alone would shear everything that stands on it, so lean towards an undistorted reference.
    corners = Box.of_size(size).corners
    undistorted = Matches(corners, _similar_points(kept, weights, corners))
    for pull in (0.003, 0.01, 0.05, 0.3, 2):
        leaning = cameras.on_plane(kept + undistorted, np.r_[weights / weights.sum(), [pull / 4] * 4])
        if np.linalg.det(leaning.homography) > 0:
            depth = np.linalg.inv(leaning.homography)[2] @ homogeneous(corners).T
            across, down = np.diff(transform(np.linalg.inv(leaning.homography), corners[[1, 0, 3]]), axis=0)
            shear = abs(across @ down) / np.linalg.norm(across) / np.linalg.norm(down)
            if depth.min() > 0.25 * depth.max() and (shear < 0.25 or pull > 0.1):
                return leaning, kept
    return None  # a mirror image, or a plane whose horizon crosses the window


def _similar_points(matches: Matches, weights: Array, points: Array) -> Array:
    """Where the turn, zoom and shift that best fit the matches take `points` of the fixed frame."""
    fixed, moving = matches.fixed @ (1, 1j), matches.moving @ (1, 1j)
    ours, theirs = np.average(fixed, weights=weights), np.average(moving, weights=weights)
    turn = np.vdot(weights * (fixed - ours), moving - theirs) / (weights @ np.abs(fixed - ours) ** 2 + 1e-9)
    moved = (points @ (1, 1j) - ours) * turn + theirs
    return np.stack([moved.real, moved.imag], 1)


def _usual_lens(size: tuple[int, int]) -> Array:
    return np.array([[0.85 * max(size), 0, size[0] / 2], [0, 0.85 * max(size), size[1] / 2], [0, 0, 1]])
