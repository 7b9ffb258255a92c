import cv2
import numpy as np
import pytest
from samples import painted
from worlds import box, miss, photograph, wall

import viewfill
from viewfill.imaging.colour import fit_colour
from viewfill.imaging.membrane import membrane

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


def test_uneven_light_leaves_no_seam():
    other = (np.roll(TRUTH, 9, 1) * np.linspace(0.6, 1, 400)[:, None]).astype(np.uint8)
    assert miss(viewfill.fill(painted(TRUTH, HOLE), HOLE, [other]).image, TRUTH, HOLE) < 3


@pytest.mark.parametrize("photo_blur, reference_blur", [(1, 0.1), (0.1, 0.65)])
def test_detail_follows_the_photo(photo_blur, reference_blur):
    truth, other = (cv2.GaussianBlur(TRUTH, (0, 0), sigma) for sigma in (photo_blur, reference_blur))
    filled = viewfill.fill(painted(truth, HOLE), HOLE, [np.roll(other, 9, 1)]).image
    ours, true = (np.abs(cv2.Laplacian(picture, cv2.CV_32F))[HOLE].mean() for picture in (filled, truth))
    assert 0.75 < ours / true < 1.25
