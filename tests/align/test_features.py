import cv2
import numpy as np
import pytest
from skimage import data
from worlds import photograph, wall

from viewfill.align.scene import QUICK, THOROUGH, find_matches
from viewfill.align.upright import detect_upright
from viewfill.align.view import View
from viewfill.images import load_picture


@pytest.mark.parametrize("search", [THOROUGH, QUICK])
@pytest.mark.parametrize("degrees, zoom", [(0, 1), (8, 1.3), (-15, 0.7), (40, 1), (90, 1), (180, 1), (0, 2.2)])
def test_views_match_at_any_turn_and_zoom(search, degrees, zoom):
    picture, motion = photograph([wall()]), cv2.getRotationMatrix2D((190, 160), degrees, zoom)
    darker = cv2.warpAffine(picture // 2, motion, (400, 300))
    found = find_matches(View(load_picture(picture)), View(load_picture(darker)), search=search)
    misses = np.hypot(*(found.fixed @ motion[:, :2].T + motion[:, 2] - found.moving).T)
    assert (misses < 1.5 * max(zoom, 1)).sum() >= 12


@pytest.mark.parametrize("search", [THOROUGH, QUICK])
@pytest.mark.parametrize("side", [60, 80, 100])
def test_a_symmetrical_window_does_not_hide_that_a_picture_is_on_its_side(search, side):
    picture, quarter = data.astronaut(), data.camera()[100 : 100 + side, 200 : 200 + side]
    picture[50 : 50 + side, 50 : 50 + side] = np.mean([np.rot90(quarter, turns) for turns in range(4)], 0)[..., None]
    found = find_matches(View(load_picture(picture)), View(load_picture(np.rot90(picture))), search=search)
    assert np.mean(np.abs(found.moving[:, 0] - found.fixed[:, 1]) < 2) > 0.8


@pytest.mark.parametrize("shape", [(1, 1), (2, 9000), (7, 7), (120, 120)])
def test_a_blank_picture_has_no_features(shape):
    assert not len(detect_upright(np.full(shape, 99, np.uint8)).points)
