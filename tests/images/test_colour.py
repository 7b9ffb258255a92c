import numpy as np
import pytest
from samples import ODD_PROFILE, SRGB_PROFILE, error, scene

from viewfill.images.colour import SRGB, ColourSpace, built_in_profile, convert, to_depth, to_rgb8
from viewfill.imaging.arrays import to_float

each = pytest.mark.parametrize
ODD = ColourSpace(3, ODD_PROFILE)


@each("dtype", [np.uint8, np.uint16, np.float32, np.float64])
@each("source, target", [(ODD, SRGB), (SRGB, ODD), (ODD, ColourSpace(3, SRGB_PROFILE))])
def test_profiles_are_applied_and_alpha_is_not_touched(dtype, source, target):
    rgba = np.dstack([scene(), scene()[..., 0]])
    converted = convert(to_depth(rgba, dtype), source, target)
    assert error(to_depth(converted, np.uint8), rgba[..., [1, 0, 2, 3]]) < 1


def test_sixteen_bits_survive_a_conversion():
    ramp = np.arange(30000, 30256, dtype=np.uint16).reshape(1, -1, 1).repeat(3, axis=2)
    assert len(np.unique(convert(ramp, ODD, SRGB)[..., 0])) > 50


def test_another_spelling_of_srgb_changes_nothing():
    pixels = scene()
    assert convert(pixels, ColourSpace(3, SRGB_PROFILE), SRGB) is pixels


def test_a_damaged_profile_is_ignored():
    damaged = ColourSpace(3, SRGB_PROFILE[:128] + bytes(len(SRGB_PROFILE) - 128))
    for source, target in (damaged, SRGB), (SRGB, damaged):
        np.testing.assert_array_equal(convert(scene(), source, target), scene())


@each("dtype", [np.uint8, np.uint16, np.float32])
@each("inks, limit", [(ColourSpace(4), 0.004), (ColourSpace(4, built_in_profile("cmyk")), 0.06)], ids=["plain", "icc"])
def test_cmyk_round_trip(dtype, inks, limit):
    rgb = to_depth(scene(), dtype)
    cmyk = convert(rgb, SRGB, inks)
    assert cmyk.shape[2] == 4
    assert error(to_float(convert(cmyk, inks, SRGB)), to_float(rgb)) < limit


def test_grey_is_brightness_whatever_the_profile():
    green = np.array([[[0, 255, 0]]], np.uint8)
    assert convert(green, SRGB, ColourSpace(1)).item() == 150
    assert convert(green, ODD, ColourSpace(1)).item() == pytest.approx(76, abs=2)


@each("dtype", [np.uint8, np.uint16, np.float64])
@each("colour, rgb", [([51], [51] * 3), ([255, 51, 0], [255, 51, 0]), ([0, 255, 0, 51], [204, 0, 204])])
def test_any_crop_can_be_looked_at(dtype, colour, rgb):
    crop = to_depth(np.full((6, 6, len(colour)), colour, np.uint8), dtype)[1:3, 2:5]
    np.testing.assert_array_equal(to_rgb8(crop), np.full((2, 3, 3), rgb, np.uint8), strict=True)
