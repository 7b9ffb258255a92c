"""For each stage, a scene that comes out clearly worse without it. `tools.alignment.stages` switches them off."""

from dataclasses import replace
from unittest import mock

import cv2
import numpy as np
from samples import painted
from skimage import data
from worlds import Board, box, miss, photograph, poster, walker, wall

from viewfill.align import Scene, depth_map
from viewfill.align.camera_pair import CameraPair, Placement, pair_up
from viewfill.align.driver import align_in_batches
from viewfill.align.hole_groups import BUDGETS, HoleGroup
from viewfill.align.measurement import Measurement
from viewfill.align.scene import THOROUGH
from viewfill.align.surface import Surface
from viewfill.align.view import WindowedView
from viewfill.images import Reference, load_picture
from viewfill.imaging.boxes import Box
from viewfill.imaging.projection import pixel_grid

HOLE = box(160, 90, 80, 120)


def aligned(truth, references, hole=HOLE, thing=None):
    """The last word on each reference, and the window that the warps are on."""
    photo = load_picture(painted(truth, hole if thing is None else thing))
    scene = Scene(photo, [Reference("", (load_picture(view),)) for view in references])
    group = HoleGroup(scene.view, hole, Box.around(hole), BUDGETS["best"])
    batches = align_in_batches(scene, group, lambda *_: np.zeros((1, 1), bool))
    return {frame.index: frame for batch in batches for frame in batch}, group.close


def error(truth, references, hole=HOLE, of=0, thing=None):
    """In levels, over the hole. What the reference is not thought to show counts as 40."""
    frames, window = aligned(truth, references, hole, thing)
    if (warp := frames[of].warp) is None:
        return 40
    truth, where = truth[window.box.slices], hole[window.box.slices]
    return miss(np.where(warp.image.valid[..., None], warp.image.rgb, truth + np.float32(40)), truth, where)


def plain(colour, size):
    """A board with faint texture."""
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 60, size[::-1]), (0, 0), 1.2)
    return (noise[..., None] + colour).clip(0, 255).astype(np.uint8)


def depth_map_of(truth, reference, hole=HOLE):
    return aligned(truth, [reference], hole)[0][0].depth_map


def test_stereo_places_a_motorcycle():
    """Tracks alone leave an error of 18."""
    left, right, _ = data.stereo_motorcycle()
    assert error(left, [right], np.pad(np.ones((220, 60), bool), ((120, 160), (330, 351)))) < 17


def test_tracks_are_twice_as_exact_as_features():
    pair = depth_map_of(photograph([wall()]), photograph([wall()], (0.1, 0.2, 1), (0, 0, 0.1))).pair
    assert np.median(np.abs(pair.parallax)) < 0.13


def through_a_bent_lens():
    boards, grid = [wall(), poster((20, 20), 5)], pixel_grid((400, 300))
    grid[..., 1] += 3 * np.cos((grid[..., 0] - 200) / 45)
    bent = cv2.remap(photograph(boards, (0.3, 0, 0)), grid, None, cv2.INTER_CUBIC)
    return photograph(boards), [bent]


def test_the_mesh_takes_up_what_a_lens_bends():
    assert error(*through_a_bent_lens(), box(160, 130, 80, 40)) < 2.4


def test_background_inside_a_loose_mask_guides_the_mesh():
    scene, hole = through_a_bent_lens(), box(140, 120, 120, 60)
    assert error(*scene, hole, thing=box(152, 132, 96, 36)) < 0.9 * error(*scene, hole)


def test_a_second_reference_places_what_is_wholly_behind_the_hole():
    boards = [wall(), poster((30, 150), 6), Board(plain((150, 120, 90), (50, 60)), (175, 120), 7)]
    truth, views = photograph(boards), [photograph(boards, move) for move in ((0.4, 0, 0), (-0.4, 0.05, 0))]
    assert error(truth, views) < 0.75 * error(truth, views[:1])


def test_a_view_that_does_not_match_the_photo_is_reached_through_another(monkeypatch):
    """Upright features alone bear a turn of 23°, and not one of 46°."""
    monkeypatch.setitem(BUDGETS, "best", replace(BUDGETS["best"], search=THOROUGH[:2]))
    truth, *views = (photograph([wall()], turn=(0, 0, angle)) for angle in (0, 0.4, 0.8))
    assert error(truth, views[1:]) == 40
    assert error(truth, views, of=1) < 3


def test_a_wall_at_a_slant_is_found_from_a_plane_that_runs_through_nothing(monkeypatch):
    boards = [wall(), poster((20, 20), 5)]
    truth, other = photograph(boards), photograph(boards, (0.5, 0, 0))

    def laid_askew(*arguments):
        pair = pair_up(*arguments)
        size = pair.target.image.size
        shear = np.eye(3) + np.outer(pair.epipole, (0, 1.2, -0.6 * size[1]))
        askew = Placement.of(pair.reference.view, pair.reference.view_from_window @ np.linalg.inv(shear), size)
        return CameraPair(pair.target, askew, pair.epipole, pair.matches[::80].moved_by(shear))

    monkeypatch.setattr(depth_map, "pair_up", laid_askew)
    assert error(truth, [other]) < 4


def test_a_straight_beam_keeps_its_depth_across_the_hole():
    picture, beam, gap = plain((120, 120, 120), (400, 300)), box(0, 137, 400, 27), box(130, 60, 140, 180)
    picture[beam] = 40
    measured = Measurement(beam * np.float32(6), ~gap * np.float32(1))
    parallax = Surface(WindowedView(picture, gap | True), 11).fit(measured, 10)
    assert np.abs(parallax - 6)[box(170, 140, 60, 21)].mean() < 1


def test_a_repeat_that_no_match_bears_out_counts_for_little_over_the_hole():
    boards = [wall(), poster((20, 20), 5)]
    found = depth_map_of(photograph(boards), photograph(boards, (0.3, 0, 0)))
    over_hole = ~found.pair.target.image.valid
    for shift, low, high in (0, 0.7, 1), (-25, 0, 0.2):
        swept = Measurement(found.parallax + shift * over_hole, np.ones_like(found.parallax))
        with mock.patch.object(depth_map, "measure", return_value=swept):
            assert low <= depth_map.measure_against_photo(found.pair, 80).weight[over_hole].mean() <= high


def test_a_tripod_needs_no_depth_though_people_move():
    truth, other = (photograph([wall(), walker((110 + step, 70)), walker((240 + step, 70))]) for step in (0, 4))
    hole = box(160, 160, 70, 80)
    assert depth_map_of(truth, other, hole).surface is None
    assert error(truth, [other], hole) < 1
