"""`grow_texture`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data

from viewfill.errors import InputError
from viewfill.imaging.arrays import from_float
from viewfill.patches import grow_texture

SIDES = st.tuples(st.integers(1, 70), st.integers(1, 70))


def step(picture, axis):
    return np.abs(np.diff(picture.astype(float), axis=axis)).mean()


@settings(deadline=None, derandomize=True, max_examples=40)
@given(
    SIDES, SIDES, st.integers(1, 5), st.sampled_from([np.uint8, np.uint16, np.float64]), st.booleans(), st.booleans()
)
def test_any_sample_grows_to_any_size(shape, size, channels, dtype, tile, fast):
    sample = from_float(np.random.default_rng(0).uniform(0.45, 0.55, (*shape, channels)), dtype)
    before = sample.copy()
    pixels, synthesised, settled = grow_texture(sample, size, tile=tile, fast=fast)
    assert pixels.shape == (size[1], size[0], channels) and pixels.dtype == dtype
    assert np.isin(pixels[~synthesised], sample).all() and np.array_equal(sample, before)
    assert 0.6 * sample.min() < pixels.min() and pixels.max() < 1.4 * sample.max()
    assert ((settled[:, :2] >= 0) & (settled[:, :2] < size)).all()


@pytest.mark.parametrize("texture", [data.grass, data.brick])
@pytest.mark.parametrize("size", [(301, 270), (110, 90)])
def test_a_tile_is_as_detailed_as_its_sample_and_wraps(texture, size):
    sample = texture()[:160, :160, None]
    pixels, _, _ = grow_texture(sample, size, tile=True)
    assert 0.8 < (step(pixels, 0) + step(pixels, 1)) / (step(sample, 0) + step(sample, 1)) < 1.25
    for axis in (0, 1):
        # No line near the wrap may stand out, wherever exactly the edges met.
        lines = np.abs(np.diff(np.roll(pixels.astype(float), 30, axis), axis=axis)).mean((1 - axis, 2))
        steps = np.abs(np.diff(sample.astype(float), axis=axis))
        worst_in_sample = (
            sliding_window_view(steps, min(size[axis], 160), 1 - axis).mean(-1).max()
        )  # along as long a line
        assert lines[29] < 1.5 * step(pixels, axis) and lines[:60].max() < 1.3 * worst_in_sample


def test_the_plainest_part_does_not_take_over():
    sample = np.full((120, 120, 1), 255, np.uint8)
    sample[30:90, 30:90] = data.gravel()[:60, :60, None] // 2
    pixels, synthesised, _ = grow_texture(sample, (400, 400))
    assert 0.15 < np.mean(pixels[synthesised] < 160) < 0.45


def test_a_texture_of_several_pieces_has_no_gaps_and_no_avoided_pixels():
    sample = np.repeat(data.gravel()[:64, :64, None] // 2 + 100, 3, 2)
    avoid = np.zeros((64, 64), bool)
    avoid[10:20, 40:60], sample[10:20, 40:60] = True, (255, 0, 255)
    fractions = []
    pixels, _, _ = grow_texture(sample, (300, 280), patch_size=12, avoid=avoid, progress=fractions.append)
    assert pixels.min() > 40 and np.ptp(pixels, axis=2).max() <= 1
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_a_large_texture_keeps_its_pattern_and_detail(monkeypatch):
    monkeypatch.setattr("viewfill.patches.texture._CAREFUL_PATCHES", 10)
    sample = np.tile(data.gravel()[:30, :34, None], (7, 6, 1))
    pixels = grow_texture(sample, (420, 400))[0].astype(float)
    assert np.abs(pixels[30:, 34:] - pixels[:-30, :-34]).mean() < 0.4 * sample.std()  # out of step, 1.1
    assert 0.85 < step(pixels, 0) / step(sample, 0) < 1.15


def test_the_seed_decides():
    first, again, other = (grow_texture(data.grass()[:64, :64, None], (128, 96), seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_sample_with_nothing_to_copy_is_refused():
    with pytest.raises(InputError, match="no pixel"):
        grow_texture(np.zeros((8, 8, 4), np.uint8), (20, 20), avoid=np.ones((8, 8), bool))
