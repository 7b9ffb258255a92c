import numpy as np
import pytest
from samples import HOLE, file_bytes, painted, rectangle, scene
from scipy.ndimage import distance_transform_edt

from viewfill import InputError
from viewfill.images import load_picture
from viewfill.options import Options
from viewfill.pipeline.holes import find_hole, grow


def test_mask_boxes_and_colours_add_up():
    spot = rectangle(40, 30, 3, 3)
    photo = load_picture(painted(scene(), spot))
    mask = HOLE.copy()
    hole = find_hole(photo, mask, Options(box=[(60, -2, 9, 5), (0, 40, 2, 2)], mask_color="#ff00ff"))
    np.testing.assert_array_equal(hole, HOLE | spot | rectangle(60, 0, 4, 3) | rectangle(0, 40, 2, 2))
    np.testing.assert_array_equal(mask, HOLE)


def test_a_colour_is_found_despite_compression():
    photo = load_picture(file_bytes(painted(scene(), HOLE), "JPEG", quality=80))
    hole = find_hole(photo, None, Options(mask_color="#ff00ff"))
    assert grow(hole, 2)[HOLE].all() and not hole[~HOLE].any()


def test_transparency_is_the_hole_soft_edge_and_all():
    alpha = np.where(HOLE, 0, np.where(grow(HOLE, 1), 200, 254)).astype(np.uint8)
    hole = find_hole(load_picture(np.dstack([scene(), alpha])), None, Options())
    np.testing.assert_array_equal(hole, grow(HOLE, 1))


@pytest.mark.parametrize(
    "options, words",
    [(Options(), "no hole was given"), (Options(box="64,0,5,5"), "outside"), (Options(box="0,0,64,48"), "whole")],
)
def test_no_hole_and_all_hole_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        find_hole(load_picture(scene()), None, options)


@pytest.mark.parametrize("radius", [0, 1, 7, 40])
def test_growth_is_by_a_disc_across_tiles(radius):
    hole = np.random.default_rng(0).random((900, 1000)) < 1e-4
    hole[0, 0] = hole[-1, -1] = hole[159, 160] = hole[300:700, 300:700] = True
    np.testing.assert_array_equal(grow(hole, radius), distance_transform_edt(~hole) < radius + 0.5)


def test_growth_stops_short_of_everything():
    np.testing.assert_array_equal(grow(rectangle(0, 0, 10, 48), 10**9), rectangle(0, 0, 63, 48))
    all_but_one = ~rectangle(5, 5, 1, 1)
    np.testing.assert_array_equal(grow(all_but_one, 2), all_but_one)
