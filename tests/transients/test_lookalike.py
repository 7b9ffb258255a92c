import cv2
import numpy as np
import pytest
from skimage import data
from worlds import box, photograph, wall

from viewfill.transients.lookalike import locate


@pytest.mark.parametrize("zoom, shift", [(1, (70, -20)), (0.8, (-30, 60)), (1.3, (20, -40))])
def test_a_thing_is_located_again(zoom, shift):
    thing, background = box(100, 100, 70, 90), photograph([wall()])
    photo = np.where(thing[..., None], data.astronaut()[:300, 90:490], background)
    truth = np.c_[zoom * np.eye(2), shift]
    moved, cover = (cv2.warpAffine(array, truth, (400, 300)) for array in (photo, thing.view(np.uint8)))
    found = locate(photo, thing, np.where(cover[..., None], moved, background))
    assert np.abs((found - truth) @ (135, 145, 1)).max() < 1
    assert locate(photo, thing, background) is None
