import io
import struct

import numpy as np
import pillow_heif
import pytest
import pyvips
from PIL import Image, JpegImagePlugin
from samples import (
    displayed,
    error,
    exif_with,
    file_bytes,
    has_magenta,
    opened,
    painted,
    rectangle,
    scene,
    with_jpeg_segment,
)

import viewfill
from viewfill.images import load_picture
from viewfill.images.gain_maps import ADOBE, APPLE, read_gain_map
from viewfill.images.heif import APPLE_GAIN_MAP, XMP, Heif, Item, Property
from viewfill.images.xmp import new_packet
from viewfill.imaging.filters import dilate, resize

each = pytest.mark.parametrize
SIZE = 192, 128
THING = rectangle(30, 20, 40, 32, SIZE)
HOLE = dilate(THING, 2)
PHOTO = painted(scene(*SIZE), THING)
GAINS = np.where(resize(THING, (96, 64)), 255, 40 + resize(scene(*SIZE)[..., 1], (96, 64)) // 2).astype(np.uint8)
ISO = struct.pack(">2HB14i", 0, 0, 0x40, 0, 1, 5, 2, 0, 1, 5, 2, 1, 1, 1, 64, 1, 64)
ISO_NAME = b"urn:iso:std:iso:ts:21496:-1\0"
PACKETS = {
    "adobe": new_packet(f'xmlns:hdrgm="{ADOBE}" hdrgm:Version="1.0" hdrgm:GainMapMax="2.5" hdrgm:HDRCapacityMax="2.5"'),
    "apple": new_packet(f'xmlns:HDRGainMap="{APPLE}" HDRGainMap:HDRGainMapVersion="65536"'),
}
MAKER_NOTE = {37500: b"Apple iOS\0"}


def stored(pixels, turned):
    return np.ascontiguousarray(np.rot90(pixels)) if turned else pixels


def hdr_jpeg(style, turned=False):
    """With a depth map before the gain map, and a clip after it."""
    gains = file_bytes(stored(GAINS, turned), "JPEG", quality=92, xmp=PACKETS.get(style))
    gains = with_jpeg_segment(gains, 0xE2, ISO_NAME + ISO) if style == "iso" else gains
    depth = file_bytes(PHOTO, "JPEG")
    exif = exif_with({274: 6 if turned else 1}, camera=MAKER_NOTE)
    photo = file_bytes(stored(PHOTO, turned), "JPEG", quality=92, exif=exif)
    tags = struct.pack("<I H HHI4s HHII HHII I", 8, 3, 0xB000, 7, 4, b"0100", 0xB001, 4, 1, 3, 0xB002, 7, 48, 50, 0)
    end = 96 + len(photo)  # from the index's own header
    entries = struct.pack("<3I4x3I4x3I4x", 0x30000, end + 10, 0, 0, len(depth), end, 0, len(gains), end + len(depth))
    return with_jpeg_segment(photo, 0xE2, b"MPF\0II*\0" + tags + entries) + depth + gains + b"\0\0\0\x10ftypmp42"


def hdr_heif(style, kind, turned=False):
    exif = exif_with({274: 6 if turned else 1}, camera=MAKER_NOTE)
    file = Heif.read(file_bytes(stored(PHOTO, turned), kind, quality=92, exif=exif, tile_size=64))
    second = Heif.read(file_bytes(stored(GAINS, turned), kind, quality=92))
    photo, gains = file.primary, second.primary
    gains.hidden = True
    file.items += second.items
    if style == "iso":
        hdr = [Property(b"ispe", struct.pack(">4x2I", *SIZE)), Property(b"colr", b"nclx\0\x09\0\x10\0\x09\x80")]
        file.items.insert(0, Item(b"tmap", b"\0" + ISO, hdr, {b"dimg": [photo, gains]}))
    else:
        gains.properties.append(Property(b"auxC", bytes(4) + APPLE_GAIN_MAP + b"\0", True))
        gains.references[b"auxl"] = [photo]
        file.items.append(Item(b"mime", PACKETS["apple"], references={b"cdsc": [gains]}, media_type=XMP))
    return bytes(file)


def assert_filled(gains):
    """The thing is gone, and the gains follow the new pixels as they follow the old."""
    far = ~resize(dilate(HOLE, 24), (96, 64))
    assert error(gains[far], GAINS[far]) < 2 and gains.max() < 190 and gains[resize(THING, (96, 64))].min() > 25


def second_jpeg(file):
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(file))
    assert file.count(b"\xff\xd8\xff") == 2 and b"ftyp" not in file
    (first, second), start = image._getmp()[0xB002], file.index(b"MPF\0") + 4
    assert first["Size"] == start + second["DataOffset"] == len(file) - second["Size"]
    return file[first["Size"] :]


@each("style", ["adobe", "iso", "apple"])
@each("turned", [False, True])
@each("quality", [None, 92])
def test_a_jpegs_gain_map_is_kept_and_filled(style, turned, quality):
    result = viewfill.fill(hdr_jpeg(style, turned), HOLE)
    file = result.encode("jpg", quality)
    second = second_jpeg(file)
    gains = np.rot90(displayed(second, "L"), -(opened(file).getexif()[274] == 6))
    assert_filled(gains)
    inside = resize(THING, (96, 64))
    assert error(gains[inside], 40 + resize(result.image[..., 1], (96, 64))[inside] // 2) < 5
    assert {"iso": ISO, "adobe": b'GainMapMax="2.5"', "apple": b"65536"}[style] in second and result.losses("jpg") == []
    if style != "apple":  # libultrahdr
        hdr = pyvips.Image.uhdrload_buffer(file)
        assert hdr.get("gainmap-max-content-boost")[0] == pytest.approx(2**2.5)


@each("source", [hdr_jpeg("apple"), hdr_heif("apple", "HEIF"), hdr_heif("apple", "HEIF", turned=True)], ids=range(3))
def test_apples_gain_map_is_kept_in_heic_and_jpeg(source):
    result = viewfill.fill(source, HOLE)
    file = pillow_heif.open_heif(io.BytesIO(result.encode("heic")))
    (number,) = file.info["aux"][APPLE_GAIN_MAP.decode()]
    assert len(file) == 1 and not has_magenta(np.asarray(file)) and result.losses("heic") == []
    assert_filled(np.asarray(file.get_aux_image(number)))
    second = second_jpeg(result.encode("jpg"))
    assert_filled(displayed(second, "L"))
    assert b"HDRGainMapVersion" in second


@each("source", ["HEIF", "AVIF"])
@each("suffix", ["heic", "avif", "jpg"])
@each("turned", [False, True])
def test_an_iso_gain_map_is_kept_from_heic_and_avif(source, suffix, turned):
    result = viewfill.fill(hdr_heif("iso", source, turned), HOLE)
    file = result.encode(suffix)
    kept = read_gain_map(load_picture(file))
    assert_filled(kept.picture.pixels[..., 0])
    assert kept.iso == ISO and result.losses(suffix) == [] and error(displayed(file), result.image) < 5


@each("name, source", [("a.jpg", hdr_jpeg("iso", turned=True)), ("a.heic", hdr_heif("apple", "HEIF"))], ids=range(2))
def test_a_pil_image_keeps_the_gain_map_of_its_file(name, source, tmp_path):
    (path := tmp_path / name).write_bytes(source)
    with Image.open(path) as image:
        result = viewfill.fill(image, HOLE)
    assert_filled(read_gain_map(load_picture(result.encode(name))).picture.pixels[..., 0])


@each("suffix", ["png", "tif", "webp", "avif", "heic"])
def test_a_format_that_cannot_hold_it_says_so(suffix):
    result = viewfill.fill(hdr_jpeg("adobe"), HOLE)
    assert "gain map" in result.losses(suffix)[0] and b"hdr-gain-map" not in result.encode(suffix)


def test_an_extended_photo_has_an_extended_gain_map():
    result = viewfill.extend(hdr_jpeg("adobe"), left=40, bottom=20)
    gains = displayed(second_jpeg(result.encode("jpg")), "L")
    assert gains.shape == (74, 116) and error(gains[:58, 26:], GAINS[:58, 6:]) < 3


def test_other_jobs_and_stripping_say_when_it_goes():
    texture = viewfill.texture(hdr_jpeg("adobe"), SIZE, effort="fast")
    stripped = viewfill.fill(hdr_jpeg("apple"), HOLE, strip_metadata=True)
    for result in texture, stripped:
        assert "gain map" in result.losses("jpg")[0] and result.encode("jpg").count(b"\xff\xd8\xff") == 1
    assert second_jpeg(viewfill.fill(hdr_jpeg("adobe"), HOLE, strip_metadata=True).encode("jpg"))


def test_stripping_as_it_is_saved_says_so_too(tmp_path, caplog):
    viewfill.fill(hdr_jpeg("apple"), HOLE).save(tmp_path / "out.jpg", strip_metadata=True)
    assert "gain map" in caplog.text


@each("source", [hdr_jpeg("adobe"), hdr_heif("iso", "HEIF"), hdr_heif("iso", "AVIF")], ids=["jpg", "heic", "avif"])
def test_damage_gives_a_result_or_a_message(source):
    random, written = np.random.default_rng(0), 0
    start = source.rindex(b"\xff\xd8\xff") if source[0] == 255 else 12
    for _ in range(60):
        file = bytearray(source)
        for place in random.integers(start, start + 800, 2):
            file[place] = random.integers(256)
        try:
            result = viewfill.fill(bytes(file), np.zeros(load_picture(bytes(file)).size[::-1], bool))
        except viewfill.InputError:
            continue
        result.losses("jpg")
        written += error(displayed(result.encode("jpg")), result.image) < 10
    assert written > 5
