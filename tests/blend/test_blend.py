import cv2
import numpy as np
import pytest
from samples import painted
from worlds import box, miss, photograph, wall

from viewfill.align.hole_groups import Window
from viewfill.align.view import View
from viewfill.align.warp import Warp
from viewfill.blend.paste import paste
from viewfill.images import load_picture
from viewfill.imaging.boxes import Box
from viewfill.imaging.colour import fit_colour
from viewfill.imaging.membrane import membrane
from viewfill.imaging.projection import pixel_grid, transform

HOLE = box(150, 90, 70, 110)
TRUTH = photograph([wall()])


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_the_membrane_continues_a_ramp(channels):
    ramp = np.dstack([np.add.outer(np.linspace(0, 0.5, 300), np.linspace(0, 0.5, 400))] * channels).astype(np.float32)
    surface = membrane(np.where(HOLE[..., None], np.float32(9), ramp), ~HOLE)
    assert np.abs(surface - ramp).max() < 0.02


def test_the_colour_map_ignores_other_content():
    layer = painted((TRUTH * (0.5, 0.7, 0.9) + 20).astype(np.uint8), HOLE)
    assert np.allclose(fit_colour(layer, TRUTH, HOLE | True).diagonal(), (2, 1 / 0.7, 1 / 0.9), rtol=0.04)


def pasted(photo, reference, hole=HOLE):
    """`reference`, which needs no aligning, blended into the hole of `photo`."""
    filled, view = painted(photo, hole), View(load_picture(reference))
    box = Box.around(hole).grown(max(hole.shape) / 12) & Box.of_size(view.size)
    window = Window.over(View(load_picture(filled)), hole, box, 100e3)
    positions = transform(window.photo_from_window, pixel_grid(window.size))
    nowhere = np.zeros_like(window.hole)
    warp = Warp(view, positions, view.look(positions), nowhere, nowhere, nowhere.astype(np.float32))
    filled = filled.copy()
    paste(filled[box.slices], hole[box.slices], window, warp, hole[box.slices])
    return filled


def detail(picture, where=HOLE, scale=1.2):
    grey = picture.mean(2, dtype=np.float32)
    return (grey - cv2.GaussianBlur(grey, (0, 0), scale))[where].std()


def blurred(picture, sigma):
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def grainy(picture, level, size=0.1, seed=0):
    noise = blurred(np.random.default_rng(seed).normal(size=picture.shape[:2]), size)
    return (picture + (level * noise / noise.std())[..., None]).round().clip(0, 255).astype(np.uint8)


def test_the_same_picture_is_pasted_as_it_is():
    assert np.abs(pasted(TRUTH, TRUTH).astype(int) - TRUTH).max() <= 1


def test_another_exposure_and_white_balance_leave_no_trace():
    assert miss(pasted(TRUTH, (TRUTH * (0.5, 0.6, 0.75) + 20).astype(np.uint8)), TRUTH, HOLE) < 1


def test_uneven_light_is_carried_over_the_hole():
    uneven = (TRUTH * 0.8 + 25 * np.cos(np.arange(300) / 60)[:, None, None] + 25).astype(np.uint8)
    assert miss(pasted(TRUTH, uneven), TRUTH, HOLE) < 4


def test_a_slight_shift_leaves_no_seam():
    rim, truth = HOLE & ~box(151, 91, 68, 108), blurred(TRUTH, 1.5)
    shifted = np.roll(truth, 2, 1)
    assert miss(pasted(truth, shifted), truth, rim) < 0.8 * miss(np.where(HOLE[..., None], shifted, truth), truth, rim)


@pytest.mark.parametrize("photo_blur, reference_blur", [(1, 0.1), (3, 0.1), (0.1, 0.65)])
def test_detail_follows_the_photo(photo_blur, reference_blur):
    truth = blurred(TRUTH, photo_blur)
    assert 0.85 < detail(pasted(truth, blurred(TRUTH, reference_blur))) / detail(truth) < 1.2


def test_a_wide_blur_is_matched_in_a_large_picture():
    sharp, hole = cv2.resize(TRUTH, (1600, 1200)), HOLE.repeat(4, 0).repeat(4, 1)
    truth = blurred(sharp, 10)
    assert 0.75 < detail(pasted(truth, sharp, hole), hole, 5) / detail(truth, hole, 5) < 1.3


def test_only_the_part_that_is_out_of_focus_is_blurred():
    hole, far = box(160, 40, 70, 220), np.clip((170 - np.arange(300)) / 40, 0, 1)[:, None, None]
    truth = (far * blurred(TRUTH, 2.5) + (1 - far) * TRUTH).astype(np.uint8)
    filled = pasted(truth, TRUTH, hole)
    for part in box(160, 40, 70, 60), box(160, 200, 70, 60):
        assert 0.75 < detail(filled, part) / detail(truth, part) < 1.3


@pytest.mark.parametrize("size", [0.1, 0.9])
def test_grain_continues_at_its_own_size(size):
    smooth = blurred(TRUTH, 4)
    truth = grainy(smooth, 6, size)
    for scale in 0.6, 1.5:
        assert 0.8 < detail(pasted(truth, smooth), scale=scale) / detail(truth, scale=scale) < 1.25


def test_a_noisy_reference_is_calmed_and_keeps_its_edges():
    chequers = np.dstack([np.add.outer(np.arange(300) // 45, np.arange(400) // 45) % 2 * 120 + 60] * 3)
    truth, flat = grainy(chequers, 1.5), box(187, 142, 30, 30)
    filled = pasted(truth, grainy(chequers, 7, seed=1))
    assert detail(filled, flat) < 2 * detail(truth, flat)
    assert detail(filled) > 0.85 * detail(truth)


def test_the_sky_of_another_day_gives_way_to_the_photos():
    sky = box(0, 0, 400, 150) & ~box(175, 110, 20, 40)
    clouds = cv2.resize(np.random.default_rng(0).random((6, 8)), (400, 300), interpolation=cv2.INTER_CUBIC)
    cloudy = (70, 120, 210) + clouds.clip(0, 1)[..., None] * (150, 110, 30)
    truth, other = (np.where(sky[..., None], air, TRUTH // 2).astype(np.uint8) for air in (205, cloudy))
    filled = pasted(truth, other)
    assert miss(filled, truth, HOLE & sky) < 3 and miss(filled, truth, HOLE & ~sky) < 5
