import io

import numpy as np
import pytest
from PIL import ImageCms, PngImagePlugin
from samples import SRGB_PROFILE, error, file_bytes, opened, scene

from viewfill.images import FORMATS, encode, load_picture, losses
from viewfill.images.cicp import Cicp
from viewfill.images.colour import SRGB, ColourSpace, convert, to_depth

each = pytest.mark.parametrize
JPEG, PNG, TIFF, WEBP, AVIF, HEIC = FORMATS


def tagged_png(pixels, *codes):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes(codes))
    return file_bytes(pixels, "PNG", pnginfo=chunks)


@each(
    "cicp, srgb, expected",
    [
        (Cicp(12, 13), (255, 0, 0), (0.9175, 0.2003, 0.1386)),
        (Cicp(9, 8), (255, 0, 0), (0.6274, 0.0691, 0.0164)),  # ITU-R BT.2087
        (Cicp(9, 16), (255, 255, 255), (0.58,) * 3),  # ITU-R BT.2408
        (Cicp(9, 18), (255, 255, 255), (0.75,) * 3),
        (Cicp(1, 13, full_range=False), (0, 255, 0), (16 / 255, 235 / 255, 16 / 255)),
    ],
)
def test_known_colours(cicp, srgb, expected):
    colour = to_depth(np.array([[srgb]], np.uint8), np.uint16)
    assert convert(colour, SRGB, ColourSpace(3, cicp=cicp)).ravel() / 65535 == pytest.approx(expected, abs=0.004)


@each("codes", [(12, 13, 0, 1), (9, 1, 0, 1), (9, 16, 0, 1), (9, 18, 0, 1), (1, 8, 0, 1), (11, 17, 0, 0)])
def test_a_tagged_reference_is_converted_and_its_tag_is_written_back(codes):
    space = ColourSpace(3, cicp=Cicp(codes[0], codes[1], bool(codes[3])))
    picture = load_picture(tagged_png(to_depth(convert(scene(), SRGB, space), np.uint8), *codes))
    converted = to_depth(picture.in_space(SRGB).pixels, np.uint8)
    assert error(converted, scene()) < min(2, error(picture.pixels, scene()) / 3)
    assert b"cICP" + bytes(codes) in encode(picture, PNG, strip_metadata=True)


@each("kind", FORMATS, ids=lambda kind: kind.name)
@each("primaries, curve", [(12, 13), (9, 1), (9, 16), (9, 18)])
def test_colours_look_the_same_in_every_format(kind, primaries, curve):
    pixels = to_depth(convert(scene(), SRGB, ColourSpace(3, cicp=Cicp(primaries, curve))), np.uint8)
    photo = load_picture(
        file_bytes(pixels, "HEIF", color_primaries=primaries, transfer_characteristics=curve, quality=-1, chroma=444)
    )
    again = load_picture(encode(photo, kind))
    assert error(to_depth(again.in_space(SRGB).pixels, np.uint8), scene()) < 7
    is_hdr, holds_hdr = curve > 15, kind in (PNG, AVIF, HEIC)
    assert again.space.has_own_curve == (is_hdr and holds_hdr)
    assert ("HDR" in " ".join(losses(photo, kind))) == (is_hdr and not holds_hdr)


def test_other_programs_read_the_profile_of_a_tag():
    file = encode(load_picture(tagged_png(np.full((8, 8, 3), (234, 51, 35), np.uint8), 12, 13, 0, 1)), TIFF)
    shown = ImageCms.profileToProfile(
        opened(file), io.BytesIO(opened(file).info["icc_profile"]), io.BytesIO(SRGB_PROFILE)
    )
    assert shown.getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=4)


@each("codes", [(5, 6), (6, 6), (1, 1), (2, 2), (1, 14)])
def test_the_codes_of_ordinary_video_mean_srgb(codes):
    photo = load_picture(file_bytes(scene(), "HEIF", color_primaries=codes[0], transfer_characteristics=codes[1]))
    assert photo.space == SRGB and losses(photo, JPEG) == []
