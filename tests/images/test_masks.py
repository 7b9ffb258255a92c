import numpy as np
import pytest
from PIL import Image
from samples import HOLE, exif_with, file_bytes, rectangle, scene

from viewfill import InputError
from viewfill.images import FORMATS, encode, is_widened, load_hole, load_mask, load_picture, widened_mask

each = pytest.mark.parametrize
SIZE = 64, 48
LEVELS = HOLE * np.uint8(255)
BLACK = np.zeros_like(LEVELS)

FORMS = {
    "bool": HOLE,
    "0 and 1": HOLE.astype(np.uint8),
    "int64": np.where(HOLE, 7, 0),
    "float to 1": HOLE * 0.8 + 0.1,
    "float to 255": HOLE * 255.0,
    "one channel": HOLE[..., None],
    "16 bits": file_bytes(np.where(HOLE, 30000, 900).astype(np.uint16), "PNG"),
    "one bit": file_bytes(HOLE, "PNG"),
    "palette": file_bytes(Image.fromarray(np.dstack([BLACK, LEVELS // 2, BLACK])).quantize(2), "PNG"),
    "jpeg": file_bytes(LEVELS, "JPEG", quality=60),
    "cmyk": Image.fromarray(LEVELS).convert("CMYK"),
    "blue on nearly black": np.dstack([BLACK + 1, BLACK + 1, np.maximum(LEVELS, 1)]),
    "opaque with alpha": np.dstack([LEVELS, ~BLACK]),
    "strokes on a clear layer": np.dstack([BLACK, LEVELS]),
    "faint strokes on a clear layer": np.dstack([~BLACK, LEVELS // 3]),
    "three times the size": LEVELS.repeat(3, 0).repeat(3, 1),
    "stored on its side": file_bytes(np.rot90(LEVELS), "PNG", exif=exif_with({274: 6})),
}


@each("form", FORMS)
def test_every_form_reads_the_same(form):
    np.testing.assert_array_equal(load_hole(FORMS[form], SIZE, None), HOLE, strict=True)


@each(
    "side, mask",
    [
        ("white", np.dstack([~BLACK, LEVELS])),
        ("black", ~LEVELS),
        ("black", np.dstack([BLACK, LEVELS])),
        ("opaque", np.dstack([scene(), LEVELS])),
        ("transparent", np.dstack([scene(), ~LEVELS])),
    ],
)
def test_the_user_can_say_which_part_is_the_hole(side, mask):
    np.testing.assert_array_equal(load_hole(mask, SIZE, side), HOLE)


def test_transparency_cannot_be_asked_of_a_mask_without_any():
    with pytest.raises(InputError, match="no transparency"):
        load_hole(LEVELS, SIZE, "transparent")


@each("mask", [BLACK, BLACK + 1, BLACK + 100, np.dstack([~BLACK, BLACK]), file_bytes(BLACK + 9, "JPEG")])
def test_one_dark_colour_is_empty(mask):
    assert not load_hole(mask, SIZE, None).any()


def test_an_inverted_mask_is_refused_unless_it_is_meant():
    for mask in ~LEVELS, np.dstack([scene(), ~LEVELS]):
        with pytest.raises(InputError, match="--hole"):
            load_hole(mask, SIZE, None)
    for meant in load_hole(~HOLE, SIZE, None), load_hole(~LEVELS, SIZE, "white"), load_mask(~LEVELS, SIZE):
        np.testing.assert_array_equal(meant, ~HOLE)


def test_a_large_hole_that_leaves_the_border_is_not_taken_for_inverted():
    sky = rectangle(0, 0, 64, 32)
    np.testing.assert_array_equal(load_hole(sky * np.uint8(255), SIZE, None), sky)


def test_scaling_keeps_place_and_thin_strokes():
    assert np.count_nonzero(load_mask(HOLE, (128, 96)) ^ HOLE.repeat(2, 0).repeat(2, 1)) <= 4
    hairline = rectangle(100, 0, 1, 384, (512, 384))
    np.testing.assert_array_equal(load_mask(hairline, SIZE), rectangle(12, 0, 1, 48))


def test_another_aspect_is_refused_with_both_sizes():
    with pytest.raises(InputError, match=r"48x64.*64x48"):
        load_mask(HOLE.T, SIZE)


@each("mask", [np.full((48, 64), np.nan), np.zeros((48, 64), complex), np.zeros(5, bool), np.zeros((0, 0), bool), 3])
def test_nonsense_is_refused(mask):
    with pytest.raises(InputError):
        load_mask(mask, SIZE)


@pytest.mark.parametrize("kind", FORMATS, ids=lambda kind: kind.name)
def test_a_saved_mask_says_that_it_has_its_margin(kind):
    file = encode(widened_mask(HOLE, "mask"), kind)
    assert is_widened(load_picture(file)) and not is_widened(load_picture(HOLE * np.uint8(255)))
    np.testing.assert_array_equal(load_mask(file, (64, 48)), HOLE)
