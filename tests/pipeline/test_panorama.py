import cv2
import numpy as np
import pytest
from PIL import PngImagePlugin
from samples import error, file_bytes, has_magenta, painted, rectangle, scene

import viewfill
from viewfill.images import load_picture
from viewfill.images.xmp import PANORAMA, new_packet

SIZE = 480, 240
HOLE = np.roll(rectangle(0, 90, 50, 50, SIZE), -20, axis=1)


def tagged(pixels, attributes='GPano:ProjectionType="equirectangular"'):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", new_packet(f'xmlns:GPano="{PANORAMA}" {attributes}').decode())
    return file_bytes(pixels, "PNG", pnginfo=chunks)


def world():
    half = cv2.GaussianBlur(scene(240, 240), (0, 0), 1)
    return np.roll(np.hstack([half, half[:, ::-1]]), 70, axis=1)


def has_seam(pixels, rows):
    """Whether the step across the join stands out from those between the columns near it."""
    steps = [error(pixels[rows, column], pixels[rows, column - 1]) for column in range(-10, 11)]
    return steps.pop(10) > 1.5 * max(steps)


@pytest.mark.parametrize(
    "hole", [HOLE, rectangle(0, 90, 30, 50, SIZE), rectangle(0, 200, 480, 40, SIZE)], ids=["across", "beside", "nadir"]
)
def test_no_seam_shows_at_the_join(hole):
    result, rows = viewfill.fill(tagged(painted(world(), hole)), hole, grow=0), hole[:, 0]
    assert not has_seam(result.image, rows) and not has_magenta(result.image)
    np.testing.assert_array_equal(result.image[~hole], world()[~hole])
    np.testing.assert_array_equal(result.source != 0, hole)


def test_without_the_tag_there_would_be_a_seam():
    assert has_seam(viewfill.fill(painted(world(), HOLE), HOLE).image, HOLE[:, 0])


def test_a_second_panorama_is_used_across_its_own_join():
    other = np.roll(world(), (3, 9), axis=(0, 1))
    result = viewfill.fill(tagged(painted(world(), HOLE)), HOLE, [tagged(other)], recognise=False)
    assert (result.source[HOLE] == 1).mean() > 0.95 and error(result.image[HOLE], world()[HOLE]) < 3


def test_growth_crosses_the_join():
    hole = rectangle(1, 50, 10, 10, SIZE)
    assert viewfill.fill(tagged(world()), hole, grow=3).mask[55, -3:].tolist() == [False, True, True]
    assert not viewfill.fill(world(), hole, grow=3).mask[:, -1].any()


def test_a_fill_across_the_join_is_reported_at_both_edges():
    regions = viewfill.fill(tagged(world()), HOLE, grow=0, effort="fast").regions
    assert {region.place: region.box for region in regions} == {"left": (0, 90, 30, 50), "right": (460, 90, 20, 50)}


@pytest.mark.parametrize("width, wraps", [(4000, True), (2500, False)])
def test_a_partial_panorama_has_no_join(width, wraps):
    widths = f'GPano:FullPanoWidthPixels="4000" GPano:CroppedAreaImageWidthPixels="{width}"'
    assert (
        load_picture(tagged(scene(), f'GPano:ProjectionType="equirectangular" {widths}')).metadata.wraps_round == wraps
    )
