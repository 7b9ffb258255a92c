import numpy as np
from worlds import box, miss, photograph, wall

from viewfill.align.photometry import shaded_like
from viewfill.align.view import WindowedView

EVERYWHERE = np.ones((300, 400), bool)
PICTURE = photograph([wall()]) // 2 + 40


def shaded(picture):
    return shaded_like(WindowedView(picture, EVERYWHERE), WindowedView(PICTURE, EVERYWHERE)).rgb


def test_uneven_light_is_taken_out():
    uneven = (PICTURE + 16 * np.cos(np.arange(400) / 64)[:, None]).astype(np.uint8)
    assert miss(shaded(uneven), PICTURE, EVERYWHERE) < 0.4 * miss(uneven, PICTURE, EVERYWHERE)


def test_a_large_thing_that_only_one_picture_shows_keeps_its_colour():
    other = np.where(box(120, 40, 160, 220)[..., None], np.uint8((20, 190, 60)), PICTURE)
    assert miss(shaded(other), other, box(160, 90, 80, 120)) < 10
