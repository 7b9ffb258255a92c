"""The geometry of two cameras, from matches. It needs no focal length."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.align.features import Matches
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import cauchy
from viewfill.imaging.projection import homogeneous, transform

FEWEST_MATCHES = 8
_CONVINCING = 0.7  # the share of matches that spares us the search for a fundamental matrix
_WIDE_PARALLAX = 0.15  # of the span of the matches


@dataclass(frozen=True)
class Cameras:
    """Two cameras, as `fixed ≃ homography·moving + rho·epipole` for some parallax rho at each point."""

    homography: Array
    epipole: Array

    @property
    def fundamental(self) -> Array:
        return _cross_matrix(self.epipole) @ self.homography

    def errors(self, matches: Matches) -> Array:
        """Each match's signed distance from its epipolar line, in the fixed frame."""
        a, b, c = self.fundamental @ homogeneous(matches.moving).T
        return (a * matches.fixed[:, 0] + b * matches.fixed[:, 1] + c) / np.sqrt(a * a + b * b + 1e-30)

    def on_plane(self, matches: Matches, weights: Array) -> "Cameras":
        """The same cameras, with parallax counted from the plane that best fits `matches`."""
        moving, base = homogeneous(matches.moving), homogeneous(matches.moving) @ self.homography.T
        direction = self.epipole[:2] - self.epipole[2] * matches.fixed
        shortfall = matches.fixed * base[:, 2:] - base[:, :2]
        leverage = (direction**2).sum(1) * weights
        parallax = (shortfall * direction).sum(1) / np.maximum((direction**2).sum(1), 1e-12)
        plane = np.linalg.lstsq(moving * np.sqrt(leverage)[:, None], parallax * np.sqrt(leverage), rcond=None)[0]
        return Cameras(self.homography + np.outer(self.epipole, plane), self.epipole)


def fit_plane(matches: Matches, tolerance: float) -> tuple[Array, Array] | None:
    """The homography that most matches obey, and which do."""
    if len(matches) < FEWEST_MATCHES:
        return None
    flip = np.array([-1 if matches.mirrored else 1, 1, 1])  # OpenCV refuses a reflection
    moving = matches.moving * flip[:2]
    homography, inliers = cv2.findHomography(moving, matches.fixed, cv2.USAC_MAGSAC, tolerance, maxIters=1000)
    return None if homography is None else (homography * flip, inliers.ravel() > 0)


def fit_cameras(matches: Matches, tolerance: float) -> Cameras | None:
    """The cameras that most matches obey. With a flat scene or a camera that only turned, any epipole serves."""
    plane = fit_plane(matches, 4 * tolerance)
    if plane is None:
        return None
    homography, on_plane = plane
    homography = homography * np.sign(homography[2] @ homogeneous(matches.moving[on_plane].mean(0)))
    # Far off the plane, a match is likelier to be on something that moved than on something near.
    off_plane = ((transform(homography, matches.moving) - matches.fixed) ** 2).sum(1)
    credit = cauchy(off_plane, _WIDE_PARALLAX * np.ptp(matches.fixed, axis=0).max() + tolerance)

    def support(cameras: Cameras) -> float:
        return float(np.average(cauchy(cameras.errors(matches) ** 2, tolerance), weights=credit))

    epipole = _epipole_of_parallax(homography, matches, credit, tolerance)
    guesses = [_polish(Cameras(homography, epipole), matches, tolerance)]
    if support(guesses[0]) < _CONVINCING:
        with suppress(cv2.error):  # OpenCV fails an assertion on some flat scenes, which the first guess covers
            found, _ = cv2.findFundamentalMat(matches.moving, matches.fixed, cv2.USAC_MAGSAC, tolerance, 0.999, 1500)
            if found is not None and found.shape == (3, 3):
                guesses.append(_polish(_decompose(found, matches, tolerance), matches, tolerance))
    return max(guesses, key=support)


def nearer_sign(cameras: Cameras, matches: Matches, fixed_lens: Array, moving_lens: Array) -> float:
    """1 if parallax grows towards the camera, else -1. Rough intrinsic matrices are enough to tell."""
    rays = transform(np.linalg.inv(moving_lens), matches.moving), transform(np.linalg.inv(fixed_lens), matches.fixed)
    essential = fixed_lens.T @ cameras.fundamental @ moving_lens
    every = max(len(matches) // 60, 1)
    _, _, shift, *_ = cv2.recoverPose(essential, rays[0][::every], rays[1][::every], np.eye(3), distanceThresh=1e6)
    return 1.0 if shift.ravel() @ np.linalg.solve(fixed_lens, cameras.epipole) > 0 else -1.0


def _cross_matrix(vector: Array) -> Array:
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def _epipole_of_parallax(homography: Array, matches: Matches, credit: Array, tolerance: float) -> Array:
    """Where the displacements left by a plane point to, by trying pairs of them."""
    start, end = homogeneous(transform(homography, matches.moving)), homogeneous(matches.fixed)
    lines = np.cross(start, end)
    length = np.hypot(lines[:, 0], lines[:, 1])
    chance = np.clip(length, tolerance / 10, 4 * tolerance) ** 2
    first, second = np.random.default_rng(0).choice(len(lines), (2, 150), p=chance / chance.sum())
    epipoles = np.vstack([np.cross(lines[first], lines[second])[first != second], (1, 0, 0)])
    epipoles = epipoles[np.abs(epipoles).sum(1) > 1e-9]
    reach = sum((epipoles[:, axis, None] - epipoles[:, 2:] * start[:, axis]) ** 2 for axis in (0, 1))
    return epipoles[(cauchy((epipoles @ lines.T) ** 2 / (reach + 1e-30), tolerance) @ credit).argmax()]


def _decompose(fundamental: Array, matches: Matches, tolerance: float) -> Cameras:
    epipole = np.linalg.svd(fundamental)[0][:, 2]
    cameras = Cameras(_cross_matrix(epipole) @ fundamental, epipole)
    return cameras.on_plane(matches, cauchy(cameras.errors(matches) ** 2, tolerance) ** 2)


def _polish(cameras: Cameras, matches: Matches, tolerance: float) -> Cameras:
    """Robust Gauss-Newton on the distances to epipolar lines, damped where the matches say nothing."""
    unit_fixed, unit_moving = _whitening(matches.fixed), _whitening(matches.moving)
    fixed = homogeneous(transform(unit_fixed, matches.fixed)).T.copy()
    moving = homogeneous(transform(unit_moving, matches.moving)).T.copy()
    homography, epipole = unit_fixed @ cameras.homography @ np.linalg.inv(unit_moving), unit_fixed @ cameras.epipole
    state = np.concatenate([homography.ravel() / homography[2, 2], epipole / np.linalg.norm(epipole)])
    for scale in np.array([2, 1, 1, 0.5, 0.5, 0.5]) * tolerance * unit_fixed[0, 0]:
        distances, slopes = _linearised(state[:9].reshape(3, 3), state[9:], fixed, moving)
        weighted = slopes * cauchy(distances**2, scale) ** 2
        state -= np.linalg.solve(weighted @ slopes.T + 10 * scale**2 * np.eye(12), weighted @ distances)
    fixed_from_unit = np.linalg.inv(unit_fixed)
    return Cameras(fixed_from_unit @ state[:9].reshape(3, 3) @ unit_moving, fixed_from_unit @ state[9:])


def _linearised(homography: Array, epipole: Array, fixed: Array, moving: Array) -> tuple[Array, Array]:
    """The distances of points (3xN) from their epipolar lines, and the 12xN slopes in the homography and epipole."""
    across_epipole, on_plane = _cross_matrix(epipole), homography @ moving
    lines = across_epipole @ on_plane
    length = np.sqrt(lines[0] ** 2 + lines[1] ** 2 + 1e-30)
    distances = (lines * fixed).sum(0) / length
    by_line = fixed / length
    by_line[:2] -= lines[:2] * (distances / length**2)
    by_homography = ((across_epipole.T @ by_line)[:, None] * moving).reshape(9, -1)
    by_epipole = on_plane[[1, 2, 0]] * by_line[[2, 0, 1]] - on_plane[[2, 0, 1]] * by_line[[1, 2, 0]]
    return distances, np.concatenate([by_homography, by_epipole])


def _whitening(points: Array) -> Array:
    centre, spread = points.mean(0), points.std(0).mean() + 1e-9
    return np.array([[1, 0, -centre[0]], [0, 1, -centre[1]], [0, 0, spread]]) / spread
