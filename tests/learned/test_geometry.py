import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("torch")

import torch

from viewfill.learned.fitting import Guess, fit, gauss_newton_step
from viewfill.learned.geometry import coarse_from_fine, grid, in_frame, lens, reproject, whole_pose

POINTS = grid(torch.empty(1, 1, 12, 16))
LENSES = torch.stack([lens((640, 480), 500), lens((480, 640), 700)])[None]
POSE = whole_pose(torch.tensor([[0.1, -0.05, 0.2, 0.05, -0.1, 0.15]]))
INVERSE_DEPTH = 0.5 + torch.rand(1, 192, generator=torch.Generator().manual_seed(0))


def test_reprojection_is_the_papers_first_equation():
    pixels = np.c_[(POINTS[0].numpy() + 1) * (320, 240), np.ones(192)]
    ours, theirs = (
        np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1]]),
        np.array([[700, 0, 240], [0, 700, 320], [0, 0, 1]]),
    )
    scene = pixels @ np.linalg.inv(ours).T / INVERSE_DEPTH.numpy().T
    seen = (Rotation.from_euler("xyz", POSE[0, 3:6].numpy()).apply(scene) + POSE[0, :3].numpy()) @ theirs.T

    landing = reproject(POSE, LENSES, POINTS, INVERSE_DEPTH)[0]
    np.testing.assert_allclose((landing[0].numpy() + 1) * (240, 320), seen[:, :2] / seen[:, 2:], atol=1e-2)


def test_points_behind_the_camera_are_out_of_view():
    turned_round = whole_pose(torch.tensor([[0, 0, 0, 0, np.pi, 0]]))
    assert not in_frame(reproject(turned_round, LENSES, POINTS, INVERSE_DEPTH)[0]).any()


def test_sampling_inverts_the_third_equation_in_a_picture_that_is_not_square():
    angle, shift, scale = 0.2, np.array([15, -10]), 1.1
    coarse = POINTS[0].numpy() * (320, 240)
    fine = scale * coarse @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).T + shift
    motion = torch.tensor([[angle, *shift / 500, np.log(scale)]])
    found = coarse_from_fine(motion, LENSES[:, 0], torch.tensor(fine / (320, 240))[None])
    np.testing.assert_allclose(found, POINTS, atol=1e-6)


def test_a_gauss_newton_step_is_weighted_least_squares():
    rng = np.random.default_rng(0)
    slopes, misses, weights = rng.normal(size=(5, 40)), rng.normal(size=40), rng.random(40)
    step = gauss_newton_step(
        *(torch.tensor(array).float() for array in (slopes[:, None], misses[None], weights[None])), 0
    )
    expected = np.linalg.lstsq((slopes * weights**0.5).T, -misses * weights**0.5)[0]
    np.testing.assert_allclose(step[0], expected, atol=1e-5)


def test_the_fit_finds_a_pose_among_outliers_and_passes_gradients_back():
    def warp(pose):
        return reproject(whole_pose(pose), LENSES, POINTS, INVERSE_DEPTH)[0]

    landing = warp(POSE)
    landing[:, ::4] = torch.rand(48, 2, generator=torch.Generator().manual_seed(1))
    guess = Guess(landing.requires_grad_(), torch.tensor([100.0, 0, 100]).expand(1, 192, 3))
    pose = fit(warp, torch.zeros(1, 6), guess, torch.ones(1, 192), (50, 20, 10, 5, 2, 1, 1))
    np.testing.assert_allclose(pose.detach(), POSE[:, :6], atol=2e-3)
    pose.sum().backward()
    assert landing.grad.isfinite().all() and landing.grad.any()
