import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from viewfill.imaging.boxes import Box
from viewfill.imaging.filters import resize, touched

seeded = settings(max_examples=60, deadline=None, derandomize=True)
sizes = st.tuples(st.integers(1, 300), st.integers(1, 300))


@seeded
@given(sizes, sizes)
def test_resizing_moves_nothing(old, new):
    across = np.tile(np.arange(old[0], dtype=np.float32), (old[1], 1))
    pace, _, start = Box.of_size(old).frame_from_resized(new)[0]
    assert np.allclose(resize(across, new), (start + pace * np.arange(new[0])).clip(0, old[0] - 1), atol=0.01 * pace)


@seeded
@given(st.integers(5, 60))
def test_shrinking_averages_noise_away(side):
    noise = np.random.default_rng(side).normal(size=(397, 397)).astype(np.float32)
    assert resize(noise, (side, side)).std() < 1.5 * cv2.resize(noise, (side, side), interpolation=cv2.INTER_AREA).std()


@seeded
@given(sizes, st.integers(1, 40), st.integers(0, 1000))
def test_what_is_masked_does_not_show_outside_the_touched_pixels(size, factor, seed):
    mask, small = np.random.default_rng(seed).random(size[::-1]) < 0.002, [max(side // factor, 1) for side in size]
    assert (resize(mask * np.float32(255), small)[~touched(mask, small)] < 1).all()


@seeded
@given(sizes, sizes)
def test_a_box_s_two_transforms_undo_each_other(extent, size):
    box = Box(-7, 12, extent[0] - 7, extent[1] + 12)
    assert np.allclose(box.frame_from_resized(size) @ box.resized_from_frame(size), np.eye(3))
