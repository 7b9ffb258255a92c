"""Parts, lattices and seams."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from viewfill.patches.mosaic import Mosaic
from viewfill.patches.pyramid import Lattice
from viewfill.patches.windows import parts

STROKES = st.lists(st.tuples(*[st.integers(0, 1999)] * 2, *[st.sampled_from([1, 7, 90, 1500])] * 2), max_size=8)


@settings(deadline=None, derandomize=True, max_examples=30)
@given(STROKES)
def test_each_pixel_of_the_hole_is_in_exactly_one_part(strokes):
    hole, count = np.zeros((2000, 2000), bool), np.zeros((2000, 2000), np.uint8)
    for x, y, width, height in strokes:
        hole[y : y + height, x : x + width] = True
    for box in parts(hole):
        count[box.slices] += 1
    assert count.max() <= 1 and count[hole].all()


def test_near_specks_share_a_part_and_far_ones_do_not():
    hole = np.zeros((3000, 3000), bool)
    hole[100:400:50, 100:400:50] = hole[2900, 2900] = True
    assert parts(hole) == [(100, 100, 351, 351), (2900, 2900, 2901, 2901)]


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 5))
def test_every_pixel_of_the_hole_is_owned_by_a_patch_that_covers_it(seed, gap):
    rng = np.random.default_rng(seed)
    hole = np.pad(rng.random((31, 43)) < 0.02, (0, gap))
    hole[30, 42] = True
    lattice = Lattice.over(hole, gap, 43, 31)
    count, features = len(lattice.corners), rng.random((*hole.shape, 4), np.float32)
    mosaic = Mosaic(lattice, rng.integers(20, size=(count, 2)), np.zeros((count, 4), np.float32))
    owners, (mean, covered) = mosaic.cut(features), mosaic.average(np.ones_like(features))
    assert np.array_equal(owners >= 0, covered) and np.count_nonzero(hole[lattice.box.slices] & covered) == hole.sum()
    inside = np.argwhere(covered)[:, ::-1] + lattice.box[:2] - lattice.corners[owners[covered]]
    assert ((inside >= 0) & (inside < lattice.size)).all() and np.allclose(mean[covered], 1, atol=1e-3)


def test_a_seam_follows_the_path_where_two_patches_agree():
    features = np.zeros((16, 40, 4), np.float32)
    path = np.array([1, 2, 3, 4, 5, 6, 6, 5, 4, 3, 2, 1, 0, 0, 1, 2])
    features[:, 24:] = 1
    features[np.arange(16), 24 + path] = 0
    lattice = Lattice.over(np.ones((16, 24), bool), 8, 24, 16)
    owners = Mosaic(lattice, np.array([(0, 0), (24, 0)]), np.zeros((2, 4), np.float32)).cut(features)
    assert np.array_equal(owners.argmax(1), 8 + path)
