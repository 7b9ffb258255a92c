import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import pyvips
from PIL import Image
from samples import (
    HOLE,
    MAGENTA,
    displayed,
    error,
    exif_with,
    file_bytes,
    has_magenta,
    opened,
    painted,
    rectangle,
    scene,
    write,
)

import viewfill
from viewfill.images import encode, format_of, load_picture, read_ahead
from viewfill.images.jpeg import coefficients
from viewfill.imaging.filters import dilate

each = pytest.mark.parametrize
pytestmark = pytest.mark.skipif(not coefficients.is_installed(), reason="jpeglib has no wheel for this platform")
JPEG = format_of("jpg")
REACH = 24  # a 16-pixel unit, corner to corner, and the decoder's smoothing of colour


def edited(file, hole, **settings):
    """The file with the hole made flat, and the pixels that it should show."""
    photo = load_picture(file)
    pixels = photo.pixels.copy()
    pixels[hole] = (40, 200, 90, 150)[: pixels.shape[2]]
    return encode(photo.with_pixels(pixels), JPEG, filled=hole, **settings), pixels


def assert_in_place(file, out, hole):
    far = ~dilate(hole, REACH)
    np.testing.assert_array_equal(displayed(out)[far], displayed(file)[far])
    assert (opened(out).quantization, opened(out).layer) == (opened(file).quantization, opened(file).layer)


def test_any_jpeg_keeps_its_other_blocks():
    random = np.random.default_rng(0)
    for _ in range(150):
        mode, settings = [("L", {}), ("CMYK", {}), ("RGB", {"keep_rgb": True}), *[("RGB", {})] * 3][random.integers(6)]
        settings = settings or {"subsampling": int(random.integers(3))}
        settings |= {
            "quality": int(random.integers(75, 101)),
            "progressive": random.random() < 0.3,
            "optimize": random.random() < 0.3,
            "restart_marker_blocks": int(random.choice([0, 0, 1, 7])),
            "exif": exif_with({274: int(random.integers(1, 9))}),
        }
        file = file_bytes(Image.fromarray(scene(*random.integers(1, 150, 2))).convert(mode), "JPEG", **settings)
        size = load_picture(file).size
        hole = rectangle(*random.integers(0, size), 30, 30, size)
        out, wanted = edited(file, hole)
        assert_in_place(file, out, hole)
        inner = ~dilate(~hole, 3)
        assert not inner.any() or error(load_picture(out).pixels[inner], wanted[inner]) < 8, (mode, settings)


def test_inks_that_are_stored_as_luminance_and_chroma():
    inks = np.dstack([255 - scene(), scene()[..., 0] // 2])
    file = pyvips.Image.new_from_array(inks).copy(interpretation="cmyk").jpegsave_buffer(Q=95)
    flag = file.index(b"Adobe") + 11
    for transform in b"\0", b"\2":
        out, wanted = edited(stored := file[:flag] + transform + file[flag + 1 :], HOLE)
        assert_in_place(stored, out, HOLE)
        assert np.abs(load_picture(out).pixels.astype(int) - wanted).max() < 25


@each("settings", [{}, {"optimize": True}, {"progressive": True}, {"quality": 20}], ids=str)
def test_the_file_stays_its_size(settings):
    file = file_bytes(scene(400, 240), "JPEG", **settings)
    assert len(edited(file, rectangle(50, 50, 20, 20, (400, 240)))[0]) == pytest.approx(len(file), rel=0.06)


def test_ten_fills_in_a_row_each_over_the_last(tmp_path):
    holes = [rectangle(10 + 30 * n, 5 * n, 10, 10, (320, 120)) for n in range(10)]
    first = file_bytes(painted(scene(320, 120), np.any(holes, axis=0)), "JPEG", quality=85)
    (path := tmp_path / "photo.jpg").write_bytes(first)
    for hole in holes:
        viewfill.fill(path, hole, effort="fast").save(path, overwrite=True)
    assert_in_place(first, path.read_bytes(), dilate(np.any(holes, axis=0), 2))
    assert not has_magenta(displayed(path))


def test_earlier_edits_in_memory_are_not_undone():
    other = np.roll(HOLE, 36, axis=1)
    first = viewfill.fill(file_bytes(painted(scene(), HOLE | other), "JPEG", quality=90), HOLE)
    assert not has_magenta(displayed(viewfill.fill(first.picture, other).encode("jpg")))


@each("orientation", [1, 6])
def test_a_pil_image_is_an_edit_of_its_file(orientation, tmp_path):
    path = write(tmp_path / "photo.jpg", scene(160, 160), quality=85, exif=exif_with({274: orientation}))
    with Image.open(path) as image:
        image.paste(MAGENTA, (72, 72, 88, 88))
        result = viewfill.fill(image, rectangle(8, 8, 12, 12, image.size))
        image.thumbnail((80, 80))
        assert opened(viewfill.fill(image, box=(8, 8, 12, 12)).encode("jpg")).size == (80, 80)
    assert_in_place(path, result.encode("jpg"), result.mask | rectangle(72, 72, 16, 16, (160, 160)))
    assert has_magenta(displayed(result.encode("jpg")))


def test_a_result_outlives_its_file_and_its_process(tmp_path):
    (path := tmp_path / "photo.jpg").write_bytes(file := file_bytes(scene(), "JPEG"))
    result = viewfill.fill(path, HOLE)
    path.unlink()
    assert pickle.loads(pickle.dumps(result)).encode("jpg") == result.encode("jpg")
    assert_in_place(file, result.encode("jpg"), result.mask)


def test_stripped_of_metadata_it_still_displays_upright():
    file = file_bytes(scene(48, 64), "JPEG", exif=exif_with({271: "Acme", 274: 6}))
    out, _ = edited(file, HOLE, strip_metadata=True)
    assert_in_place(file, out, HOLE)
    assert dict(opened(out).getexif()) == {274: 6}


def test_a_quality_asks_for_a_new_encoding():
    out, _ = edited(file_bytes(scene(48, 64), "JPEG", exif=exif_with({274: 6})), HOLE, quality=50)
    assert opened(out).quantization[0] == opened(file_bytes(scene(), "JPEG", quality=50)).quantization[0]
    assert opened(out).size == (64, 48)


def test_reading_ahead_and_threads_change_nothing():
    file = file_bytes(scene(), "JPEG")
    holes = [np.roll(HOLE, 5 * n, axis=1) for n in range(8)]
    read_ahead(photo := load_picture(file))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda hole: edited(photo, hole)[0], holes))
    assert together == [edited(file, hole)[0] for hole in holes]


@each("mode", ["L", "RGB", "CMYK"])
def test_without_jpeglib_the_tables_are_kept_and_it_is_said(mode, monkeypatch):
    monkeypatch.setattr(coefficients, "is_installed", lambda: False)
    file = file_bytes(Image.fromarray(scene(48, 64)).convert(mode), "JPEG", quality=80, exif=exif_with({274: 6}))
    result = viewfill.fill(file, HOLE)
    out = result.encode("jpg")
    assert opened(out).quantization[0] == opened(file).quantization[0] and len(out) < 1.15 * len(file)
    assert error(load_picture(out).pixels, result.picture.pixels) < 2 and "jpeglib" in result.losses("jpg")[0]
