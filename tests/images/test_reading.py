import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from samples import HOLE, displayed, error, exif_with, file_bytes, opened, painted, scene, stereo_pair, write

from viewfill import InputError, fill
from viewfill.images import Picture, format_of, load_picture, losses, to_rgb8
from viewfill.images.colour import SRGB
from viewfill.images.xmp import new_packet

each = pytest.mark.parametrize


@each("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@each("orientation", range(1, 9))
def test_pictures_are_read_as_they_display(kind, orientation):
    file = file_bytes(scene(), kind, exif=exif_with({274: orientation}))
    expected = displayed(file)
    for picture in load_picture(file), load_picture(opened(file)):
        assert picture.size == ((48, 64) if orientation > 4 else (64, 48))
        assert error(picture.pixels, expected) < 3


def test_exif_after_a_pngs_pixels_still_turns_it():
    png, chunk = file_bytes(scene(), "PNG"), b"eXIf" + exif_with({274: 8})[6:]
    late = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    np.testing.assert_array_equal(load_picture(png[:-12] + late + png[-12:]).pixels, np.rot90(scene()))


@each("mode, channels", [("1", 1), ("L", 1), ("LA", 2), ("P", 3), ("RGB", 3), ("RGBA", 4), ("I;16", 1)])
def test_files_and_pil_images_agree(mode, channels):
    image = (
        Image.fromarray(scene()[..., 0] * np.uint16(201)) if mode == "I;16" else Image.fromarray(scene()).convert(mode)
    )
    pixels = load_picture(file_bytes(image, "PNG")).pixels
    assert pixels.shape == (48, 64, channels)
    np.testing.assert_array_equal(pixels, load_picture(image).pixels, strict=True)


@each("kind", ["JPEG", "PNG", "TIFF", "AVIF", "HEIF"])
def test_grey_stays_grey_and_alpha_does_not_make_colour_grey(kind):
    grey = load_picture(file_bytes(scene()[..., 1], kind))
    assert grey.pixels.shape == (48, 64, 1) and error(grey.pixels, scene()[..., 1:2]) < 8
    if kind != "JPEG":
        assert load_picture(file_bytes(np.dstack([scene(), scene()[..., 0]]), kind)).pixels.shape == (48, 64, 4)


def test_cmyk_is_four_colours_and_no_alpha():
    picture = load_picture(file_bytes(Image.fromarray(scene()).convert("CMYK"), "JPEG", quality=98))
    assert picture.colours.shape[2] == 4 and picture.alpha is None
    assert error(to_rgb8(picture.colours), scene()) < 3


@each("name", ["wrong suffix.jpg", "UPPER.PNG", "options[shrink=2].png", "50%d 海.png", "no-text-\udcff.png"])
def test_the_name_does_not_matter(tmp_path, name):
    (tmp_path / name).write_bytes(file_bytes(scene(), "PNG"))
    np.testing.assert_array_equal(load_picture(tmp_path / name).pixels, scene())


def test_a_rewritten_file_is_read_afresh(tmp_path):
    for level in 10, 200:
        assert load_picture(write(tmp_path / "a.png", np.full((4, 4), level, np.uint8))).pixels.max() == level


@each("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@each("share", [0.05, 0.6, 0.9])
def test_truncated_files_are_refused(kind, share):
    whole = file_bytes(stereo_pair()[0], kind)
    for read in (lambda picture: picture.pixels), (lambda picture: picture.preview((20, 15))):
        with pytest.raises(InputError, match=r"cut\.file"):
            read(load_picture(whole[: int(len(whole) * share)], "cut.file"))


@each(
    "content, words",
    [
        (b"", "empty"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "Convert it to JPEG"),
        (file_bytes(scene(), "GIF"), "Convert it to JPEG"),
        (file_bytes(scene(), "TIFF", tiffinfo={50706: b"\1\4\0\0"}), "RAW"),
        (file_bytes(scene(), "TIFF", tiffinfo={254: 1, 330: 8}), "RAW"),
        (file_bytes(Image.new("I", (8, 8)), "TIFF"), "unusual"),
        (b"\0\0\0\x18ftypmp42" + bytes(40), "only be a reference"),
    ],
    ids=["empty", "svg", "gif", "dng", "nef", "signed", "clip"],
)
def test_other_files_get_a_remedy(content, words):
    with pytest.raises(InputError, match=words):
        load_picture(content)


def test_folders_and_missing_files_are_refused(tmp_path):
    for path in tmp_path, tmp_path / "missing.jpg", "null\0.jpg", "x" * 5000:
        with pytest.raises(InputError):
            load_picture(path)


def test_the_size_limit_is_checked_from_the_header():
    png = bytearray(file_bytes(np.zeros((4, 4), np.uint8), "PNG"))
    png[16:24] = struct.pack(">II", 20000, 13000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    for source in png, np.broadcast_to(np.uint8(0), (13000, 20000)):
        with pytest.raises(InputError, match="20000x13000 is over the limit of 250 megapixels"):
            load_picture(source)


@each(
    "array",
    [
        np.zeros((4, 4, 5), np.uint8),
        np.zeros((0, 4), np.uint8),
        np.zeros(4, np.uint8),
        np.zeros((4, 4), np.int64),
        np.full((4, 4), 255.0),
        np.full((4, 4), np.nan),
        [[1, 2], [3, 4]],
    ],
)
def test_arrays_that_are_no_pictures_are_refused(array):
    with pytest.raises(InputError):
        load_picture(array)


def test_arrays_in_the_other_byte_order_keep_their_values():
    assert load_picture(np.full((2, 2), 258, ">u2")).pixels.tolist() == [[[258]] * 2] * 2


@each("size", [(640, 480), (644, 484), (641, 479)])
@each("orientation", [1, 6])
def test_previews_keep_pixel_centres(size, orientation):
    y, x = np.indices(size[::-1])
    waves = (128 + 60 * np.sin(x / 16) + 60 * np.sin(y / 16)).astype(np.uint8)
    file = file_bytes(waves, "JPEG", quality=98, exif=exif_with({274: orientation}))
    picture = load_picture(file)
    small = picture.size_within(50)
    exact = cv2.resize(displayed(file), small, interpolation=cv2.INTER_AREA)
    assert error(picture.preview(small), exact) < 1.5  # half a source pixel off scores more


def test_previews_have_exactly_the_size_asked_for():
    random = np.random.default_rng(0)
    for _ in range(500):
        size = random.integers(1, 400, 2)
        small = tuple(np.maximum(1, size // random.uniform(0.8, 40) + random.integers(2, size=2)).astype(int).tolist())
        flat = load_picture(np.full(size[::-1], 200, np.uint8)).resized(small)
        assert flat.shape == (*small[::-1], 1) and (flat == 200).all()


def test_a_preview_keeps_nothing_and_threads_share_one_decoding():
    shrinks = []
    picture = Picture("counted", (64, 48), SRGB, lambda shrink: shrinks.append(shrink) or scene())
    picture.preview((8, 6))
    with ThreadPoolExecutor(4) as pool:
        assert len({id(pixels) for pixels in pool.map(lambda _: picture.pixels, range(8))}) == 1
    picture.preview((8, 6))
    assert shrinks == [5, 1]


@each("kind", ["JPEG", "PNG", "HEIF"])
def test_the_header_says_that_there_is_no_alpha(kind):
    picture = load_picture(file_bytes(scene(), kind))
    assert picture.alpha is None and not picture.is_decoded
    assert picture.with_pixels(np.dstack([scene(), scene()[..., 0]])).alpha is not None


def test_focal_length_comes_from_exif():
    picture = load_picture(file_bytes(scene(60, 40), "JPEG", exif=exif_with({}, camera={41989: 36})))
    assert picture.focal == pytest.approx(60)
    assert load_picture(scene()).focal is None


@each("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@each("in_exif, turns", [({}, -1), ({271: "Acme"}, -1), ({274: 1}, 0)])
def test_an_orientation_in_xmp_counts_if_exif_has_none(kind, in_exif, turns):
    packet = new_packet('xmlns:tiff="http://ns.adobe.com/tiff/1.0/"', "<tiff:Orientation>6</tiff:Orientation>")
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", packet.decode())
    places = {"xmp": packet, "pnginfo": chunks, "tiffinfo": {700: packet} | in_exif, "quality": 98}
    file = file_bytes(scene(), kind, exif=exif_with(in_exif) if in_exif else b"", **places)
    for picture in load_picture(file), load_picture(opened(file)):
        assert error(picture.pixels, np.rot90(scene(), turns)) < 6


def tiff(pixels, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **{"photometric": "rgb"} | settings)
    return file.getvalue()


def test_a_tiff_with_large_layers():
    file = tiff(scene(), extratags=[(37724, 7, None, bytes(60 << 20), True)])
    np.testing.assert_array_equal(load_picture(file).pixels, scene())


@each("photometric, colours", [("minisblack", 1), ("rgb", 3), ("separated", 4)])
@each("extra", [[0], [2], [0, 0], [2, 0], [0, 2]])
@each("dtype, planar", [(np.uint8, False), (np.uint16, True)])
def test_only_a_tiffs_alpha_is_transparency(photometric, colours, extra, dtype, planar):
    pixels = np.random.default_rng(0).integers(0, 255, (20, 30, colours + len(extra)), dtype)
    layout = {"planarconfig": "separate" if planar else "contig", "photometric": photometric, "extrasamples": extra}
    file = tiff(np.moveaxis(pixels, 2, 0) if planar else pixels, **layout)
    if planar and colours == 1:
        with pytest.raises(InputError, match="interleaved"):
            load_picture(file)
        return
    picture = load_picture(file)
    kept = [*range(colours), *(colours + place for place, meaning in enumerate(extra) if meaning)]
    np.testing.assert_array_equal(picture.pixels, pixels[..., kept], strict=True)
    assert ("extra channels" in " ".join(losses(picture, format_of("tif")))) == (0 in extra)


@each("scale", [1, 255, 3e4])
@each("dtype", [np.float16, np.float32])
def test_a_float_tiff_may_hold_values_over_one(scale, dtype):
    levels = ((scene() / 255) ** 2.2).astype(np.float32)
    levels[4:22, 6:27] += 1 + (scale == 1) * 4  # a window, with the hole in it
    levels = (levels * scale).astype(dtype).astype(np.float32)
    result = fill(tiff(painted(levels, HOLE, 0).astype(dtype)), HOLE, grow=0)
    written = tifffile.imread(io.BytesIO(result.encode("tif")))
    np.testing.assert_array_equal(written, result.image)
    np.testing.assert_array_equal(written[~HOLE], levels[~HOLE])
    assert written[HOLE].mean() == pytest.approx(levels[HOLE].mean(), rel=0.3) and written.max() <= levels.max()
    assert "over 1" in " ".join(result.losses("png")) and not result.losses("tif")


def test_a_float_tiff_must_be_finite():
    with pytest.raises(InputError, match="not numbers"):
        load_picture(tiff(np.full((4, 4, 3), np.nan, np.float32))).decode(1)
