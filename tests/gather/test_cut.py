import cv2
import numpy as np
import pytest
from skimage import data
from worlds import box, photograph, wall

from viewfill.gather.lookalike import locate
from viewfill.imaging.graph_cut import attached, cut_out
from viewfill.imaging.superpixels import superpixels_of


def test_noisy_evidence_gives_the_whole_thing():
    thing = box(100, 80, 63, 97)
    picture = np.where(thing[..., None], np.uint8([200, 40, 40]), np.uint8([90, 120, 140]))
    evidence = np.where(thing, 0.3, -0.3) + np.random.default_rng(0).normal(0, 2, thing.shape)
    assert (cut_out(superpixels_of(picture, 5), evidence, 4) == thing).all()


def test_attached_keeps_the_parts_with_a_seed():
    near, far = box(10, 10, 20, 20), box(100, 10, 20, 20)
    assert (attached(near | far, box(25, 25, 30, 30)) == near).all()


@pytest.mark.parametrize("zoom, shift", [(1, (70, -20)), (0.8, (-30, 60)), (1.3, (20, -40))])
def test_a_thing_is_located_again(zoom, shift):
    thing, background = box(100, 100, 70, 90), photograph([wall()])
    photo = np.where(thing[..., None], data.astronaut()[:300, 90:490], background)
    truth = np.c_[zoom * np.eye(2), shift]
    moved, cover = (cv2.warpAffine(array, truth, (400, 300)) for array in (photo, thing.view(np.uint8)))
    found = locate(photo, thing, np.where(cover[..., None], moved, background))
    assert np.abs((found - truth) @ (135, 145, 1)).max() < 1
    assert locate(photo, thing, background) is None
