import cv2
import numpy as np
import pytest
from PIL import PngImagePlugin
from samples import error, file_bytes, has_magenta, painted, rectangle, scene

from viewfill import api
from viewfill.images import load_picture
from viewfill.images.xmp import PANORAMA, new_packet
from viewfill.options import Options
from viewfill.pipeline import panorama, steps

SIZE = 480, 240
HOLE = np.roll(rectangle(0, 90, 50, 50, SIZE), -20, axis=1)


def tagged(pixels, attributes='GPano:ProjectionType="equirectangular"'):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", new_packet(f'xmlns:GPano="{PANORAMA}" {attributes}').decode())
    return file_bytes(pixels, "PNG", pnginfo=chunks)


def world():
    half = cv2.GaussianBlur(scene(240, 240), (0, 0), 1)
    return np.roll(np.hstack([half, half[:, ::-1]]), 70, axis=1)


def filled(photo, hole, references=()):
    options = Options()
    return panorama.fill_round(
        api.load_scene(photo, references, options), hole, None, options, lambda *job: steps.fill(*job[:2], options)
    )


def step(pixels, rows):
    return error(pixels[rows, 0], pixels[rows, -1])


@pytest.mark.parametrize(
    "hole", [HOLE, rectangle(0, 90, 30, 50, SIZE), rectangle(0, 200, 480, 40, SIZE)], ids=["across", "beside", "nadir"]
)
def test_no_seam_shows_at_the_join(hole):
    outcome, rows = filled(tagged(painted(world(), hole)), hole), hole[:, 0]
    assert step(outcome.pixels, rows) < 2 * step(world(), rows) and not has_magenta(outcome.pixels)
    np.testing.assert_array_equal(outcome.pixels[~hole], world()[~hole])
    np.testing.assert_array_equal(outcome.source != 0, hole)


def test_a_second_panorama_is_used_across_its_own_join():
    other = np.roll(world(), (3, 9), axis=(0, 1))
    outcome = filled(tagged(painted(world(), HOLE)), HOLE, [tagged(other)])
    assert (outcome.source[HOLE] == 1).mean() > 0.95 and error(outcome.pixels[HOLE], world()[HOLE]) < 3


def test_growth_crosses_the_join():
    hole = rectangle(1, 50, 10, 10, SIZE)
    assert panorama.grow_round(load_picture(tagged(world())), hole, 3)[55, -3:].tolist() == [False, True, True]
    assert not panorama.grow_round(load_picture(world()), hole, 3)[:, -1].any()


@pytest.mark.parametrize("width, wraps", [(4000, True), (2500, False)])
def test_a_partial_panorama_has_no_join(width, wraps):
    widths = f'GPano:FullPanoWidthPixels="4000" GPano:CroppedAreaImageWidthPixels="{width}"'
    assert (
        load_picture(tagged(scene(), f'GPano:ProjectionType="equirectangular" {widths}')).metadata.wraps_round == wraps
    )
