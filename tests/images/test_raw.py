import io
import struct
import sys

import cv2
import numpy as np
import pytest
import tifffile
from samples import PAIR_HOLE, error, exif_with, file_bytes, has_magenta, opened, painted, scene, stereo_pair

import viewfill
from viewfill.images import load_picture, raw, suffix_for, to_rgb8
from viewfill.images.xmp import new_packet

each = pytest.mark.parametrize
SRGB_FROM_XYZ = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]


def dng(rgb, *tags):
    """From a camera that sees in sRGB, with a preview first, as real ones have."""
    levels = rgb / 255
    light = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    y, x = np.indices(rgb.shape[:2])
    mosaic = np.rint(light[y, x, y % 2 + x % 2] * 65535).astype(np.uint16)
    matrix = [number for entry in SRGB_FROM_XYZ for number in (entry, 10000)]
    camera = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Acme"), (272, "s", 0, "One"), (50778, "H", 1, 21)]
    camera += [(50721, "2i", 9, matrix), (50728, "2I", 3, (1,) * 6), *(tag for tag in tags if tag[0] < 50000)]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), *(tag for tag in tags if tag[0] >= 50000)]
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(rgb[::4, ::4], photometric="rgb", subfiletype=1, subifds=1, extratags=camera, metadata=None)
        writer.write(mosaic, photometric="cfa", extratags=sensor, metadata=None)
    return file.getvalue()


def soft_error(first, second):
    """Demosaicing guesses the finest detail."""
    return error(*(cv2.blur(np.ascontiguousarray(to_rgb8(each)), (5, 5)) for each in (first, second)))


@each("orientation", range(1, 9))
def test_a_dng_is_developed_as_shot_and_upright(orientation):
    picture = load_picture(dng(scene(96, 64), (274, "H", 1, orientation)))
    expected = load_picture(file_bytes(scene(96, 64), "PNG", exif=exif_with({274: orientation})))
    assert picture.size == expected.size and picture.pixels.dtype == np.uint16
    assert soft_error(picture.pixels, expected.pixels) < 3


def test_the_cameras_crop_is_applied():
    picture = load_picture(dng(scene(96, 64), (50719, "I", 2, (4, 2)), (50720, "I", 2, (88, 60))))
    assert picture.size == (88, 60) and soft_error(picture.pixels, scene(96, 64)[2:62, 4:92]) < 3


def test_raw_in_and_a_deep_tiff_out(tmp_path):
    left, right = stereo_pair()
    packet = new_packet(
        'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:Exposure2012="2" '
        'xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"'
    )
    (photo := tmp_path / "海.DNG").write_bytes(dng(painted(left, PAIR_HOLE), (700, "B", len(packet), packet)))
    result = viewfill.fill(photo, PAIR_HOLE, [dng(right)])
    file = result.encode(suffix_for(result.photo))
    with tifffile.TiffFile(io.BytesIO(file)) as tiff:
        (page,) = tiff.pages
        assert page.dtype == np.uint16 and not page.subifds and not has_magenta(to_rgb8(page.asarray()))
    assert (result.source == 1).sum() > PAIR_HOLE.sum() / 2 and opened(file).getexif()[271] == "Acme"
    assert b"Rating" in file and b"Exposure" not in file
    np.testing.assert_array_equal(load_picture(file).pixels, result.image)


def box(kind, body):
    return struct.pack(">I4s", 8 + len(body), kind) + body


FIRST, CAMERA = exif_with({271: "Acme"})[6:], exif_with({41989: 50})[6:]
BOTH = exif_with({271: "Acme"}, camera={41989: 50, 37500: b"a maker's note"})
HEADERS = {
    "cr3": box(b"ftyp", b"crx \0\0\0\1")
    + box(b"moov", box(b"uuid", raw._CANON + box(b"CMT1", FIRST) + box(b"CMT2", CAMERA))),
    "raf": b"FUJIFILMCCD-RAW ".ljust(84) + struct.pack(">I", 88) + file_bytes(scene(), "JPEG", exif=BOTH),
    "orf": b"MMOR" + BOTH[10:],
}


@each("kind", HEADERS)
def test_exif_is_found_in_other_makers_files(kind):
    metadata = raw._metadata(HEADERS[kind])
    assert (metadata.exif.content(271), metadata.focal_35mm, metadata.exif.has_maker_note) == (b"Acme\0", 50, False)


@each("file", [*HEADERS.values(), dng(scene())], ids=[*HEADERS, "dng"])
def test_without_the_extra_the_message_names_it(file, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(viewfill.InputError, match=r"viewfill\[raw\]"):
        load_picture(file)


def test_a_raw_file_that_is_cut_short_is_refused():
    with pytest.raises(viewfill.InputError, match="damaged"):
        load_picture(dng(scene())[:-2000]).decode(1)
