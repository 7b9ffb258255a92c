"""Stereo, the surface fitted to it, and the mesh that corrects both."""

import cv2
import numpy as np
import pytest
from skimage import data
from worlds import box, photograph, wall

from viewfill.align import Scene
from viewfill.align.depth_map import survey
from viewfill.align.hole_groups import BUDGETS, HoleGroup, hole_groups
from viewfill.align.measurement import Measurement
from viewfill.align.mesh import correct
from viewfill.align.semiglobal import choose_planes
from viewfill.align.surface import Surface
from viewfill.align.sweep import FAIR, sweep
from viewfill.align.view import View, WindowedView
from viewfill.images import Reference, load_picture
from viewfill.imaging.projection import displace, pixel_grid, transform

EVERYWHERE = np.ones((300, 400), bool)


def test_semi_global_matching_against_the_plain_recurrence():
    costs = np.random.default_rng(0).integers(0, 80, (7, 9, 16), np.uint8)
    jumps = np.abs(np.subtract.outer(np.arange(16), np.arange(16)))
    penalty, totals = np.select([jumps == 0, jumps == 1], [0, 5], 30), np.zeros(costs.shape, int)
    for turns in range(4):
        path, turned = np.zeros(np.rot90(costs, turns).shape[1:], int), np.rot90(totals, turns)
        for line, cost in enumerate(np.rot90(costs, turns)):
            path = cost + (path[:, None, :] + penalty).min(2) - path.min(1, keepdims=True)
            turned[line] += path
    best, lead = choose_planes(np.moveaxis(costs, 2, 0).copy(), 5, 30)
    assert (best == totals.argmin(2)).all()
    assert (lead == np.where(jumps[best] > 2, totals, 9999).min(2) - totals.min(2)).all()


@pytest.mark.parametrize("epipole", [(1, 0, 0), (0.3, -0.9, 0), (1, 0.7, 0.005)])
def test_the_sweep_is_cheapest_at_the_true_parallax_from_both_sides(epipole):
    epipole, planes, target = np.array(epipole, float), np.arange(-8.0, 12), photograph([wall()])
    landing = displace(epipole, pixel_grid((400, 300)), np.full((300, 400), 9, np.float32))
    reference, hole = cv2.remap(target, landing, None, cv2.INTER_CUBIC), box(170, 110, 60, 80)
    costs, target_costs = sweep(WindowedView(reference, EVERYWHERE), WindowedView(target, ~hole), epipole, planes)
    assert planes[costs.mean((1, 2)).argmin()] == planes[target_costs.mean((1, 2)).argmin()] == 9
    assert (costs[:, 130:170, 190:210] == FAIR).all()


def test_the_depth_map_of_the_motorcycle_matches_its_measured_disparity():
    left, right, disparity = data.stereo_motorcycle()
    scene = Scene(load_picture(left), [Reference("right", (load_picture(right),))])
    view = scene.frames[0][0]
    depth_map = survey(HoleGroup.whole(scene.view, None, BUDGETS["best"]), view, scene.matches(0, view))
    in_left = transform(depth_map.pair.target.view_from_window, depth_map.landing)
    in_right = transform(depth_map.pair.reference.view_from_window, pixel_grid(depth_map.pair.reference.image.size))
    truth = cv2.remap(disparity, in_left, None, cv2.INTER_NEAREST, borderValue=np.inf)
    known = np.isfinite(truth) & (depth_map.measured.weight > 0.1)
    assert np.median(np.abs((in_left - in_right)[..., 0] - truth)[known]) < 1
    assert np.corrcoef(depth_map.parallax[known], truth[known])[0, 1] > 0.3  # nearer is larger


def test_a_plane_is_carried_flat_across_a_gap_despite_outliers():
    x, y = np.moveaxis(pixel_grid((400, 300)), 2, 0)
    plane, gap = 0.01 * x - 0.02 * y + 1, box(150, 100, 90, 110)
    noisy = np.where(np.random.default_rng(0).random(plane.shape) < 0.1, 30, plane)
    surface = Surface(WindowedView(photograph([wall()]), EVERYWHERE), 11)
    assert np.abs(surface.fit(Measurement(noisy, ~gap * np.float32(1)), 6) - plane)[gap].max() < 0.3


def test_the_mesh_carries_a_smooth_shift_into_the_hole():
    photo, grid, hole = photograph([wall()]), pixel_grid((400, 300)), box(170, 110, 60, 80)
    shift = ((1.5, -1) + (grid - (200, 150)) @ [[0.002, 0.004], [-0.004, 0.002]]).astype(np.float32)
    coarse = cv2.remap(photo, grid - shift, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    assert np.abs(correct(WindowedView(photo, ~hole), WindowedView(coarse, EVERYWHERE)) - shift)[hole].max() < 0.25


def test_near_holes_share_a_group_and_far_ones_do_not():
    hole = box(10, 10, 20, 20) | box(40, 20, 20, 20) | box(300, 200, 30, 30)
    groups = hole_groups(View(load_picture(photograph([wall()]))), hole, BUDGETS["best"])
    assert sorted(group.box for group in groups) == [(10, 10, 60, 40), (300, 200, 330, 230)]
