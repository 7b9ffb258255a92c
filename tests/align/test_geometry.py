import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import LENS

from viewfill.align.epipolar import fit_cameras, nearer_sign
from viewfill.align.features import Matches
from viewfill.align.render import rasterise
from viewfill.imaging.projection import displace, homogeneous, parallax_between, pixel_grid, project, transform
from viewfill.imaging.sampling import sample

seeded = settings(max_examples=20, deadline=None, derandomize=True)


def two_views(seed):
    """Matches of random points, their depths in the moving view, and the motion between the cameras."""
    rng = np.random.default_rng(seed)
    moving, depth = rng.uniform(0, (400, 300), (200, 2)), rng.uniform(4, 12, 200)
    rotation, shift = cv2.Rodrigues(rng.normal(0, 0.05, 3))[0], rng.normal(size=3)
    shift *= 0.6 / np.linalg.norm(shift)
    seen = ((homogeneous(moving) @ np.linalg.inv(LENS).T * depth[:, None]) @ rotation.T + shift) @ LENS.T
    return Matches(seen[:, :2] / seen[:, 2:], moving), depth, rotation, shift


def test_the_projection_is_a_pinhole_camera():
    matches, depth, rotation, shift = two_views(0)
    x, y, scale = project(LENS @ rotation @ np.linalg.inv(LENS), LENS @ shift, *matches.moving.T, 1 / depth)
    assert np.allclose(np.c_[x, y], matches.fixed) and (scale > 0).all()


@seeded
@given(st.integers(0, 10_000))
def test_cameras_and_the_order_of_depths_are_found_among_false_matches(seed):
    matches, depth, _, _ = two_views(seed)
    false = Matches(*np.random.default_rng(seed + 1).uniform(0, 300, (2, 60, 2)))
    cameras = fit_cameras(matches + false, 1)
    assert np.median(np.abs(cameras.errors(matches))) < 0.1
    cameras = cameras.on_plane(matches, np.ones(len(matches)))
    parallax = parallax_between(cameras.epipole, transform(cameras.homography, matches.moving), matches.fixed)
    rough_lens = LENS * [[1.3, 1, 1], [1, 1.3, 1], [1, 1, 1]]
    assert np.corrcoef(parallax * nearer_sign(cameras, matches, rough_lens, rough_lens), 1 / depth)[0, 1] > 0.7


def test_parallax_between_undoes_displace():
    epipole, points, parallax = np.array([0.7, -0.4, 0.002]), pixel_grid((8, 6)) * 9.0, np.arange(48).reshape(6, 8) / 3
    assert np.allclose(parallax_between(epipole, points, displace(epipole, points, parallax)), parallax, atol=1e-3)


def test_rasterise_shows_the_near_surface_and_marks_the_tear():
    grid = pixel_grid((40, 10))
    nearness = ((grid[..., 0] >= 10) & (grid[..., 0] < 20)).astype(np.float32)
    origin, extent = rasterise(grid + nearness[..., None] * np.float32([6, 0]), nearness, 40, 10)
    assert np.allclose(origin[5, 17:25, 0], np.arange(11, 19)) and np.allclose(origin[5, 27:, 0], np.arange(27, 40))
    assert (extent[5, 10:16] > 5).all() and (extent[5, :9] < 2).all()


def test_sampling_sparsely_does_not_alias():
    stripes = np.tile(np.uint8([0, 255]), (200, 100))
    assert np.abs(sample(stripes, pixel_grid((40, 40)) * 4 + 10) - 127.5).max() < 20


@pytest.mark.parametrize("shape", [(2, 40_000), (40_000, 2)])
def test_sampling_a_panorama_longer_than_opencv_takes(shape):
    picture = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    assert (sample(picture, pixel_grid(shape[::-1])) == picture).all()
